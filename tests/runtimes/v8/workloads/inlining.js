// Nearly all the time goes to `mix`, which Turbofan inlines into `digest` by way of `round`.
'use strict';

/** @param {number} x */
function mix(x) {
	x = Math.imul(x ^ (x >>> 16), 0x7feb352d) % 1000003;
	x = Math.imul(x ^ (x >>> 15), 0x046ca68b) % 999983;
	return Math.imul(x ^ (x >>> 16), 0x2c1b3c6d) % 1000033;
}

/** @param {number} x */
function round(x) {
	return mix(x) | 0;
}

function digest() {
	let hash = 1;
	for (let i = 0; i < 1e4; i++)
		hash = round(hash + i);
	return hash;
}

// Called through the runtime, so that it is inlined nowhere itself.
const sealed = new Proxy(digest, {});

for (let i = 0; i < 500; i++) sealed();
require('./control')(() => { for (let i = 0; i < 20; i++) sealed(); });
