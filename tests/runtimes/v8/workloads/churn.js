// Makes and drops functions of one shape between major collections, so that the objects of dead
// ones point into those of new ones. Each name on a stack ends with the same number, modulo 7.
// Needs --expose-gc. With "optimised", each lives until it has been compiled with inlined calls.
// With "deoptimised", the functions stay and only their code comes and goes.
'use strict';

const NAMES = 7;
const way = process.argv[2];
const make = (source) => new Function(`return ${source}`)();
const family = (source) => Array.from({ length: NAMES }, (_, k) => make(source(k)));
const enters = family((k) => `function enter_${k}(f, x) { return f(x) + ${k}; }`);
const leaves = family((k) => `function leaf_${k}() {
	const list = [];
	for (let i = 0; i < 9e3; i++) list.push({ i });
	return list;
}`);
const inlining = (k, n) => `(() => {
	function inner_${k}(t, box) { return (t * 31 + box.value + ${n}) % 1000003; }
	function middle_${k}(t, box) { return inner_${k}(inner_${k}(t, box), box); }
	return function gen_${k}(box) {
		let t = 0;
		for (let i = 0; i < 2e4; i++) t = middle_${k}(t, box);
		return t;
	};
})()`;
const kept = way === 'deoptimised' && family((k) => inlining(k, 0));
let made = 0;

leaves.forEach((leaf) => (global[leaf.name] = leaf));

function runOnce(k, n) {
	make(`function gen_${k}(){for(let j=0;j<${5 + n % 50};j++)leaf_${k}();return ${n}}`)();
	if (n % 20 === 0) global.gc();
}

function runHot(k, f, box) {
	for (let i = 0; i < 40; i++) enters[k](f, box);
	global.gc();
}

require('./control')(function () {
	const n = made++;
	const k = n % NAMES;
	if (way === 'optimised') {
		runHot(k, make(inlining(k, n)), { value: 1 });
	} else if (way === 'deoptimised') {
		make('(f) => %DeoptimizeFunction(f)')(kept[k]);
		runHot(k, kept[k], { value: 1 });
	} else {
		runOnce(k, n);
	}
});
