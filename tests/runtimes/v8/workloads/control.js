// How tests drive a Node workload; control.h describes the protocol.
'use strict';

const fs = require('fs');

const RESTS = 'RESTS' in process.env;

function cpuMilliseconds() {
	const usage = process.cpuUsage();
	return (usage.user + usage.system) / 1000;
}

module.exports = function serve(work, schedule = setImmediate) {
	let deadline = 0;
	let ended = false;
	let isResting = false;

	function turn() {
		work();
		if (deadline && cpuMilliseconds() >= deadline) {
			deadline = 0;
			fs.writeSync(1, 'done\n');
		}
		isResting = !deadline && (ended || RESTS);
		if (!isResting) schedule(turn);
	}

	process.stdin.on('data', (line) => {
		deadline = cpuMilliseconds() + Number(line);
		if (isResting) schedule(turn);
		isResting = false;
	});
	process.stdin.on('end', () => (ended = true));
	fs.writeSync(1, 'ready\n');
	turn();
};
