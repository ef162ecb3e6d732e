// Runs each kind of code that V8 has, and each kind of name, here and in a worker thread.
'use strict'; /* global WebAssembly */

const { Worker, isMainThread } = require('worker_threads');

/** @param {number} n */
function spin(n) {
	let sum = 0;
	for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;
	return sum;
}

/** Exports `run`, which has no name, and calls `countDown` and then the import. */
function makeWasm(callback) {
	const sized = (bytes) => [bytes.length, ...bytes];
	const text = (name) => sized([...Buffer.from(name)]);
	const section = (id, ...bytes) => [id, ...sized(bytes)];
	const countDown = [0, 3, 0x40, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x20, 0, 0x0b];
	const run = [0, 0x20, 0, 0x10, 1, 0x20, 0, 0x10, 0, 0x6a, 0x0b];
	const bytes = [0, ...Buffer.from('asm'), 1, 0, 0, 0,
		...section(1, 1, 0x60, 1, 0x7f, 1, 0x7f), ...section(2, 1, ...text('js'), ...text('f'), 0, 0),
		...section(3, 2, 0, 0), ...section(7, 1, ...text('run'), 0, 2),
		...section(10, 2, ...sized(countDown), ...sized(run)),
		...section(0, ...text('name'), ...section(1, 1, 1, ...text('countDown')))];
	return new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.from(bytes)),
		{ js: { f: callback } }).exports.run;
}

class Basket {
	constructor() { this.count = spin(2e5); }
	get size() { return spin(2e5) + this.count; }
}

const shop = { till: {} };
shop.till.open = function () { return spin(2e5) + 1; };

function* généré𝒳() { yield spin(2e5) + 1; }

// Its lines end in each way that JavaScript allows, and it claims to start on line 11.
const foreign = require('vm').runInThisContext(
	'//\r\n//\r//\u2028//\u2029(function afterBreaks(f) { return f(2e5) + 1; })',
	{ filename: '/srv/foreign.js', lineOffset: 10 });

const wasm = makeWasm(function fromWasm(n) { return spin(n >> 2) + 1; });

function everything() {
	wasm(1e6);
	/(a+)+b/gi.test('aaaaaaaaaaaaaaaa');
	/(€+)+c/u.test('€€€€€€€€€€€€€€€€');
	[2e5].map(function mapped(n) { return spin(n) + 1; });
	return new Basket().size + shop.till.open() + généré𝒳().next().value + foreign(spin);
}

function inWorker() {
	for (;;) everything();
}

if (isMainThread) {
	new Worker(__filename).on('message', () => require('./control')(everything)).unref();
	process.stdin.resume();
} else {
	require('worker_threads').parentPort.postMessage('ready');
	inWorker();
}
