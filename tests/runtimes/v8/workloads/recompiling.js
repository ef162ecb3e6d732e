// Compiles and drops functions whose line tables are huge, so that its dump grows by megabytes a
// second. Then it runs one that it compiled at the start. Needs --expose-gc and --always-sparkplug.
'use strict';

const body = 'n = (n * 31 + 7) | 0;\n'.repeat(200) + `return n;\n//# sourceURL=${'x'.repeat(200)}`;

/** @param {number} rounds */
function survivor(rounds) {
	let sum = 0;
	for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
	return sum;
}

let generation = 0;

require('./control')(function () {
	for (let i = 0; i < 10; i++) new Function('n', `n += ${generation++};\n${body}`)(i);
	global.gc();
	survivor(1e6);
});
