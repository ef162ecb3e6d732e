// Spends its time on a line that calls nothing, where the interpreter notes no position.
'use strict';

const fs = require('fs');

function mix(rounds) {
	let n = 1;
	for (let i = 0; i < rounds; i++) {
		n = Math.abs(n);
		n ^= n >> 1; n ^= n >> 2; n ^= n >> 3; n ^= n >> 4; n ^= n >> 5; n ^= n >> 6; n ^= i;
	}
	return n;
}

fs.writeSync(1, 'ready\n');
for (;;) mix(1e6);
