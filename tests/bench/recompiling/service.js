// Usage: service.js SECONDS. For that long, it makes one function after another, runs it, checks
// its results, and rests for nine times as long. gen_N is called only by enter_(N mod 16).
'use strict';

const assert = require('assert');
const { performance } = require('perf_hooks');

const ROUNDS = 50000;
const CALLS = 400;
const MODULUS = 1000003;
const END = 1000 * Number(process.argv[2]);

const enters = Array.from({ length: 16 }, (_, k) =>
	new Function(`return function enter_${k}(f, rounds) { return f(rounds); }`)());

/** @param {number} n the generation */
function live(n) {
	const started = performance.now();
	const made = new Function(`return function gen_${n}(rounds) {
		let sum = ${n};
		for (let i = 0; i < rounds; i++) sum = (sum + i) % ${MODULUS};
		return sum;
	}`)();
	for (let rounds = ROUNDS; rounds < ROUNDS + CALLS; rounds++)
		assert.strictEqual(enters[n % 16](made, rounds), (n + rounds * (rounds - 1) / 2) % MODULUS);
	const now = performance.now();
	if (now < END) setTimeout(live, Math.min(9 * (now - started), END - now), n + 1);
	else console.log(`${(n + 1) * CALLS} results were right`);
}

live(0);
