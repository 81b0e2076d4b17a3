// How each state is drawn. The shapes differ, so none depends on its colour.

import {h} from '../core/dom.js';
import {number} from '../core/format.js';

/**
 * The worst first.
 * @type {State[]}
 */
export const STATES = ['faulty', 'suspect', 'unknown', 'healthy'];

/**
 * By the API's letter; "." is no state.
 * @type {Record<string, State | undefined>}
 */
export const STATE_OF = {f: 'faulty', s: 'suspect', u: 'unknown', h: 'healthy'};

/** @type {Record<State, (x: number, y: number, size: number) => string>} */
const SIGNS = {
  healthy: () => '',
  unknown: (x, y, size) => `M${x} ${y + size}l${size} ${-size}`,
  suspect: (x, y, size) => `M${x + size / 2} ${y + size / 5}l${0.32 * size} ${0.58 * size}h${-0.64 * size}z`,
  faulty: (x, y, size) => `M${x + size / 4} ${y + size / 4}l${size / 2} ${size / 2}m0 ${-size / 2}` +
    `l${-size / 2} ${size / 2}`,
};

/**
 * Any number of squares of one state, as two paths.
 * @param {State} state @param {[number, number][]} corners @param {number} size
 */
export function squares(state, corners, size) {
  return h('g.squares', {key: state, class: state},
    h('path.square', {d: corners.map(([x, y]) => `M${x} ${y}h${size}v${size}h${-size}z`).join('')}),
    h('path.sign', {d: corners.map(([x, y]) => SIGNS[state](x, y, size)).join('')}));
}

/** @param {State} state */
export function mark(state) {
  return h('svg.mark', {viewBox: '0 0 14 14', 'aria-hidden': 'true'}, squares(state, [[1, 1]], 12));
}

/** @param {State} state @param {Child} [text] */
export function badge(state, text = state) {
  return h('span.badge', {class: state}, mark(state), text);
}

export function legend() {
  return h('p.legend', null, badge('healthy'), badge('unknown', 'unknown: no probe passed lately'),
    badge('suspect'), badge('faulty'));
}

/** @param {Tally} tally */
export function tallyTotal(tally) {
  return STATES.reduce((sum, state) => sum + tally[state], 0);
}

/** @param {Tally} tally */
export function tallyWorst(tally) {
  return STATES.find(state => tally[state] > 0);
}

/** @param {Tally} tally */
export function tallyText(tally) {
  return STATES.filter(state => tally[state]).map(state => `${number(tally[state])} ${state}`).join(', ');
}
