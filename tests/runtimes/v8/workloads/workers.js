// Workers that load one module, whose path and their number are the arguments, and run it in turn.
'use strict';

const { Worker, isMainThread, parentPort, workerData } = require('worker_threads');

if (isMainThread) {
	const workers = [];
	let turn = 0;
	let resume = null;

	function add() {
		const worker = new Worker(__filename, { workerData: process.argv[2] });

		workers.push(worker.on('message', () => (resume || start)()));
	}

	function start() {
		if (workers.length < Number(process.argv[3])) return add();
		require('./control')(() => {}, (next) => {
			resume = next;
			workers[turn++ % workers.length].postMessage(0);
		});
	}

	add();
} else {
	const job = require(workerData);

	parentPort.on('message', () => parentPort.postMessage(job()));
	parentPort.postMessage(0);
}
