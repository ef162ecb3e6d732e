// What the user is looking at. It lives in the URL, so that reload, Back and a sent link work.
/* exported readState, writeState */
'use strict';

const PLAIN_STATE = {
	search: '',
	focus: '',
	ignore: '',
	invert: 0,
	hide: 0,
	/** The selected time, in the activity's steps, and lane. `to` is 0 if there is none. */
	from: 0,
	to: 0,
	lane: -1,
	/** The place that is zoomed to. */
	stack: 0,
	depth: 0,
	/** The box of the selected function. */
	chosen: -1,
};

/** @typedef {typeof PLAIN_STATE} State */

/** @param {Profile} profile @returns {State} with nothing that the profile lacks */
function readState({ boxes, stacks, activity }) {
	const given = new URLSearchParams(location.hash.slice(1));
	/** @type {(key: string, limit: number, plain?: number) => number} */
	const below = (key, limit, plain = 0) => {
		const text = given.get(key) || '';
		return /^\d+$/.test(text) && Number(text) < limit ? Number(text) : plain;
	};
	const to = below('to', activity ? activity.steps + 1 : 0);
	return {
		search: given.get('search') || '',
		focus: given.get('focus') || '',
		ignore: given.get('ignore') || '',
		invert: below('invert', 2),
		hide: below('hide', 2),
		from: below('from', to),
		to,
		lane: below('lane', activity && to ? activity.lanes.length : 0, -1),
		stack: below('stack', stacks.samples.length),
		depth: below('depth', stacks.frames.length + 1),
		chosen: below('chosen', boxes.length, -1),
	};
}

/** @param {State} state @param {boolean} isStep whether Back should undo it alone @returns {void} */
function writeState(state, isStep) {
	const keys = /** @type {(keyof State)[]} */ (Object.keys(state));
	const changed = keys.filter((key) => state[key] !== PLAIN_STATE[key]);
	const hash = `#${new URLSearchParams(changed.map((key) => [key, String(state[key])]))}`;
	if (hash !== (location.hash || '#')) history[isStep ? 'pushState' : 'replaceState'](null, '', hash);
}
