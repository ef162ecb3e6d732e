// Runs a hot loop that claims to be line 2 of the file that is the argument.
'use strict';

// It must keep a frame of its own, however often it is called.
require('v8').setFlagsFromString('--no-turbo-inlining');

const source = `(function borrowed() {
	let sum = 0; for (let i = 0; i < 1e6; i++) sum = (sum * 31 + i) | 0;
	return sum;
})`;

require('./control')(require('vm').runInThisContext(source, { filename: process.argv[2] }));
