// Usage: workers.js MODULE COUNT. So many workers load the module, and run its function in turn.
'use strict';

const { Worker, isMainThread, parentPort, workerData } = require('worker_threads');

const workers = [];
let turns = 0;
let onAnswer = start;

function passTurn(next) {
	onAnswer = next;
	workers[turns++ % workers.length].postMessage(0);
}

function start() {
	if (workers.length < Number(process.argv[3])) {
		const worker = new Worker(__filename, { workerData: process.argv[2] });

		workers.push(worker.on('message', () => onAnswer()));
	} else {
		require('./control')(() => {}, passTurn);
	}
}

if (isMainThread) {
	start();
} else {
	const job = require(workerData);

	parentPort.on('message', () => parentPort.postMessage(job()));
	parentPort.postMessage(0);
}
