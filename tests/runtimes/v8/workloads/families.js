// Short chains of three families, which come and go among garbage. A function only ever awaits the
// next of its own family, on one line. The last also computes, and blocks.
'use strict'; /* global Atomics, SharedArrayBuffer */

const cell = new Int32Array(new SharedArrayBuffer(4));
const kept = new Array(5000);
let seed = 1;
let rounds = 0;

const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const pause = () => new Promise((resolve) => (random(4) ? setTimeout(resolve, random(4)) : setImmediate(resolve)));

function compute() {
	for (let i = 0; i < rounds; i++) kept[i % 64 ? 0 : random(kept.length)] = [i, { i }];
}

function block() {
	if (!random(20)) Atomics.wait(cell, 0, 0, 1);
}

const families = ['a', 'b', 'c'].map((family) => require('vm').compileFunction(`
	async function ${family}3() { await pause(); compute(); block(); }
	async function ${family}2() { await pause();
		await Promise.all([${family}3(), ${family}3().then(compute)]);
		await pause(); }
	async function ${family}1() { await pause();
		await ${family}2();
		await pause(); }
	return ${family}1;`, ['pause', 'compute', 'block'], { filename: 'family.js' })(pause, compute, block));

async function client(end) {
	while (performance.now() < end) await families[random(3)]();
}

require('readline').createInterface({ input: process.stdin }).on('line', async (line) => {
	// Running code has no awaiters until jitprof's first look.
	rounds = 0;
	setTimeout(() => (rounds = 3000), 300);
	await Promise.all(Array.from({ length: 32 }, () => client(performance.now() + Number(line))));
	console.log('done');
});
console.log('ready');
