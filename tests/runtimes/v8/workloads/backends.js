// Requests that await a slow backend and then a fast one. Takes their milliseconds, and options.
// For each number on stdin it serves for that long, and prints the milliseconds spent in each.
'use strict';

const [slowWait, fastWait] = process.argv.slice(2, 4).map(Number);
const spent = [0, 0];
const kept = new Array(20000);
let sink = 0;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function slowBackend() {
	const start = performance.now();
	await sleep(slowWait);
	spent[0] += performance.now() - start;
}

async function fastBackend() {
	const start = performance.now();
	await sleep(fastWait);
	spent[1] += performance.now() - start;
}

async function route() {
	await slowBackend();
	await fastBackend();
}

async function client(delay, end) {
	await sleep(delay);
	while (performance.now() < end) await route();
}

// Some of the garbage lasts long enough to be promoted.
function allocate(end) {
	for (let i = 0; i < 5000; i++) {
		const garbage = [{ i }, `${i}`, new Array(16)];
		if (i % 256 === 0) kept[sink++ % kept.length] = garbage;
		else kept[0] = garbage;
	}
	if (performance.now() < end) setImmediate(allocate, end);
}

require('readline').createInterface({ input: process.stdin }).on('line', async (line) => {
	const end = performance.now() + Number(line);
	spent.fill(0);
	if (process.argv.includes('allocating')) allocate(end);
	await Promise.all(Array.from({ length: 32 }, (_, n) => client(n * (slowWait + fastWait) / 32, end)));
	console.log(spent.join(' '));
});
console.log('ready');
