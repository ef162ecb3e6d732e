// 10,000 tasks that mostly wait, beside a heap of 500 MB and a loop that serves as fast as it can.
// For each number on stdin it serves for that many milliseconds, and prints how many it served.
'use strict';

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const heap = [];

async function query(n) {
	await sleep(2000 + n % 2000);
}

async function handle(n) {
	await query(n);
}

async function connection(n) {
	for (;;) await handle(n);
}

async function serve(n) {
	await new Promise(setImmediate);
	for (let i = 0; i < 20; i++) JSON.parse(JSON.stringify(heap[(n * 7919 + i) % heap.length].slice(0, 4)));
}

for (let n = 0; process.memoryUsage().heapUsed < 500 * 2 ** 20;)
	for (let i = 0; i < 1000; i++) heap.push(Array.from({ length: 100 }, () => ({ id: n++, tags: [i, n] })));
for (let n = 0; n < 10000; n++) connection(n);

require('readline').createInterface({ input: process.stdin }).on('line', async (line) => {
	let served = 0;
	for (const end = performance.now() + Number(line); performance.now() < end;) await serve(served++);
	console.log(served);
});
console.log('ready');
