// The function table and the annotation. Names only ever become text nodes.
/* exported FunctionTable, add, share, showAnnotation */
'use strict';

const TABLE_ROWS = 300;

/** @param {number} part @param {number} whole @returns {string} */
function share(part, whole) {
	return `${(100 * part / whole).toFixed(2)}%`;
}

/** @param {Element} parent @param {string} tag @param {string} [text] @param {string} [className]
 * @returns {HTMLElement} */
function add(parent, tag, text = '', className = '') {
	return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className
 * @property {(box: Box) => number | string} key
 * @property {(box: Box) => string} text
 */

/** @param {Profile} profile @returns {Column[]} the first is the one to sort by at first */
function chooseColumns({ stacks, boxes }) {
	/** @type {(title: string, key: (box: Box) => number, text: (n: number) => string) => Column} */
	const number = (title, key, text) => ({ title, className: 'number', key, text: (box) => text(key(box)) });
	/** @type {(title: string, key: (box: Box) => string, className?: string) => Column} */
	const words = (title, key, className = '') => ({ title, className, key, text: key });
	const columns = [
		number('Self', (box) => box.self, (n) => share(n, stacks.total)),
		number('Total', (box) => box.total, (n) => share(n, stacks.total)),
		words('Function', (box) => box.label, 'name'),
		words('Kind', (box) => box.kind),
	];
	if (stacks.baseTotal)
		columns.unshift(number('Change', (box) => stacks.change(box.self, box.baseSelf),
			(n) => `${n > 0 ? '+' : ''}${n.toFixed(2)}%`));
	if (boxes.some((box) => box.tiers || box.compilations))
		columns.push(number('Compiled', (box) => box.compilations, (n) => (n ? `${n}×` : '')),
			words('Tiers', (box) => box.tiers));
	return columns;
}

class FunctionTable {
	/** @param {Element} section @param {Profile} profile @param {(box: Box) => void} onChoice */
	constructor(section, profile, onChoice) {
		this.body = /** @type {Element} */ (section.querySelector('tbody'));
		this.columns = chooseColumns(profile);
		this.onChoice = onChoice;
		this.order = this.columns[0];
		this.descending = true;
		/** @type {Box[]} */ this.boxes = [];
		/** @type {Box | null} */ this.chosen = null;
		const row = add(/** @type {Element} */ (section.querySelector('thead')), 'tr');
		this.headings = this.columns.map((column) => {
			const heading = add(row, 'th', '', column.className);
			add(heading, 'button', column.title).onclick = () => this.sortBy(column);
			return heading;
		});
	}

	/** @param {Column} column @returns {void} */
	sortBy(column) {
		this.descending = column === this.order ? !this.descending : column.className === 'number';
		this.order = column;
		this.show(this.boxes);
	}

	/** @param {Box[]} boxes @returns {void} */
	show(boxes) {
		const { key } = this.order;
		const sign = this.descending ? -1 : 1;
		this.boxes = boxes.sort((a, b) => sign * (+(key(a) > key(b)) - +(key(a) < key(b))) || b.total - a.total);
		this.columns.forEach((column, i) => this.headings[i].setAttribute('aria-sort',
			column !== this.order ? 'none' : this.descending ? 'descending' : 'ascending'));
		this.body.textContent = '';
		for (const box of boxes.slice(0, TABLE_ROWS)) {
			const row = add(this.body, 'tr');
			for (const column of this.columns) add(row, 'td', column.text(box), column.className);
			row.tabIndex = 0;
			row.title = box.label;
			row.onclick = () => this.onChoice(box);
			row.onkeydown = (event) => {
				if (event.key === 'Enter') this.onChoice(box);
			};
		}
		if (boxes.length > TABLE_ROWS)
			add(add(this.body, 'tr'), 'td', `${boxes.length - TABLE_ROWS} more; search to find them`, 'remark')
				.setAttribute('colspan', String(this.columns.length));
		this.choose(this.chosen);
	}

	/** @param {Box | null} box @returns {void} */
	choose(box) {
		this.chosen = box;
		Array.from(this.body.children).forEach((row, i) => row.classList.toggle('chosen', this.boxes[i] === box));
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
	if (versions.length === 0)
		add(section, 'p', 'Only the hottest functions are annotated. Record with --symbol to add others.', 'title');
	const [hottest] = versions.map((version) => addVersion(section, version));
	section.scrollTop = 0;
	if (hottest)
		section.scrollTop = hottest.getBoundingClientRect().top - section.getBoundingClientRect().top -
			section.clientHeight / 2;
}
