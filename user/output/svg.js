// Zoom and search for the flame graph that svg.c draws. Names are only ever handled as text.
(function () {
	'use strict';

	/**
	 * @typedef {object} Box
	 * @property {Element} element
	 * @property {string} tooltip
	 * @property {string} name
	 * @property {number} start samples to its left
	 * @property {number} samples
	 * @property {number} depth
	 */

	/** @param {string} id @returns {Element} */
	function part(id) {
		return /** @type {Element} */ (document.getElementById(id));
	}

	/** @param {Element} element @param {string} attribute @returns {number[]} */
	function numbers(element, attribute) {
		return (element.getAttribute(attribute) || '').split(' ').map(Number);
	}

	/** @param {Element} element @returns {Box} */
	function readBox(element) {
		const [start, samples, depth] = numbers(element, 'data-box');
		const tooltip = element.children[0].textContent || '';
		const name = tooltip.slice(0, tooltip.lastIndexOf(' ('));
		return { element, tooltip, name, start, samples, depth };
	}

	const [margin, span, characterWidth] = numbers(part('boxes'), 'data-layout');
	// In drawing order: a box comes before those above it, and before those to its right.
	const boxes = Array.from(document.querySelectorAll('[data-box]'), readBox);
	let query = '';

	/** @param {string} name @param {number} width @returns {string} */
	function fit(name, width) {
		const room = Math.floor((width - 6) / characterWidth);
		if (room < 1) return '';
		const characters = Array.from(name);
		if (characters.length <= room) return name;
		return room < 3 ? '' : characters.slice(0, room - 1).join('') + '…';
	}

	/** @param {Box} focus @returns {void} */
	function zoom(focus) {
		const end = focus.start + focus.samples;
		const scale = span / focus.samples;
		for (const box of boxes) {
			const left = Math.max(box.start, focus.start);
			const width = (Math.min(box.start + box.samples, end) - left) * scale;
			box.element.classList.toggle('hidden', width <= 0);
			box.element.classList.toggle('ancestor', box.depth < focus.depth);
			if (width <= 0) continue;
			const x = margin + (left - focus.start) * scale;
			const [, rect, label] = Array.from(box.element.children);
			rect.setAttribute('x', String(x));
			rect.setAttribute('width', String(width));
			label.setAttribute('x', String(x + 3));
			label.textContent = fit(box.name, width);
		}
		part('reset').classList.toggle('hidden', focus === boxes[0]);
	}

	/** @param {string} text @returns {(name: string) => boolean} */
	function matcher(text) {
		try {
			const pattern = new RegExp(text);
			return (name) => pattern.test(name) || name.includes(text);
		} catch (error) {
			// Function names are full of brackets and stars.
			return (name) => name.includes(text);
		}
	}

	/** @param {string} text @returns {void} */
	function search(text) {
		const matches = matcher(text);
		let matched = 0;
		let coveredTo = 0;
		query = text;
		for (const box of boxes) {
			const hit = text !== '' && box.depth > 0 && matches(box.name);
			box.element.classList.toggle('match', hit);
			if (hit && box.start >= coveredTo) {
				matched += box.samples;
				coveredTo = box.start + box.samples;
			}
		}
		const share = (100 * matched / boxes[0].samples).toFixed(2);
		part('matched').textContent = text ? `${fit(text, 400)} matches ${share}%` : '';
	}

	/** @returns {void} */
	function askAndSearch() {
		const text = window.prompt('Search for (regular expression):', query);
		if (text !== null) search(text);
	}

	/** @returns {void} */
	function keepControlsInView() {
		const { top, bottom } = document.documentElement.getBoundingClientRect();
		part('header').setAttribute('transform', `translate(0 ${Math.max(0, -top)})`);
		part('footer').setAttribute('transform', `translate(0 ${Math.min(0, window.innerHeight - bottom)})`);
	}

	if (boxes.length === 0) return;
	for (const box of boxes) {
		box.element.addEventListener('click', () => zoom(box));
		box.element.addEventListener('mouseover', () => {
			const figures = box.tooltip.slice(box.name.length);
			const room = span - figures.length * characterWidth;
			part('details').textContent = fit(box.name, room) + figures;
		});
	}
	part('reset').addEventListener('click', () => zoom(boxes[0]));
	part('search').addEventListener('click', askAndSearch);
	window.addEventListener('keydown', (event) => {
		if (event.key === '/' || (event.key === 'f' && (event.ctrlKey || event.metaKey))) {
			event.preventDefault();
			askAndSearch();
		} else if (event.key === 'Escape') {
			search('');
			zoom(boxes[0]);
		}
	});
	window.addEventListener('scroll', keepControlsInView);
	window.addEventListener('resize', keepControlsInView);
	// A deep graph is taller than the window, and is read from the bottom.
	window.addEventListener('load', () => window.scrollTo(0, 1e9));
})();
