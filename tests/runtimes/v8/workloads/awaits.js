// One suspended chain of each shape, and many that have been abandoned. Needs --expose-gc.
// With the argument "worker", it all runs in another thread.
'use strict';

const { Worker, isMainThread } = require('worker_threads');

const never = () => new Promise((resolve) => setTimeout(resolve, 1e8));

async function leaf() {
	await never(); // in leaf
}

async function plain() {
	await leaf(); // in plain
}

async function all() {
	await Promise.all([leaf(), leaf(), leaf()]);
}

async function allSettled() {
	await Promise.allSettled([leaf(), leaf()]);
}

async function any() {
	await Promise.any([leaf(), leaf()]);
}

async function race() {
	await Promise.race([leaf(), never()]);
}

async function raceWon() {
	await Promise.race([leaf(), 0]);
	await never();
}

async function chained() {
	await leaf().then((value) => value).catch(() => 0).finally(() => 0);
}

async function forwarded() {
	await (async () => leaf())();
}

async function forwardedTimer() {
	await (async () => never())();
}

async function watched() {
	const promise = leaf();
	promise.then(() => 0);
	const result = promise.then((value) => value);
	promise.catch(() => 0);
	await result;
}

async function* rows() {
	yield 1;
	yield await leaf();
}

async function iterating() {
	for await (const row of rows()) global.row = row;
}

async function paused() {
	for await (const row of rows()) await never(row);
}

async function sharing(promise) {
	await promise;
}

// The handler's own variable is a promise that it has nothing to do with.
async function bystander() {
	const unrelated = never();
	leaf().then(() => unrelated);
	await unrelated;
}

async function abandoned() {
	await new Promise(() => 0);
}

function start() {
	const shapes = [plain, all, allSettled, any, race, raceWon, chained, forwarded, forwardedTimer, watched,
		iterating, paused, bystander];
	const held = Array.from({ length: 2000 }, abandoned);
	const shared = leaf();
	for (let n = 0; n < 3; n++) sharing(shared);
	for (const shape of shapes) shape();
	global.gc();
	global.gc();
	held.length = 0;
	global.gc();
	global.gc();
	// These stay young.
	for (let n = 0; n < 2000; n++) abandoned();
	for (const shape of shapes) shape();
	global.gc({ type: 'minor' });
	global.gc({ type: 'minor', execution: 'async' });
	setTimeout(() => {
		console.log('ready');
		global.gc({ type: 'minor', execution: 'async' });
	}, 1);
}

if (isMainThread && process.argv.includes('worker')) new Worker(__filename);
else start();
