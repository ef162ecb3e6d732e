// A known call chain for Bun, which names only what it has compiled. It works for each line's
// milliseconds of CPU time.
'use strict';

const { noInline } = require('bun:jsc');

function leaf(rounds) {
	let sum = 0;
	for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
	return sum;
}

function middle() {
	return leaf(1e5) + 1;
}

noInline(leaf);
noInline(middle);
for (let i = 0; i < 1000; i++) middle();
console.log('ready');
process.stdin.on('data', (line) => {
	const end = process.cpuUsage().user + 1000 * Number(line);
	while (process.cpuUsage().user < end) middle();
	console.log('done');
});
