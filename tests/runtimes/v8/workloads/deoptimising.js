// Needs --allow-natives-syntax. One function is optimised again and again, and one never is.
'use strict';

const loop = '{ let sum = 0; for (let i = 0; i < n; i++) sum = (sum + i) | 0; return sum; }';

// Natives syntax is no JavaScript, so it is kept from the linter.
require('./control')((0, eval)(`
	function unstable(n) ${loop}
	function stuck(n) ${loop}
	%NeverOptimizeFunction(stuck);
	() => {
		%PrepareFunctionForOptimization(unstable);
		unstable(10);
		%OptimizeFunctionOnNextCall(unstable);
		unstable(5e7);
		%DeoptimizeFunction(unstable);
		stuck(3e5);
	}`));
