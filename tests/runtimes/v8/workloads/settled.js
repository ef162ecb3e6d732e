// Settles into one hot function, which is the last thing that V8 compiles and so never flushes.
'use strict';

const fs = require('fs');

function hotLeaf(rounds) {
	let sum = 0;
	for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
	return sum;
}

fs.writeSync(1, 'ready\n');
for (;;) hotLeaf(1e6);
