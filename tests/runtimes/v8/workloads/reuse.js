// Builds, runs and drops one function after another, so that V8 reuses their addresses.
// Generation N is called only by enter_(N mod 16), which never moves. Needs --expose-gc.
'use strict';

const enters = Array.from({ length: 16 }, (_, k) =>
	new Function(`return function enter_${k}(f) { return f(2e5) + ${k}; }`)());
let generation = 0;

require('./control')(function () {
	const n = generation++;
	let f = new Function(`return function gen_${n}(rounds) {
		let sum = ${n};
		for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
		return sum;
	}`)();
	for (const end = Date.now() + 40; Date.now() < end;) enters[n % 16](f);
	f = null;
	global.gc();
	global.gc();
});
