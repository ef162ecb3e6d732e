// The function table and the annotation. Names only ever become text nodes.
/* exported FunctionTable, add, share, showAnnotation */
'use strict';

const TABLE_ROWS = 300;
const LEAST_WAIT_SHARE = 0.05;

/** @param {number} part @param {number} whole @returns {string} */
function share(part, whole) {
	return `${(100 * part / Math.max(whole, 1)).toFixed(2)}%`;
}

/** @param {Element} parent @param {string} tag @param {string} [text] @param {string} [className]
 * @returns {HTMLElement} */
function add(parent, tag, text = '', className = '') {
	return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

/** As in output/top.c.
 * @param {Box} box @returns {string} */
function describeWaits(box) {
	/** @type {Map<string, {samples: number, holder: string, held: number}>} */
	const kinds = new Map();
	for (const [[kind, holder], samples] of box.causes || []) {
		const sum = kinds.get(kind) || { samples: 0, holder: '', held: 0 };
		kinds.set(kind, sum);
		sum.samples += samples;
		if (holder && samples > sum.held) Object.assign(sum, { holder, held: samples });
	}
	const percent = (/** @type {number} */ ratio) => `${(100 * ratio).toFixed(0)}%`;
	return [...kinds].sort((a, b) => b[1].samples - a[1].samples)
		.filter(([, { samples }], i) => samples && (!i || samples >= LEAST_WAIT_SHARE * box.total))
		.map(([kind, { samples, holder, held }]) => `${kind} ${percent(samples / box.total)}${
			!holder ? '' : `, ${2 * held > samples ? '' : `${percent(held / samples)} of it `}held in ${holder}`}`)
		.join('; ');
}

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className
 * @property {(box: Box) => number | string} key
 * @property {(box: Box) => string} text
 */

/**
 * @param {Box[]} boxes @param {number} total @param {Comparison | null} by
 * @returns {Column[]} the first is the one to sort by at first
 */
function chooseColumns(boxes, total, by) {
	/** @type {(title: string, key: (box: Box) => number, text: (n: number, box: Box) => string) => Column} */
	const number = (title, key, text) => ({ title, className: 'number', key, text: (box) => text(key(box), box) });
	/** @type {(title: string, key: (box: Box) => string, className?: string) => Column} */
	const words = (title, key, className = '') => ({ title, className, key, text: key });
	/** @type {(title: string, now: 'self' | 'total', base: 'baseSelf' | 'baseTotal') => Column[]} */
	const amounts = (title, now, base) => (!by ? [number(title, (box) => box[now], (n) => share(n, total))] : [
		number(`${title} change`, (box) => Math.abs(by.change(box[now], box[base])),
			(_, box) => by.describe(box[now], box[base])),
		number(`${title} base`, (box) => box[base], (n) => by.base(n)),
		number(`${title} now`, (box) => box[now], (n) => by.now(n))]);
	const columns = [...amounts('Self', 'self', 'baseSelf'), ...amounts('Total', 'total', 'baseTotal'),
		words('Function', (box) => box.label, 'name'), words('Kind', (box) => box.kind)];
	if (boxes.some((box) => box.kind === 'waiting'))
		columns.push(number('Waiting', (box) => box.waiting, (n) => (n ? share(n, total) : '')),
			words('Waits for', describeWaits));
	// Time spent waiting for work only breaks ties.
	if (!by) columns[0] = { ...columns[0], key: (box) => Math.round(box.self - box.idle) + box.idle / (total + 1) };
	if (boxes.some((box) => box.tiers || box.compilations))
		columns.push(number('Compiled', (box) => box.compilations, (n) => (n ? `${n}×` : '')),
			words('Tiers', (box) => box.tiers));
	return columns;
}

class FunctionTable {
	/** @param {Element} section @param {Profile} profile @param {(box: number) => void} onChoice */
	constructor(section, profile, onChoice) {
		this.head = /** @type {Element} */ (section.querySelector('thead'));
		this.body = /** @type {Element} */ (section.querySelector('tbody'));
		this.allBoxes = profile.boxes;
		this.onChoice = onChoice;
		this.order = 0;
		this.descending = true;
		this.chosen = -1;
		/** @type {Column[]} */ this.columns = [];
		/** @type {Box[]} */ this.boxes = [];
	}

	/** @param {number} column @returns {void} */
	sortBy(column) {
		this.descending = column === this.order ? !this.descending : this.columns[column].className === 'number';
		this.order = column;
		this.fill();
	}

	/** @param {Box[]} boxes @param {number} total @param {Comparison | null} comparison @returns {void} */
	show(boxes, total, comparison) {
		this.boxes = boxes;
		this.columns = chooseColumns(this.allBoxes, total, comparison);
		if (!this.head.firstChild) {
			const row = add(this.head, 'tr');
			this.columns.forEach(({ title, className }, i) => {
				add(add(row, 'th', '', className), 'button', title).onclick = () => this.sortBy(i);
			});
		}
		this.fill();
	}

	/** @returns {void} */
	fill() {
		const { boxes } = this;
		const { key } = this.columns[this.order];
		const sign = this.descending ? -1 : 1;
		boxes.sort((a, b) => sign * (+(key(a) > key(b)) - +(key(a) < key(b))) || b.total - a.total);
		this.head.querySelectorAll('th').forEach((heading, i) => heading.setAttribute('aria-sort',
			i !== this.order ? 'none' : this.descending ? 'descending' : 'ascending'));
		this.body.textContent = '';
		for (const box of boxes.slice(0, TABLE_ROWS)) {
			const row = add(this.body, 'tr');
			for (const column of this.columns) add(row, 'td', column.text(box), column.className);
			row.tabIndex = 0;
			row.title = box.label;
			row.onclick = () => this.onChoice(box.id);
			row.onkeydown = (event) => {
				if (event.key === 'Enter') this.onChoice(box.id);
			};
		}
		if (boxes.length > TABLE_ROWS)
			add(add(this.body, 'tr'), 'td', `${boxes.length - TABLE_ROWS} more; search to find them`, 'remark')
				.setAttribute('colspan', String(this.columns.length));
		this.choose(this.chosen);
	}

	/** @param {number} box -1 for none @returns {void} */
	choose(box) {
		this.chosen = box;
		Array.from(this.body.children).forEach((row, i) => row.classList.toggle('chosen', this.boxes[i].id === box));
	}
}

/** @param {Element} section @param {Version} version @returns {HTMLElement | null} its hottest row */
function addVersion(section, version) {
	const most = version.rows.reduce((top, [offset, self]) => (offset < 0 ? top : Math.max(top, self)), 0);
	let hottest = null;
	add(section, 'p', version.title, 'title');
	const table = add(section, 'table');
	const headings = add(table, 'tr');
	for (const title of ['Self', 'Calls']) add(headings, 'td', title, 'number offset');
	for (const [offset, self, inCalls, text, remark] of version.rows) {
		const row = add(table, 'tr', '', offset < 0 ? 'source' : '');
		for (const samples of [self, inCalls]) add(row, 'td', samples ? share(samples, version.samples) : '', 'number');
		add(row, 'td', offset < 0 ? remark : (version.address + offset).toString(16), offset < 0 ? '' : 'offset');
		const code = add(row, 'td', text);
		if (offset < 0) continue;
		if (remark) add(code, 'span', ` ; ${remark}`, 'remark');
		if (self) row.style.background = `rgba(var(--heat), ${0.08 + 0.4 * self / most})`;
		if (self && self === most) hottest = row;
	}
	return hottest;
}

/** @param {HTMLElement} section @param {Profile} profile @param {Box | null} box @returns {void} */
function showAnnotation(section, profile, box) {
	section.hidden = !box || box.kind !== 'jit' || profile.versions.length === 0;
	section.textContent = '';
	if (section.hidden || !box) return;
	const versions = profile.versions.filter((version) => version.function === box.function);
	add(section, 'h2', box.label);
	if (box.tiers.includes('inlined'))
		add(section, 'p', "Where it is inlined, its lines are in its caller's annotation.", 'title');
	else if (versions.length === 0)
		add(section, 'p', 'Only the hottest functions are annotated. Record with --symbol to add others.', 'title');
	const [hottest] = versions.map((version) => addVersion(section, version));
	section.scrollTop = 0;
	if (hottest)
		section.scrollTop = hottest.getBoundingClientRect().top - section.getBoundingClientRect().top -
			section.clientHeight / 2;
}
