// The flame graph: drawing, hit-testing, zooming and moving about. Only visible boxes cost time.
/* exported Graph, boxColour, changeColour */
'use strict';

const ROW = 18;
const THINNEST = 0.4;
const HEADROOM = 8;
/** A box that is gone to takes at least one part in this many of the width. */
const LEGIBLE = 8;

/** @type {Record<string, [number, number]>} hue and saturation */
const HUES = {
	jit : [ 135, 50 ],
	inlined : [ 135, 20 ],
	native : [ 30, 85 ],
	kernel : [ 213, 70 ],
	waiting : [ 265, 65 ],
	truncated : [ 350, 70 ]
};

/** The same for a name in every graph.
 * @param {string} kind @param {string} label @param {boolean} dark @returns {string} */
function boxColour(kind, label, dark) {
	let hash = 0;
	for (let i = 0; i < label.length; i++) hash = (Math.imul(hash, 31) + label.charCodeAt(i)) >>> 0;
	const [hue, saturation] = HUES[kind] || [220, 8];
	const light = (dark ? 29 : 68) + (hash >>> 8) % 9;
	return `hsl(${hue - 9 + hash % 19} ${saturation * (dark ? 0.75 : 1)}% ${light}%)`;
}

/** @param {number} growth from -1 to 1 @param {boolean} dark @returns {string} */
function changeColour(growth, dark) {
	const size = Math.abs(growth);
	return `hsl(${growth > 0 ? 4 : 213} ${size * 85}% ${dark ? 25 + size * 15 : 88 - size * 20}%)`;
}

class Graph {
	/**
	 * @param {Box[]} boxes @param {Stacks} stacks
	 * @param {HTMLElement} viewport holds an element as tall as the graph, with the canvas in it
	 */
	constructor(boxes, stacks, viewport) {
		this.boxes = boxes;
		this.viewport = viewport;
		this.canvas = /** @type {HTMLCanvasElement} */ (viewport.querySelector('canvas'));
		this.stacks = stacks;
		this.root = this.focus = this.cursor = stacks.root();
		this.inverted = false;
		this.dark = false;
		/** What the root stands for; -1 for all. */
		this.rootBox = -1;
		/** @type {Comparison | null} */ this.comparison = null;
		/** @type {boolean[] | null} */ this.matches = null;
		/** @type {TreeNode[][]} by depth, what is wide enough to draw */ this.rows = [];
	}

	/** @param {(node: TreeNode) => void} onClick @param {(node: TreeNode) => void} onHover @returns {void} */
	listen(onClick, onHover) {
		this.viewport.onscroll = () => this.draw();
		this.canvas.onmousemove = this.canvas.onclick = (event) => {
			const node = this.nodeAt(event.offsetX, event.offsetY);
			this.canvas.style.cursor = node ? 'pointer' : '';
			if (node && event.type === 'click') onClick(node);
			else onHover(node || this.cursor);
		};
	}

	/** @param {Stacks} stacks @param {boolean} inverted @returns {void} */
	show(stacks, inverted) {
		this.stacks = stacks;
		this.inverted = inverted;
		this.root = this.focus = this.cursor = stacks.root();
		this.layOut();
		this.reveal(0);
		// Start where the widest path ends, since that is what one came for.
		let node = this.root;
		for (let next; (next = this.stacks.childrenOf(node)[0]) && next.samples * 5 > stacks.total;)
			node = next;
		this.reveal(inverted ? 0 : node.depth + HEADROOM);
	}

	/** @returns {number} pixels for each sample */
	scale() {
		return this.viewport.clientWidth / Math.max(this.focus.samples, 1);
	}

	/** @returns {void} */
	layOut() {
		const least = THINNEST / this.scale();
		const fromBottom = this.viewport.scrollHeight - this.viewport.scrollTop;
		this.rows = [];
		for (let node = this.focus.parent; node; node = node.parent) this.rows[node.depth] = [node];
		for (let row = [this.focus]; row.length > 0;) {
			this.rows[row[0].depth] = row;
			row = row.flatMap((node) => this.stacks.childrenOf(node).filter((c) => c.samples >= least));
		}
		const height = Math.max(this.rows.length * ROW, this.viewport.clientHeight);
		/** @type {HTMLElement} */ (this.canvas.parentElement).style.height = `${height}px`;
		if (!this.inverted) this.viewport.scrollTop = height - fromBottom;
	}

	/** Zooming out leaves the rows and the cursor where they were.
	 * @param {TreeNode} node @returns {void} */
	zoom(node) {
		let above = this.focus;
		while (above.parent && above.depth > node.depth) above = above.parent;
		this.focus = node;
		this.layOut();
		if (above !== node) this.reveal((this.cursor = node).depth);
		while (this.cursor.parent && !(this.rows[this.cursor.depth] || []).includes(this.cursor))
			this.cursor = this.cursor.parent;
	}

