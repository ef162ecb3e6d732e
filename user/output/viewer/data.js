// Reading the profile that html.c embeds.
/* global Stacks */
/* exported readProfile */
'use strict';

/**
 * @typedef {object} Box A function, or with --lines one line of it.
 * @property {number} id
 * @property {string} label
 * @property {string} kind
 * @property {boolean} isLanguage it is generated or interpreted, and not the runtime's own
 * @property {number | undefined} function the key of its versions
 * @property {number} compilations
 * @property {string} tiers
 * @property {number} self the rest are of the stacks that are shown
 * @property {number} total
 * @property {number} waiting of the total
 * @property {Map<Cause, number> | null} causes of that waiting
 * @property {number} idle of its own
 * @property {number} baseSelf
 * @property {number} baseTotal
 */

/** @typedef {[string, string]} Cause How samples wait, and in which function their lock is held, if known. */

/**
 * @typedef {object} Version
 * @property {number} function
 * @property {number} address
 * @property {number} samples
 * @property {string} title
 * @property {[number, number, number, string, string][]} rows
 *     offset (-1 for a source line), own samples, samples in calls, text, remark
 */

/**
 * @typedef {object} Span Samples of one stack, spread evenly over some steps.
 * @property {number} stack
 * @property {number} first
 * @property {number} end
 * @property {number} samples
 */

/**
 * @typedef {object} Activity When samples were taken.
 * @property {number} start milliseconds since 1970
 * @property {number} step in milliseconds
 * @property {number} steps
 * @property {{name: string, spans: Span[]}[]} lanes threads or processes, the busiest first
 */

/**
 * @typedef {object} Scale What one sample is worth in a difference.
 * @property {number} now
 * @property {number} base
 * @property {string} unit
 */

/**
 * @typedef {object} Profile
 * @property {string} subject
 * @property {string} summary
 * @property {string} noun what is counted, such as samples or bytes
 * @property {number} decimals a count of 125 with one of these is 12.5
 * @property {number} started milliseconds since 1970, or 0
 * @property {Box[]} boxes
 * @property {Version[]} versions
 * @property {Stacks} stacks
 * @property {Map<number, [Cause, number][]>} waits for each waiting stack, the share that has each cause
 * @property {Activity | null} activity
 * @property {Scale} [scale] if there is a base
 */

/**
 * @param {number[][]} rows for each stack: how many boxes it shares with the one before, its samples,
 *     its base's, and its other boxes. Each of those is a new node of the tree.
 * @param {Map<number, number>} stackAt gets, by node, the stack that ends there
 * @returns {Stacks}
 */
function readStacks(rows, stackAt) {
	const HEAD = 3;
	const frames = new Uint32Array(rows.reduce((sum, row) => sum + row[0] + row.length - HEAD, 0));
	const starts = new Uint32Array(rows.length + 1);
	let nodes = 0;
	rows.forEach((row, id) => {
		let end = starts[id] + row[0];
		if (id) frames.copyWithin(starts[id], starts[id - 1], starts[id - 1] + row[0]);
		for (let i = HEAD; i < row.length; i++) frames[end++] = row[i];
		starts[id + 1] = end;
		nodes += row.length - HEAD;
		stackAt.set(nodes - 1, id);
	});
	return new Stacks(frames, starts, rows.map((row) => row[1]), rows.map((row) => row[2]));
}

/**
 * @param {number[]} numbers for each span: its node less the last one's, first step, steps, samples
 * @param {Map<number, number>} stackAt by node
 * @returns {Span[]}
 */
function readSpans(numbers, stackAt) {
	const spans = [];
	for (let i = 0, node = 0; i < numbers.length; i += 4) {
		const [first, length, samples] = [numbers[i + 1], numbers[i + 2], numbers[i + 3]];
		spans.push({ stack: stackAt.get(node += numbers[i]) || 0, first, end: first + length, samples });
	}
	return spans;
}

/**
 * @param {number[]} numbers in threes: a node, a cause and samples
 * @param {Cause[]} causes @param {Stacks} stacks @param {Map<number, number>} stackAt by node
 * @returns {Profile['waits']}
 */
function readWaits(numbers, causes, stacks, stackAt) {
	const waits = new Map();
	for (let i = 0; i < numbers.length; i += 3) {
		const stack = stackAt.get(numbers[i]) || 0;
		if (!waits.has(stack)) waits.set(stack, []);
		waits.get(stack).push([causes[numbers[i + 1]], numbers[i + 2] / stacks.samples[stack]]);
	}
	return waits;
}

/** @param {string} json @returns {Profile} */
function readProfile(json) {
	const raw = JSON.parse(json);
	/** @type {[string, string, number?, number?, string?][]} */
	const rows = raw.boxes;
	const routines = new Set(raw.routines);
	const boxes = rows.map(([label, kind, key, compilations = 0, tiers = ''], id) => ({
		id, label, kind, isLanguage: kind === 'jit' && !routines.has(id), function: key, compilations, tiers,
		self: 0, total: 0, waiting: 0, causes: null, idle: 0, baseSelf: 0, baseTotal: 0 }));
	const stackAt = new Map();
	const stacks = readStacks(raw.stacks, stackAt);
	for (const lane of raw.activity ? raw.activity.lanes : []) lane.spans = readSpans(lane.spans, stackAt);
	return { ...raw, boxes, stacks, waits: readWaits(raw.waits, raw.causes, stacks, stackAt) };
}
