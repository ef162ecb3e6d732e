// As gaps.c, under 100 frames of as many JavaScript functions.
'use strict';

const fs = require('fs');
const { performance } = require('perf_hooks');

const FRAMES = 100;
const SHORTEST_GAP = 0.001;
const found = new Float64Array(400000);

/** @param {number} span in milliseconds, as are the clock's readings */
function watch(span) {
	let last = performance.now(), rounds = 0, count = 0;
	for (let end = last + span, now; (now = performance.now()) < end; last = now) {
		rounds++;
		if (now - last >= SHORTEST_GAP && count < found.length) {
			found[count++] = last;
			found[count++] = now - last;
		}
	}
	return [rounds, ...Array.from(found.subarray(0, count), (time) => Math.round(time * 1e6))];
}

const levels = Array.from({ length: FRAMES - 1 }, (_, n) =>
	`function level${n}(span) { return ${n ? `level${n - 1}` : 'watch'}(span); }`);
const descend = new Function('watch', `${levels.join('\n')} return level${FRAMES - 2};`)(watch);
const line = Buffer.alloc(32);

descend(300);
fs.writeSync(1, 'ready\n');
for (let size; (size = fs.readSync(0, line));) {
	const answer = Buffer.from(`${descend(Number(line.subarray(0, size))).join(' ')}\n`);
	for (let sent = 0; sent < answer.length;) sent += fs.writeSync(1, answer, sent);
}