	/** @returns {void} */
	resize() {
		this.zoom(this.focus);
		this.draw();
	}

	/** @param {TreeNode} node @returns {TreeNode} the widest to zoom to that leaves it legible */
	frameFor(node) {
		let frame = node;
		while (frame.parent && frame.parent.samples <= node.samples * LEGIBLE) frame = frame.parent;
		return frame;
	}

	/** @param {TreeNode} node which is wide enough to be drawn @returns {void} */
	goTo(node) {
		this.cursor = node;
		this.viewport.scrollTop = this.topOf(node.depth) - (this.viewport.clientHeight - ROW) / 2;
		this.draw();
	}

	/** @param {number} depth @returns {number} its row's top, in the whole graph */
	topOf(depth) {
		return this.inverted ? depth * ROW : this.viewport.scrollHeight - (depth + 1) * ROW;
	}

	/** @param {number} depth @returns {void} */
	reveal(depth) {
		const { viewport } = this;
		const top = this.topOf(depth);
		viewport.scrollTop = Math.min(top, Math.max(viewport.scrollTop, top + ROW - viewport.clientHeight));
	}

	/** @param {number} x @param {number} y in the canvas @returns {TreeNode | undefined} */
	nodeAt(x, y) {
		const offset = y + this.viewport.scrollTop;
		const depth = Math.floor((this.inverted ? offset : this.viewport.scrollHeight - offset) / ROW);
		const at = this.focus.start + x / this.scale();
		return (this.rows[depth] || []).find((node) => at >= node.start && at < node.start + node.samples);
	}

	/** @param {string} key an arrow key's name @returns {void} */
	move(key) {
		const { cursor } = this;
		const row = this.rows[cursor.depth];
		let next;
		if (key === 'ArrowLeft' || key === 'ArrowRight')
			next = row[row.indexOf(cursor) + (key === 'ArrowLeft' ? -1 : 1)];
		else if ((key === 'ArrowUp') === this.inverted) next = cursor.parent;
		else next = (this.rows[cursor.depth + 1] || []).find((node) => node.parent === cursor);
		this.cursor = next || cursor;
		this.reveal(this.cursor.depth);
		this.draw();
	}

	/** @param {TreeNode} node @returns {string} */
	labelOf(node) {
		const box = this.boxes[node.box < 0 ? this.rootBox : node.box];
		return box ? box.label : 'all';
	}

	/** @param {TreeNode} node @returns {string} */
	colourOf(node) {
		const { comparison, dark } = this;
		const box = this.boxes[node.box < 0 ? this.rootBox : node.box];
		if (this.matches && this.matches[node.box]) return dark ? '#9333a8' : '#e9a0f5';
		return comparison ? changeColour(comparison.growth(node.samples, node.base), dark)
			: boxColour(box ? box.kind : '', this.labelOf(node), dark);
	}

	/** @param {CanvasRenderingContext2D} pen @param {TreeNode} node @param {number} y @returns {void} */
	drawBox(pen, node, y) {
		const isAncestor = node.depth < this.focus.depth;
		const x = isAncestor ? 0 : (node.start - this.focus.start) * this.scale();
		const width = Math.min(node.samples, this.focus.samples) * this.scale();
		const ink = this.dark ? '#f1f3f5' : '#15181c';
		pen.globalAlpha = isAncestor ? 0.55 : 1;
		pen.fillStyle = this.colourOf(node);
		pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
		pen.fillStyle = pen.strokeStyle = ink;
		if (node === this.cursor) pen.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW - 2);
		const room = width < 28 ? 0 : Math.floor((width - 8) / pen.measureText('m').width);
		const label = this.labelOf(node);
		if (room > 2) pen.fillText(label.length > room ? `${label.slice(0, room - 1)}…` : label, x + 4, y + 13);
	}

	/** @returns {void} */
	draw() {
		const { canvas, viewport } = this;
		const [width, height, top] = [viewport.clientWidth, viewport.clientHeight, viewport.scrollTop];
		const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
		canvas.width = width * devicePixelRatio;
		canvas.height = height * devicePixelRatio;
		canvas.style.width = `${width}px`;
		canvas.style.height = `${height}px`;
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.font = '12px ui-monospace, "DejaVu Sans Mono", monospace';
		this.rows.forEach((row, depth) => {
			const y = this.topOf(depth) - top;
			if (y > -ROW && y < height) for (const node of row) this.drawBox(pen, node, y);
		});
	}
}
