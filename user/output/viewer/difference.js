// Comparing a number of samples with the base's, by the rules of view/difference.c.
/* exported Comparison */
'use strict';

const STANDARD_ERRORS = 4;
const LEAST_CHANGE = 0.05;

class Comparison {
	/** @param {Scale} scale @param {Stacks} stacks those that are shown, which shares are of */
	constructor(scale, { total, baseTotal }) {
		this.scale = scale.unit !== '%' ? scale
			: { now: 100 / Math.max(total, 1), base: 100 / Math.max(baseTotal, 1), unit: '%' };
	}

	/** @param {number} samples @returns {string} */
	now(samples) {
		return (samples * this.scale.now).toFixed(2) + this.scale.unit;
	}

	/** @param {number} samples @returns {string} */
	base(samples) {
		return (samples * this.scale.base).toFixed(2) + this.scale.unit;
	}

	/** @param {number} samples @param {number} base @returns {number} 0 within sampling noise */
	change(samples, base) {
		const before = base * this.scale.base;
		const change = samples * this.scale.now - before;
		const error = Math.sqrt((samples + base) * this.scale.now * this.scale.base);
		return Math.abs(change) > Math.max(STANDARD_ERRORS * error, LEAST_CHANGE * before) ? change : 0;
	}

	/** @param {number} samples @param {number} base @returns {number} from -1 to 1 */
	growth(samples, base) {
		const change = this.change(samples, base);
		return change && change / Math.max(samples * this.scale.now, base * this.scale.base);
	}

	/** @param {number} samples @param {number} base @returns {string} */
	describe(samples, base) {
		const change = this.change(samples, base);
		if (!change || !base) return change ? 'new' : '~';
		return `${change > 0 ? '+' : ''}${(100 * change / (base * this.scale.base)).toFixed(0)}%`;
	}
}
