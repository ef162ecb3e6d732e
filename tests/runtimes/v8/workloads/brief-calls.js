// Calls that do almost nothing, so that most samples fall where a frame is being built or left.
'use strict';

function inner(n) {
	return (n * 31 + 7) | 0;
}

function middle(n) {
	return inner(inner(n)) ^ 1;
}

function outer() {
	let sum = 0;
	for (let i = 0; i < 20000; i++) sum = middle(sum) & 0xffff;
	return sum;
}

require('./control')(outer);
