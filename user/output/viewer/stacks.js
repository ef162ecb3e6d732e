// Stacks with their samples, and the views, totals and trees that are derived from them.
/* exported Stacks */
'use strict';

/**
 * @typedef {object} TreeNode Its children are worked out only once it is wide enough to show them.
 * @property {number} box -1 at the root
 * @property {number} stack one that passes through it
 * @property {TreeNode | null} parent
 * @property {number} depth
 * @property {number} start samples to its left
 * @property {number} samples
 * @property {number} base
 * @property {number[]} members the stacks that pass through it, until it has children
 * @property {TreeNode[] | null} children
 */

/**
 * @typedef {object} Place The frame of a stack at a depth, which stands for its node.
 * @property {number} stack
 * @property {number} depth
 */

/** All stacks end to end in one array, so that a million are quick to scan. Views keep their numbers. */
class Stacks {
	/** @param {Uint32Array} frames @param {Uint32Array} starts @param {number[]} samples @param {number[]} base */
	constructor(frames, starts, samples, base) {
		this.frames = frames;
		this.starts = starts;
		this.samples = samples;
		this.base = base;
		this.total = samples.reduce((sum, n) => sum + n, 0);
		this.baseTotal = base.reduce((sum, n) => sum + n, 0);
	}

	/** @param {number} id @returns {Uint32Array} its boxes */
	get(id) {
		return this.frames.subarray(this.starts[id], this.starts[id + 1]);
	}

	/** @param {number} id @param {boolean[]} matches by box @returns {number} the first one's index, or -1 */
	find(id, matches) {
		for (let i = this.starts[id]; i < this.starts[id + 1]; i++)
			if (matches[this.frames[i]]) return i - this.starts[id];
		return -1;
	}

	/** @param {number[]} samples for each stack @returns {Stacks} */
	weighted(samples) {
		return new Stacks(this.frames, this.starts, samples, this.base);
	}

	/** @param {boolean[]} matches by box @param {boolean} wanted @returns {Stacks} those with, or without, a match */
	having(matches, wanted) {
		const keeps = this.samples.map((_, id) => this.find(id, matches) >= 0 === wanted);
		const [samples, base] = [this.samples, this.base].map((counts) => counts.map((n, id) => (keeps[id] ? n : 0)));
		return new Stacks(this.frames, this.starts, samples, base);
	}

	/**
	 * @param {boolean[] | null} keeps by box @param {boolean} inverted
	 * @param {(boxes: Uint32Array) => Uint32Array} cut gives the part of a stack to take
	 * @returns {Stacks}
	 */
	view(keeps, inverted, cut = (boxes) => boxes) {
		const frames = new Uint32Array(this.frames.length);
		const starts = new Uint32Array(this.starts.length);
		for (let id = 0, end = 0; id < this.samples.length; starts[++id] = end) {
			if (!this.samples[id] && !this.base[id]) continue;
			const boxes = cut(this.get(id));
			for (let i = 0; i < boxes.length; i++) {
				const box = boxes[inverted ? boxes.length - 1 - i : i];
				if (!keeps || keeps[box]) frames[end++] = box;
			}
		}
		return new Stacks(frames, starts, this.samples, this.base);
	}

	/** @param {number} id @param {Box[]} boxes @returns {boolean} */
	isWaiting(id, boxes) {
		return boxes[this.frames[this.starts[id + 1] - 1]].kind === 'waiting';
	}

	/**
	 * As in view/totals.c, a wait is charged to the function that entered the kernel, and
	 * unknown inlined code to the function that holds it.
	 * @param {number} id @param {Box[]} boxes @returns {Box}
	 */
	ownerOf(id, boxes) {
		const [first, last] = [this.starts[id], this.starts[id + 1] - 1];
		const kindAt = (/** @type {number} */ i) => boxes[this.frames[i]].kind;
		let own = last;
		if (first < last && this.isWaiting(id, boxes)) {
			for (own--; own > first && kindAt(own) === 'kernel';)
				own--;
			if (!['jit', 'native', 'inlined'].includes(kindAt(own)))
				own = last - 1;
		}
		return boxes[this.frames[own > first && kindAt(own) === 'inlined' ? own - 1 : own]];
	}

