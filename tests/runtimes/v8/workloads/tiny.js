// A known chain of functions so short that most samples fall in prologues, epilogues and builtins.
'use strict';

class Fourth { constructor(x) { this.x = x; } }
const third = (x, missing) => new Fourth(x).x + (missing === undefined);
const second = (x) => third(x) + third.call(null, x, 1, 2);
const first = (x) => second(x) & 1023;

require('./control')(function chain() {
	for (let i = 0; i < 1e5; i++) first(i);
});
