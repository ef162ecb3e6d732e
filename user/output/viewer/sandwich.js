// One function between all its callers and all its callees, each merged into a graph.
/* global Graph */
/* exported Sandwich */
'use strict';

class Sandwich {
	/**
	 * @param {HTMLElement} section @param {Box[]} boxes @param {Stacks} stacks
	 * @param {(box: number) => void} onChoice @param {(graph: Graph, node: TreeNode) => void} onHover
	 */
	constructor(section, boxes, stacks, onChoice, onHover) {
		this.section = section;
		this.boxes = boxes;
		this.graphs = ['#callers', '#callees'].map((id) => {
			const graph = new Graph(boxes, stacks, /** @type {HTMLElement} */ (section.querySelector(id)));
			graph.listen((node) => node.box >= 0 && onChoice(node.box), (node) => onHover(graph, node));
			return graph;
		});
	}

	/**
	 * With recursion, the callers are those of the outermost call and the callees those of the
	 * innermost, as with --callers.
	 * @param {Stacks} stacks @param {number} box -1 for none @param {Comparison | null} comparison
	 * @returns {void}
	 */
	show(stacks, box, comparison) {
		this.section.hidden = box < 0;
		if (box < 0) return;
		const through = stacks.having(this.boxes.map((_, id) => id === box), true);
		const halves = [through.view(null, true, (boxes) => boxes.subarray(0, boxes.indexOf(box))),
			through.view(null, false, (boxes) => boxes.subarray(boxes.lastIndexOf(box) + 1))];
		const heading = /** @type {HTMLElement} */ (this.section.querySelector('h2'));
		heading.textContent = heading.title = this.boxes[box].label;
		this.graphs.forEach((graph, half) => {
			graph.rootBox = box;
			graph.comparison = comparison;
			graph.show(halves[half], half === 1);
			graph.reveal(0);
			graph.draw();
		});
	}
}