	/** @param {Profile} profile its boxes get their totals @returns {void} */
	countBoxes({ boxes, waits }) {
		const countedIn = new Int32Array(boxes.length).fill(-1);
		for (const box of boxes) {
			box.self = box.total = box.waiting = box.idle = box.baseSelf = box.baseTotal = 0;
			box.causes = null;
		}
		for (let id = 0; id < this.samples.length; id++) {
			const [samples, base] = [this.samples[id], this.base[id]];
			if (!samples && !base) continue;
			const waiting = this.isWaiting(id, boxes) ? samples : 0;
			const owner = this.ownerOf(id, boxes);
			owner.self += samples;
			owner.baseSelf += base;
			const causes = waits.get(id) || [];
			for (const [[kind], share] of causes) if (kind === 'idle') owner.idle += share * samples;
			for (let i = this.starts[id]; i < this.starts[id + 1]; i++) {
				const box = this.frames[i];
				// Recursion counts once.
				if (countedIn[box] === id) continue;
				countedIn[box] = id;
				boxes[box].total += samples;
				boxes[box].baseTotal += base;
				boxes[box].waiting += waiting;
				for (const [cause, share] of causes) {
					const sums = boxes[box].causes = boxes[box].causes || new Map();
					sums.set(cause, (sums.get(cause) || 0) + share * samples);
				}
			}
		}
	}

	/** @param {boolean[]} matches by box
	 * @returns {(Place & {samples: number})[]} the matching nodes under no other, the widest first */
	search(matches) {
		/** @type {Map<number, Place & {samples: number}>} by a hash of the path */
		const found = new Map();
		this.samples.forEach((samples, stack) => {
			const depth = samples ? this.find(stack, matches) + 1 : 0;
			let [low, high] = [depth, 0];
			for (let i = this.starts[stack]; i < this.starts[stack] + depth; i++) {
				low = Math.imul(low ^ this.frames[i], 0x01000193);
				high = Math.imul(high + this.frames[i] + 1, 0x9e3779b1) ^ (high >>> 15);
			}
			const key = (high >>> 11) * 2 ** 32 + (low >>> 0);
			const place = found.get(key);
			if (place) place.samples += samples;
			else if (depth) found.set(key, { stack, depth, samples });
		});
		return [...found.values()].sort((a, b) => b.samples - a.samples);
	}

	/** @returns {TreeNode} */
	root() {
		const members = this.samples.map((_, id) => id).filter((id) => this.samples[id] || this.base[id]);
		return { box: -1, stack: 0, parent: null, depth: 0, start: 0, samples: this.total,
			base: this.baseTotal, members, children: null };
	}

	/** @param {TreeNode} root @param {Place} place @returns {TreeNode} its node, or the nearest that has samples */
	nodeAt(root, { stack, depth }) {
		let node = root;
		for (const box of this.get(stack).subarray(0, depth)) {
			const child = this.childrenOf(node).find((one) => one.box === box);
			if (!child) break;
			node = child;
		}
		return node;
	}

	/** @param {TreeNode} node @returns {TreeNode[]} the widest first */
	childrenOf(node) {
		if (node.children) return node.children;
		/** @type {Map<number, TreeNode>} */
		const byBox = new Map();
		let child;
		for (const id of node.members) {
			const at = this.starts[id] + node.depth;
			if (at >= this.starts[id + 1]) continue;
			const box = this.frames[at];
			if (!child || child.box !== box) child = byBox.get(box);
			if (!child) {
				child = { box, stack: id, parent: node, depth: node.depth + 1, start: 0, samples: 0, base: 0,
					members: /** @type {number[]} */ ([]), children: null };
				byBox.set(box, child);
			}
			child.members.push(id);
			child.samples += this.samples[id];
			child.base += this.base[id];
		}
		node.members = [];
		node.children = [...byBox.values()].filter(({ samples }) => samples > 0);
		node.children.sort((a, b) => b.samples - a.samples || a.box - b.box);
		let start = node.start;
		for (const one of node.children) {
			one.start = start;
			start += one.samples;
		}
		return node.children;
	}
}
