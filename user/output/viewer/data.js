// The profile that html.c embeds, and the trees and totals that are derived from it.
/* exported Stacks, readProfile */
'use strict';

/**
 * @typedef {object} Box A function, or with --lines one line of it.
 * @property {string} label
 * @property {string} kind
 * @property {number | undefined} function the key of its versions
 * @property {number} compilations
 * @property {string} tiers
 * @property {number} self
 * @property {number} total
 * @property {number} baseSelf
 */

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
 * @typedef {object} Profile
 * @property {string} subject
 * @property {string} summary
 * @property {number} started milliseconds since 1970, or 0
 * @property {Box[]} boxes
 * @property {Version[]} versions
 * @property {Stacks} stacks
 */

/**
 * @typedef {object} TreeNode Its children are worked out only once it is wide enough to show them.
 * @property {number} box -1 at the root
 * @property {TreeNode | null} parent
 * @property {number} depth
 * @property {number} start samples to its left
 * @property {number} samples
 * @property {number} base
 * @property {number[]} members the stacks that pass through it
 * @property {TreeNode[] | null} children
 */

/** All stacks end to end in one array, so that a hundred thousand are quick to scan. */
class Stacks {
	constructor() {
		/** @type {number[]} */ this.frames = [];
		/** @type {number[]} */ this.starts = [0];
		/** @type {number[]} */ this.samples = [];
		/** @type {number[]} */ this.base = [];
		this.total = 0;
		this.baseTotal = 0;
	}

	/** Ends the stack whose frames have just been pushed.
	 * @param {number} samples @param {number} base @returns {void} */
	close(samples, base) {
		this.starts.push(this.frames.length);
		this.samples.push(samples);
		this.base.push(base);
		this.total += samples;
		this.baseTotal += base;
	}

	/** @param {boolean[]} keeps by box @param {boolean} inverted @returns {Stacks} */
	view(keeps, inverted) {
		const view = new Stacks();
		for (let id = 0; id < this.samples.length; id++) {
			const first = this.starts[id];
			const last = this.starts[id + 1] - 1;
			for (let i = first; i <= last; i++) {
				const box = this.frames[inverted ? first + last - i : i];
				if (keeps[box]) view.frames.push(box);
			}
			view.close(this.samples[id], this.base[id]);
		}
		return view;
	}

	/** @param {boolean[]} matches by box @returns {number} samples that pass through any */
	count(matches) {
		let matched = 0;
		for (let id = 0; id < this.samples.length; id++) {
			let i = this.starts[id];
			while (i < this.starts[id + 1] && !matches[this.frames[i]]) i++;
			if (i < this.starts[id + 1]) matched += this.samples[id];
		}
		return matched;
	}

	/** @param {number} samples @param {number} base @returns {number} in percentage points */
	change(samples, base) {
		return 100 * (samples / this.total - base / this.baseTotal);
	}

	/** @returns {TreeNode} */
	root() {
		const members = this.samples.map((_, id) => id);
		return { box: -1, parent: null, depth: 0, start: 0, samples: this.total,
			base: this.baseTotal, members, children: null };
	}

	/** @param {TreeNode} node @returns {TreeNode[]} the widest first */
	childrenOf(node) {
		if (node.children) return node.children;
		/** @type {Map<number, TreeNode>} */
		const byBox = new Map();
		for (const id of node.members) {
			const at = this.starts[id] + node.depth;
			if (at >= this.starts[id + 1]) continue;
			const box = this.frames[at];
			let child = byBox.get(box);
			if (!child) {
				child = { box, parent: node, depth: node.depth + 1, start: 0, samples: 0, base: 0,
					members: [], children: null };
				byBox.set(box, child);
			}
			child.members.push(id);
			child.samples += this.samples[id];
			child.base += this.base[id];
		}
		node.members = [];
		node.children = [...byBox.values()].filter((child) => child.samples > 0);
		node.children.sort((a, b) => b.samples - a.samples || a.box - b.box);
		let start = node.start;
		for (const child of node.children) {
			child.start = start;
			start += child.samples;
		}
		return node.children;
	}
}

/**
 * @param {number[]} tree for each node in preorder: depth, box, own samples, own base samples
 * @param {Box[]} boxes gets each one's totals
 * @returns {Stacks}
 */
function readStacks(tree, boxes) {
	const stacks = new Stacks();
	const countedAt = boxes.map(() => -1);
	/** @type {number[]} */
	const path = [];
	for (let i = 0; i < tree.length; i += 4) {
		const [depth, leaf, samples, base] = [tree[i], tree[i + 1], tree[i + 2], tree[i + 3]];
		path[depth] = leaf;
		if (!samples && !base) continue;
		for (let level = 0; level <= depth; level++) {
			const box = path[level];
			stacks.frames.push(box);
			// Recursion counts once.
			if (countedAt[box] !== i) boxes[box].total += samples;
			countedAt[box] = i;
		}
		boxes[leaf].self += samples;
		boxes[leaf].baseSelf += base;
		stacks.close(samples, base);
	}
	return stacks;
}

/** @param {string} json @returns {Profile} */
function readProfile(json) {
	const raw = JSON.parse(json);
	/** @type {[string, string, number?, number?, string?][]} */
	const rows = raw.boxes;
	const boxes = rows.map(([label, kind, key, compilations = 0, tiers = '']) => (
		{ label, kind, function: key, compilations, tiers, self: 0, total: 0, baseSelf: 0 }));
	return { ...raw, boxes, stacks: readStacks(raw.stacks, boxes) };
}
