// Usage: gaps.js [WIDTH]. As gaps.c, under 100 frames of as many JavaScript functions. With a
// width, each of the inner 50 is drawn afresh every 5 ms from that many.
//
// The lines "start MICROSECONDS" and "stop FILE" make the calls that --cpu-prof makes.
'use strict';

const fs = require('fs');
const inspector = require('inspector');

const FRAMES = 100;
const WIDTH = Number(process.argv[2] || 1);
// In milliseconds, as are the clock's readings.
const SHORTEST_GAP = 0.001;
const STAY = WIDTH > 1 ? 5 : Infinity;

/** @typedef {{last: number, rounds: number, count: number, found: Float64Array}} Gaps */

/** performance.now() allocates in Node 20, and the collections would be gaps too. */
function clock() {
	const time = process.hrtime();
	return time[0] * 1e3 + time[1] / 1e6;
}

/**
 * @param {Gaps} gaps
 * @param {number} end
 */
function watch(gaps, end) {
	// The plus tells V8 that it needs no box.
	let last = +gaps.last, { rounds, count } = gaps;
	while (last < end) {
		const now = clock();
		rounds++;
		if (now - last >= SHORTEST_GAP && count < gaps.found.length) {
			gaps.found[count++] = last;
			gaps.found[count++] = now - last;
		}
		last = now;
	}
	gaps.last = last;
	gaps.rounds = rounds;
	gaps.count = count;
}

/** @returns {typeof watch} the outermost function */
function makeLevels() {
	let below = [watch];
	for (let level = 1; level < FRAMES; level++) {
		const called = below.length > 1 ? `below[Math.random() * ${WIDTH} | 0]` : 'below[0]';
		below = Array.from({ length: level < FRAMES / 2 ? WIDTH : 1 }, (_, n) => new Function(
			'below', `return function level${level}_${n}(gaps, end) { ${called}(gaps, end); }`)(below));
	}
	return below[0];
}

/**
 * @param {typeof watch} descend
 * @param {Gaps} gaps
 * @param {number} span
 */
function measure(descend, gaps, span) {
	gaps.rounds = gaps.count = 0;
	gaps.last = clock();
	for (const end = gaps.last + span; gaps.last < end;)
		descend(gaps, Math.min(end, gaps.last + STAY));
	const times = Array.from(gaps.found.subarray(0, gaps.count), (time) => Math.round(time * 1e6));
	return [gaps.rounds].concat(times).join(' ');
}

/**
 * @param {inspector.Session} session
 * @param {string} verb
 * @param {string} argument
 */
function switchProfiler(session, verb, argument) {
	if (verb === 'start') {
		session.connect();
		session.post('Profiler.enable');
		session.post('Profiler.setSamplingInterval', { interval: Number(argument) });
		session.post('Profiler.start');
	} else {
		session.post('Profiler.stop', (_, { profile }) =>
			fs.writeFileSync(argument, JSON.stringify(profile)));
		session.disconnect();
	}
	return 'done';
}

function serve() {
	const descend = makeLevels(), session = new inspector.Session(), line = Buffer.alloc(64);
	const gaps = { last: 0.5, rounds: 0, count: 0, found: new Float64Array(400000) };

	measure(descend, gaps, 300);
	fs.writeSync(1, 'ready\n');
	for (let size; (size = fs.readSync(0, line));) {
		const [first, second] = line.toString('utf8', 0, size).trim().split(' ');
		const answer = Buffer.from(`${second ? switchProfiler(session, first, second)
			: measure(descend, gaps, Number(first))}\n`);
		for (let sent = 0; sent < answer.length;) sent += fs.writeSync(1, answer, sent);
	}
}

serve();
