// A known call chain for Node and Deno. It works for the argument's milliseconds of CPU time.
'use strict';

function leaf(rounds) {
	let sum = 0;
	for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
	return sum;
}

// Too few calls for V8 to think of inlining.
function middle() {
	return leaf(2e7) + 1;
}

const end = process.cpuUsage().user + 1000 * Number(process.argv[2]);
while (process.cpuUsage().user < end) middle();
console.log('done');
