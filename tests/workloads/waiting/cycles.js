// As cycles.c.
/* global Atomics, SharedArrayBuffer */
'use strict';

const { performance } = require('perf_hooks');

const never = new Int32Array(new SharedArrayBuffer(4));

function compute() {
	for (const end = performance.now() + 30; performance.now() < end;);
}

function await_reply() {
	Atomics.wait(never, 0, 0, 70);
}

console.log('ready');
process.stdin.on('data', (line) => {
	const start = performance.now();
	let waited = 0;
	for (let left = Number(line); left--;) {
		compute();
		waited -= performance.now();
		await_reply();
		waited += performance.now();
	}
	console.log(waited / (performance.now() - start));
});
