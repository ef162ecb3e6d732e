// Connects the controls to the state, and the state to the graph and the panels.
/* global Comparison, FunctionTable, Graph, Sandwich, Strip, add, boxColour, changeColour, readProfile,
	readState, share, showAnnotation, writeState */
'use strict';

const CODE_KINDS = ['jit', 'native', 'kernel'];
const UNZOOMED = { stack: 0, depth: 0 };

/** @param {string} id @returns {HTMLInputElement} only some are inputs, but all are elements */
function element(id) {
	return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** A pasted name is full of brackets and stars, so the text also matches as it stands.
 * @param {Box[]} boxes @param {string} text @param {string} flags @returns {boolean[]} by box */
function matchBoxes(boxes, text, flags = '') {
	const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
	let pattern = new RegExp(literal, flags);
	try {
		pattern = new RegExp(`${new RegExp(text).source}|${literal}`, flags);
	} catch (error) {
		// It is only a name, then.
	}
	return boxes.map((box) => pattern.test(box.label));
}

class Viewer {
	/** @param {Profile} profile */
	constructor(profile) {
		const { activity, boxes, stacks } = profile;
		/** @type {(chosen: number) => void} */
		const choose = (chosen) => this.change({ chosen });
		this.profile = profile;
		this.state = readState(profile);
		/** The stacks that the state leaves, from the root. */
		this.shown = stacks;
		/** @type {Comparison | null} */ this.comparison = null;
		/** @type {(Place & {samples: number})[]} */ this.found = [];
		this.visited = -1;
		this.graph = new Graph(boxes, stacks, element('viewport'));
		this.table = new FunctionTable(element('functions'), profile, choose);
		this.sandwich = new Sandwich(element('sandwich'), boxes, stacks, choose, (graph, node) => this.describe(node, graph));
		this.strip = activity && new Strip(element('strip'), activity,
			stacks.samples.map((_, id) => stacks.isWaiting(id, boxes)), (period) => this.change(period));
	}

	/** @param {Partial<State>} changes @param {boolean} isStep @returns {void} */
	change(changes, isStep = true) {
		const state = { ...this.state, ...changes };
		writeState(state, isStep);
		this.apply(state);
	}

	/** @param {State} state @param {boolean} isFirst @returns {void} */
	apply(state, isFirst = false) {
		const before = this.state;
		/** @type {(...keys: (keyof State)[]) => boolean} */
		const differs = (...keys) => isFirst || keys.some((key) => state[key] !== before[key]);
		const isNewView = differs('focus', 'ignore', 'invert', 'hide', 'from', 'to', 'lane');
		this.state = state;
		for (const key of /** @type {('search' | 'focus' | 'ignore')[]} */ (['search', 'focus', 'ignore']))
			if (element(key).value !== state[key]) element(key).value = state[key];
		element('invert').checked = state.invert > 0;
		element('hide').checked = state.hide > 0;
		if (isNewView) this.showView();
		if (isNewView || differs('search')) this.search();
		if (isNewView || differs('chosen')) this.showChosen();
		if (differs('stack', 'depth') || (isNewView && state.depth > 0))
			this.graph.zoom(this.graph.stacks.nodeAt(this.graph.root, state));
		this.graph.draw();
		this.describe(this.graph.cursor);
	}

	/** The rules are those of view/view.c. @returns {void} */
	showView() {
		const { state, strip, graph } = this;
		const { boxes, scale } = this.profile;
		let { stacks } = this.profile;
		if (strip) {
			strip.select(state);
			element('period').value = strip.describe();
			element('whole').hidden = !state.to;
			if (state.to) stacks = stacks.weighted(strip.samples());
		}
		if (state.focus) stacks = stacks.having(matchBoxes(boxes, state.focus), true);
		if (state.ignore) stacks = stacks.having(matchBoxes(boxes, state.ignore), false);
		if (state.hide)
			stacks = stacks.having(boxes.map((box) => box.isLanguage), true)
				.view(boxes.map((box) => box.isLanguage || !CODE_KINDS.includes(box.kind)), false);
		this.shown = stacks;
		stacks.countBoxes(this.profile);
		graph.comparison = this.comparison = scale ? new Comparison(scale, stacks) : null;
		graph.show(state.invert ? stacks.view(null, true) : stacks, state.invert > 0);
	}

	/** @returns {void} */
	search() {
		const { boxes } = this.profile;
		const text = this.state.search;
		// Case matters only once the user types a capital.
		const matches = matchBoxes(boxes, text, /(^|[^\\])[A-Z]/.test(text) ? '' : 'i');
		this.graph.matches = text ? matches : null;
		this.found = text ? this.graph.stacks.search(matches) : [];
		this.visited = -1;
		this.describeSearch();
		this.table.show(boxes.filter((box) => matches[box.id] && CODE_KINDS.includes(box.kind) &&
			box.total + box.baseTotal > 0), this.shown.total, this.comparison);
	}

	/** @returns {void} */
	describeSearch() {
		const { found, visited } = this;
		const matched = share(found.reduce((sum, { samples }) => sum + samples, 0), this.shown.total);
		const places = visited < 0 ? `${found.length} place${found.length === 1 ? '' : 's'}`
			: `${visited + 1} of ${found.length}`;
		element('matched').value = this.state.search ? `${matched} matched, ${places}` : '';
		element('next').disabled = element('previous').disabled = found.length === 0;
	}

	/** @param {number} step 1 or -1 @returns {void} */
	visit(step) {
		const { found, graph } = this;
		if (found.length === 0) return;
		this.visited = (Math.max(this.visited, step > 0 ? -1 : 0) + step + found.length) % found.length;
		const node = graph.stacks.nodeAt(graph.root, found[this.visited]);
		const { stack, depth } = graph.frameFor(node);
		this.change({ stack, depth }, this.visited === 0);
		graph.goTo(node);
		this.describeSearch();
		this.describe(node);
	}

	/** @param {TreeNode} node @param {Graph} graph @returns {void} */
	describe(node, graph = this.graph) {
		const { comparison: by } = this;
		const { samples, base } = node;
		const { noun, decimals } = this.profile;
		const time = by && by.scale.unit !== '%' ? `, ${by.now(samples)}` : '';
		element('status').value = graph.canvas.title =
			`${graph.labelOf(node)}: ${Number(`${samples}e-${decimals}`)} ${noun}, ${share(samples, this.shown.total)}${time}` +
			(by ? `, was ${by.base(base)}` : '');
	}

	/** @returns {void} */
	showChosen() {
		const { chosen } = this.state;
		showAnnotation(element('annotation'), this.profile, this.profile.boxes[chosen] || null);
		this.sandwich.show(this.shown, chosen, this.comparison);
		this.table.choose(chosen);
		element('copy').textContent = 'Copy name';
	}

	/** @param {TreeNode} node @returns {void} */
	zoom({ stack, depth, box }) {
		this.change({ stack: depth && stack, depth, chosen: box });
	}

	/** A page that was opened from a file may have no clipboard API. @returns {void} */
	copyName() {
		const selection = /** @type {Selection} */ (getSelection());
		selection.selectAllChildren(/** @type {Element} */ (element('sandwich').querySelector('h2')));
		if (document.execCommand('copy')) element('copy').textContent = 'Copied';
	}

	/** @param {boolean} dark @returns {void} */
	setTheme(dark) {
		const entries = this.profile.scale
			? [['grew', changeColour(1, dark)], ['shrank', changeColour(-1, dark)], ['within noise', changeColour(0, dark)]]
			: [...CODE_KINDS, 'waiting', 'truncated']
				.filter((kind) => this.profile.boxes.some((box) => box.kind === kind))
				.map((kind) => [kind, boxColour(kind, 'legend', dark)]);
		document.documentElement.classList.toggle('dark', dark);
		element('legend').textContent = '';
		for (const [name, colour] of entries) {
			const entry = add(element('legend'), 'span');
			add(entry, 'i', '', 'swatch').style.background = colour;
			entry.append(name);
		}
		for (const drawing of this.drawings()) {
			drawing.dark = dark;
			drawing.draw();
		}
	}

	/** @returns {(Graph | Strip)[]} */
	drawings() {
		return [this.graph, ...this.sandwich.graphs, ...(this.strip ? [this.strip] : [])];
	}

	/** @param {KeyboardEvent} event @returns {boolean} whether the key was ours */
	press({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
		const { graph } = this;
		const control = /** @type {Record<string, string>} */ ({ i: 'invert', n: 'hide', t: 'theme' })[key];
		const isOnGraph = target === graph.viewport || target === document.body;
		if (key === 'Escape') {
			graph.viewport.focus({ preventScroll: true });
			this.change({ search: '', chosen: -1, ...UNZOOMED });
		} else if (key === 'Enter' && target === element('search')) {
			this.visit(shiftKey ? -1 : 1);
		} else if (/** @type {HTMLInputElement} */ (target).type === 'search' || ctrlKey || metaKey || altKey) {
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
		for (const key of ['invert', 'hide'])
			element(key).onchange = () => this.change({ [key]: +element(key).checked, ...UNZOOMED });
		// Typing makes one step of history, and not one for each letter.
		for (const key of /** @type {('search' | 'focus' | 'ignore')[]} */ (['search', 'focus', 'ignore']))
			element(key).oninput = () => this.change({ [key]: element(key).value }, !this.state[key]);
		element('next').onclick = () => this.visit(1);
		element('previous').onclick = () => this.visit(-1);
		element('reset').onclick = () => this.change(UNZOOMED);
		element('whole').onclick = () => this.change({ from: 0, to: 0, lane: -1 });
		element('close').onclick = () => this.change({ chosen: -1 });
		element('copy').onclick = () => this.copyName();
		element('theme').onclick = () => this.setTheme(!this.graph.dark);
		this.graph.listen((node) => this.zoom(node), (node) => this.describe(node));
		window.onkeydown = (event) => !this.press(event);
		window.onpopstate = () => this.apply(readState(this.profile));
		window.onresize = () => this.drawings().forEach((drawing) => drawing.resize());
		this.apply(this.state, true);
		this.setTheme(matchMedia('(prefers-color-scheme: dark)').matches);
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
