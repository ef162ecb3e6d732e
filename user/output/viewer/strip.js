// The strip of samples over time, in all and by thread. Dragging over it selects a part.
/* global add */
/* exported Strip */
'use strict';

const WHOLE = { from: 0, to: 0, lane: -1 };
const COLUMN = 3;
/** A shorter drag is a click. */
const SHORTEST_DRAG = 3;

/**
 * @typedef {object} Period A part of the recording.
 * @property {number} from in steps
 * @property {number} to 0 for the whole of it
 * @property {number} lane -1 for all
 */

class Strip {
	/**
	 * @param {HTMLElement} section @param {Activity} activity @param {boolean[]} waits by stack
	 * @param {(period: Period) => void} onChange
	 */
	constructor(section, activity, waits, onChange) {
		this.activity = activity;
		this.waits = waits;
		this.onChange = onChange;
		this.dark = false;
		/** @type {Period} */ this.period = WHOLE;
		/** @type {{lane: number, canvas: HTMLCanvasElement, mark: HTMLElement, name: HTMLElement}[]} */
		this.rows = [];
		this.addRow(/** @type {Element} */ (section.querySelector('#overall')), -1, 'all');
		const lanes = /** @type {Element} */ (section.querySelector('#lanes'));
		if (activity.lanes.length > 1) activity.lanes.forEach(({ name }, lane) => this.addRow(lanes, lane, name));
		section.hidden = false;
	}

	/** @param {Element} parent @param {number} lane @param {string} title @returns {void} */
	addRow(parent, lane, title) {
		const row = add(parent, 'div', '', 'lane');
		const name = add(row, 'button', title);
		const track = add(row, 'div', '', 'track');
		const canvas = /** @type {HTMLCanvasElement} */ (add(track, 'canvas'));
		const { steps } = this.activity;
		/** @type {(event: PointerEvent) => number} */
		const stepAt = ({ clientX }) => {
			const { left, width } = track.getBoundingClientRect();
			return Math.round(steps * Math.min(1, Math.max(0, (clientX - left) / width)));
		};
		this.rows.push({ lane, canvas, name, mark: add(track, 'div', '', 'mark') });
		name.title = title;
		name.onclick = () => {
			const { from, to } = this.period;
			const isWhole = lane < 0 && (to || steps) - from === steps;
			this.onChange(isWhole ? WHOLE : { from, to: to || steps, lane });
		};
		track.onpointerdown = (down) => {
			/** @type {(event: PointerEvent) => Period} */
			const periodTo = (event) => {
				const ends = [stepAt(down), stepAt(event)].sort((a, b) => a - b);
				const isDrag = Math.abs(event.clientX - down.clientX) >= SHORTEST_DRAG && ends[0] < ends[1];
				return isDrag ? { from: ends[0], to: ends[1], lane } : WHOLE;
			};
			track.setPointerCapture(down.pointerId);
			track.onpointermove = (event) => this.mark(periodTo(event));
			track.onpointerup = track.onpointercancel = (event) => {
				track.onpointermove = track.onpointerup = track.onpointercancel = null;
				this.mark(this.period);
				if (event.type === 'pointerup') this.onChange(periodTo(event));
			};
		};
	}

	/** @param {Period} period @returns {void} */
	mark({ from, to, lane: chosen }) {
		const { steps } = this.activity;
		for (const { lane, mark, name } of this.rows) {
			name.classList.toggle('chosen', to > 0 && chosen === lane);
			mark.hidden = !to || (chosen >= 0 && chosen !== lane);
			mark.style.left = `${100 * from / steps}%`;
			mark.style.width = `${100 * (to - from) / steps}%`;
		}
	}

	/** @param {Period} period @returns {void} */
	select(period) {
		this.mark(this.period = period);
	}

	/** @returns {number[]} each stack's samples in the selection */
	samples() {
		const { lanes } = this.activity;
		const { from, to, lane } = this.period;
		const exact = new Float64Array(this.waits.length);
		for (const { spans } of lane < 0 ? lanes : [lanes[lane]])
			for (const { stack, first, end, samples } of spans)
				exact[stack] += samples * Math.max(0, Math.min(to, end) - Math.max(from, first)) / (end - first);
		// Rounding each alone would lose all the stacks that have under half a sample here.
		let owed = 0;
		return Array.from(exact, (samples) => {
			const whole = samples && Math.round(samples + owed);
			owed += samples - whole;
			return Math.max(whole, 0);
		});
	}

	/** @returns {void} */
	resize() {
		this.draw();
	}

	/** @returns {string} */
	describe() {
		const { start, step, steps, lanes } = this.activity;
		const { from, to, lane } = this.period;
		const isLong = steps * step > 600000;
		/** @type {(at: number) => string} */
		const time = (at) => (isLong ? new Date(start + at * step).toISOString().slice(0, 19).replace('T', ' ')
			: (at * step / 1000).toFixed(2));
		const what = `${time(from)} to ${time(to || steps)} ${isLong ? 'UTC' : 's'}${lane < 0 ? '' : ` in ${lanes[lane].name}`}`;
		return to ? what : `${what}; drag to select`;
	}

	/** @param {number} lane @param {number} count @returns {Float64Array[]} running, then waiting */
	columns(lane, count) {
		const { lanes, steps } = this.activity;
		const sums = [new Float64Array(count + 1), new Float64Array(count + 1)];
		for (const { spans } of lane < 0 ? lanes : [lanes[lane]]) {
			for (const { stack, first, end, samples } of spans) {
				const [left, right] = [first * count / steps, end * count / steps];
				for (let column = Math.floor(left); column < right; column++)
					sums[+this.waits[stack]][column] +=
						samples * (Math.min(right, column + 1) - Math.max(left, column)) / (right - left);
			}
		}
		return sums;
	}

	/** @returns {void} */
	draw() {
		const colours = this.dark ? ['#5fb878', '#5b4a85'] : ['#2f8f4e', '#cdbcf0'];
		const count = Math.ceil(this.rows[0].canvas.clientWidth / COLUMN);
		const sums = this.rows.map(({ lane }) => this.columns(lane, count));
		const peaks = sums.map(([running, waiting]) => running.reduce((top, n, i) => Math.max(top, n + waiting[i]), 0));
		// Threads share one scale, so that a quiet one looks quiet. The last row may be many.
		const threadPeak = Math.max(...peaks.slice(1, Math.max(2, peaks.length - 1)));
		this.rows.forEach(({ canvas }, row) => {
			const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
			const height = canvas.height = canvas.clientHeight * devicePixelRatio;
			const scale = height / Math.max(peaks[row], row ? threadPeak : 0);
			canvas.width = count;
			for (let column = 0; column < count; column++) {
				let top = height;
				sums[row].forEach((samples, kind) => {
					const tall = samples[column] && Math.max(samples[column] * scale, 1);
					pen.fillStyle = colours[kind];
					if (tall) pen.fillRect(column, top -= tall, 1, tall);
				});
			}
		});
		this.mark(this.period);
	}
}
