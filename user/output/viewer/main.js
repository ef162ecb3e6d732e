// Connects the controls to the graph and the panels.
/* global FunctionTable, Graph, add, boxColour, changeColour, readProfile, share, showAnnotation */
'use strict';

/** @param {string} id @returns {HTMLInputElement} only some are inputs, but all are elements */
function element(id) {
	return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @param {string} text @returns {(label: string) => boolean} */
function labelMatcher(text) {
	try {
		// Case matters only once the user types a capital.
		const pattern = new RegExp(text, /(^|[^\\])[A-Z]/.test(text) ? '' : 'i');
		return (label) => pattern.test(label);
	} catch (error) {
		// Function names are full of brackets and stars.
		return (label) => label.includes(text);
	}
}

class Viewer {
	/** @param {Profile} profile */
	constructor(profile) {
		this.profile = profile;
		this.graph = new Graph(profile.boxes, profile.stacks, element('viewport'));
		this.table = new FunctionTable(element('functions'), profile, (box) => this.choose(box));
	}

	/** @param {Box} box @returns {boolean} */
	isShownCode(box) {
		return box.kind === 'jit' || (!element('hide').checked && ['native', 'kernel'].includes(box.kind));
	}

	/** @returns {void} */
	changeView() {
		const inverted = element('invert').checked;
		const keeps = this.profile.boxes.map((box) => this.isShownCode(box) || !['native', 'kernel'].includes(box.kind));
		this.graph.show(this.profile.stacks.view(keeps, inverted), inverted);
		this.search();
		this.describe(this.graph.cursor);
	}

	/** @returns {void} */
	search() {
		const { boxes } = this.profile;
		const { graph } = this;
		const text = element('search').value;
		const matches = boxes.map((box) => box.label).map(labelMatcher(text));
		graph.matches = text ? matches : null;
		element('matched').value = text ? `${share(graph.stacks.count(matches), graph.stacks.total)} matched` : '';
		this.table.show(boxes.filter((box, i) => matches[i] && this.isShownCode(box) && box.total + box.baseSelf > 0));
		graph.draw();
	}

	/** @param {TreeNode} node @returns {void} */
	describe(node) {
		const { stacks } = this.graph;
		const before = stacks.baseTotal ? `, was ${share(node.base, stacks.baseTotal)}` : '';
		element('status').value = element('canvas').title =
			`${this.graph.labelOf(node)}: ${node.samples} samples, ${share(node.samples, stacks.total)}${before}`;
	}

	/** @param {Box | null} box @returns {void} */
	choose(box) {
		this.table.choose(box);
		showAnnotation(element('annotation'), this.profile, box);
	}

	/** @param {TreeNode} node @returns {void} */
	zoom(node) {
		this.graph.zoom(node);
		this.describe(node);
		this.choose(this.profile.boxes[node.box] || null);
	}

	/** @param {boolean} dark @returns {void} */
	setTheme(dark) {
		const entries = this.profile.stacks.baseTotal
			? [['grew', changeColour(1, dark)], ['shrank', changeColour(-1, dark)]]
			: ['jit', 'native', 'kernel', 'truncated'].map((kind) => [kind, boxColour(kind, 'legend', dark)]);
		document.documentElement.classList.toggle('dark', dark);
		element('legend').textContent = '';
		for (const [name, colour] of entries) {
			const entry = add(element('legend'), 'span');
			add(entry, 'i', '', 'swatch').style.background = colour;
			entry.append(name);
		}
		this.graph.dark = dark;
		this.graph.draw();
	}

	/** @param {KeyboardEvent} event @returns {boolean} whether the key was ours */
	press({ key, target, ctrlKey, metaKey, altKey }) {
		const { graph } = this;
		const control = /** @type {Record<string, string>} */ ({ i: 'invert', n: 'hide', t: 'theme' })[key];
		const isOnGraph = target === graph.viewport || target === document.body;
		if (key === 'Escape') {
			element('search').value = '';
			graph.viewport.focus();
			this.zoom(graph.root);
			this.search();
		} else if (target === element('search') || ctrlKey || metaKey || altKey) {
			return false;
		} else if (key === '/') {
			element('search').select();
		} else if (control) {
			element(control).click();
		} else if (key === 'Enter' && isOnGraph) {
			this.zoom(graph.cursor);
		} else if (key.startsWith('Arrow') && isOnGraph) {
			graph.move(key);
			this.describe(graph.cursor);
		} else {
			return false;
		}
		return true;
	}

	/** @returns {void} */
	start() {
		const { graph } = this;
		element('invert').onchange = element('hide').onchange = () => this.changeView();
		element('search').oninput = () => this.search();
		element('reset').onclick = () => this.zoom(graph.root);
		element('theme').onclick = () => this.setTheme(!graph.dark);
		graph.viewport.onscroll = () => graph.draw();
		graph.canvas.onmousemove = graph.canvas.onclick = (event) => {
			const node = graph.nodeAt(event.offsetX, event.offsetY);
			graph.canvas.style.cursor = node ? 'pointer' : '';
			if (node && event.type === 'click') this.zoom(node);
			else this.describe(node || graph.cursor);
		};
		window.onkeydown = (event) => !this.press(event);
		window.onresize = () => graph.zoom(graph.focus);
		this.setTheme(matchMedia('(prefers-color-scheme: dark)').matches);
		this.changeView();
	}
}

(function () {
	const profile = readProfile(element('profile').textContent || '');
	const when = new Date(profile.started).toISOString().replace(/T(.*)\..*/, ' $1 UTC · ');
	document.title = `${profile.subject || 'Profile'} · jitprof`;
	element('subject').textContent = element('subject').title = profile.subject;
	element('summary').textContent = (profile.started ? when : '') + profile.summary;
	element('empty').hidden = profile.stacks.total > 0;
	element('main').hidden = profile.stacks.total === 0;
	if (profile.stacks.total > 0) new Viewer(profile).start();
	else document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
})();
