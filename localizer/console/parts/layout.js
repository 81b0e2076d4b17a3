// The cards, tables and controls that views are made of.

import {hereWith} from '../core/address.js';
import {Refusal} from '../core/api.js';
import {h} from '../core/dom.js';
import {number} from '../core/format.js';

/** @param {Child} title @param {Child} aside @param {...Child} body */
export function card(title, aside, ...body) {
  return h('section.card', null, h('div.heading', null, h('h2', null, title), aside), body);
}

/** @param {Child} title @param {Child} [below] @param {Child} [aside] */
export function pageHeading(title, below, aside) {
  return h('div.heading', null, h('div', null, h('h1', null, title), below && h('p.quiet', null, below)), aside);
}

/** @param {Child} text */
export function empty(text) {
  return h('p.empty', null, text);
}

/**
 * Draws an answer, or says why the localizer gave none.
 * @template T @param {T | Refusal} answer @param {(answer: T) => Child} draw
 */
export function unlessRefused(answer, draw) {
  return answer instanceof Refusal ? empty(`Not available: ${answer.message}`) : draw(answer);
}

/**
 * Leaves out the facts without a value.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  return h('dl.facts', null, pairs.map(([name, value]) =>
    (Boolean(value) || value === 0) && [h('dt', null, name), h('dd', null, value)]));
}

/** @param {Child[]} members @param {string} [between] */
export function joined(members, between = ', ') {
  return members.map((member, i) => [i > 0 && between, member]);
}

/** @param {string[]} lines */
export function sentences(lines) {
  return h('ul.sentences', null, lines.map(line => h('li', null, line)));
}

/**
 * A heading that starts with ">" is of a column of figures.
 * @template Row
 * @param {string[]} headings @param {Row[]} rows
 * @param {(row: Row) => string | number} keyOf @param {(row: Row) => Child[]} cellsOf
 */
export function table(headings, rows, keyOf, cellsOf) {
  const classes = headings.map(heading => heading.startsWith('>') && 'figure');
  return h('div.scroller', null, h('table', null,
    h('thead', null, h('tr', null, headings.map((heading, i) =>
      h('th', {scope: 'col', class: classes[i]}, heading.replace(/^>/, ''))))),
    h('tbody', null, rows.map(row => h('tr', {key: keyOf(row)},
      cellsOf(row).map((cell, i) => h('td', {class: classes[i]}, cell)))))));
}

/**
 * @param {URLSearchParams} params @param {number} size @param {number} total
 * @param {string} things @param {string} [parameter]
 */
export function pager(params, size, total, things, parameter = 'offset') {
  const offset = Number(params.get(parameter)) || 0;
  /**
   * It stays a link at either end, to keep the focus.
   * @param {string} text @param {number} to
   */
  const step = (text, to) => {
    const spent = to === offset || to >= total;
    return h('a.button', {href: hereWith({[parameter]: (spent ? offset : to) || null}),
      'aria-disabled': spent && 'true', 'aria-label': `${text} ${things}`}, text);
  };
  return (total > size || offset > 0) && h('p.pager', null,
    `${number(Math.min(offset + 1, total))}–${number(Math.min(offset + size, total))} of ${number(total)} ${things}`,
    step('Previous', Math.max(offset - size, 0)), step('Next', offset + size));
}

/**
 * Links that set one parameter and return to the first page. The first choice is the default.
 * @param {URLSearchParams} params @param {string} parameter @param {[string, string][]} choices
 */
export function toggle(params, parameter, choices) {
  const current = params.get(parameter) || choices[0][0];
  return h('span.toggle', null, choices.map(([value, text], i) => h('a', {
    href: hereWith({[parameter]: i ? value : null, offset: null, row: null, column: null}),
    'aria-current': value === current && 'true'}, text)));
}

/** @param {URLSearchParams} params */
export function orderToggle(params) {
  return toggle(params, 'sort', [['worst', 'Worst first'], ['topology', 'In order']]);
}

/** @param {string} label @param {Props} props */
export function textField(label, props) {
  return h('label', null, label, h('input', {autocomplete: 'off', ...props}));
}

/** @param {string} label @param {Props} props @param {[string, string][]} choices */
export function choiceField(label, props, choices) {
  return h('label', null, label,
    h('select', props, choices.map(([value, text]) => h('option', {value}, text))));
}
