// A table of states, drawn as a few paths however many cells it has. The pointer or the arrow keys
// move a cursor over it, and a click or Enter opens the cell.

import {go} from '../core/address.js';
import {byId, h} from '../core/dom.js';
import {STATES, STATE_OF, squares} from './marks.js';

const WIDTH = 1120, PITCH_MAX = 34, GAP = 8;
const LETTER_WIDTH = 6.7, LABEL_LETTERS = 22;

/**
 * @typedef {object} Grid
 * @property {string} label
 * @property {string[]} rows
 * @property {string[]} columns
 * @property {string[]} cells a letter for each column of each row
 * @property {[number, number]} [margins] how many rows and columns of sums stand apart at the start
 * @property {number} [span] the columns to leave room for, if more than it has
 * @property {(row: number, column: number) => {text: string, address: string}} describe
 */

/** @typedef {{currentTarget: Element}} Held */

/** @type {WeakMap<Element, [number, number]>} */
const cursors = new WeakMap();

/** @param {string} name */
function shorten(name) {
  return name.length > LABEL_LETTERS ? `…${name.slice(1 - LABEL_LETTERS)}` : name;
}

/** @param {Grid} spec */
function measure({rows, columns, margins = [0, 0], span = 0}) {
  /** @param {string[]} names */
  const room = names => LETTER_WIDTH * Math.max(4, ...names.map(name => shorten(name).length));
  const left = Math.ceil(room(rows)) + GAP, top = Math.ceil(0.87 * room(columns)) + 2 * GAP;
  const pitch = Math.min(PITCH_MAX, Math.floor((WIDTH - left) / Math.max(columns.length, span, 1)));
  /** @param {number} column */
  const x = column => left + column * pitch + (margins[1] && column >= margins[1] ? GAP : 0);
  /** @param {number} row */
  const y = row => top + row * pitch + (margins[0] && row >= margins[0] ? GAP : 0);
  return {x, y, pitch, size: pitch - 3, width: x(columns.length) + room(columns) / 2,
    height: y(rows.length) + 2};
}

/** @typedef {ReturnType<typeof measure>} Measures */

/** @param {Grid} spec @param {Measures} measures */
function drawLabels({rows, columns}, {x, y, size}) {
  return h('g.labels', {'aria-hidden': 'true'},
    rows.map((name, row) =>
      h('text', {x: x(0) - 6, y: y(row) + size / 2 + 4, 'text-anchor': 'end'}, shorten(name))),
    columns.map((name, column) =>
      h('text', {transform: `translate(${x(column) + size / 2 + 2} ${y(0) - 5}) rotate(-60)`}, shorten(name))));
}

/** @param {Grid} spec @param {Measures} measures */
function drawCells({cells}, {x, y, size}) {
  /** @type {Record<State, [number, number][]>} */
  const corners = {healthy: [], unknown: [], suspect: [], faulty: []};
  cells.forEach((letters, row) => [...letters].forEach((letter, column) => {
    const state = STATE_OF[letter];
    if (state) corners[state].push([x(column) + 0.5, y(row) + 0.5]);
  }));
  return STATES.map(state => squares(state, corners[state], size));
}

/**
 * One of the table proper, if that has a cell as bad as the sums.
 * @param {Grid} spec
 */
function worstCell({cells, margins = [0, 0]}) {
  for (const letter of 'fsuh') {
    for (const [top, left] of [margins, [0, 0]]) {
      const row = cells.findIndex((letters, i) => i >= top && letters.includes(letter, left));
      if (row >= 0) return [row, cells[row].indexOf(letter, left)];
    }
  }
  return [0, 0];
}

/** @param {Element} target @param {string} text */
function showTip(target, text) {
  const tip = byId('tip'), box = target.getBoundingClientRect();
  if (tip.textContent !== text) tip.textContent = text;
  tip.style.left = `${scrollX + Math.max(8, Math.min(box.left, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${scrollY + box.bottom + 8}px`;
}

function hideTip() {
  byId('tip').textContent = '';
}

addEventListener('hashchange', hideTip);

/** @param {Grid} spec */
export function grid(spec) {
  const measures = measure(spec), {x, y, pitch, size, width, height} = measures;
  const lastRow = spec.rows.length - 1, lastColumn = spec.columns.length - 1;

  /**
   * Moves the cursor, and returns its element.
   * @param {Element} holder @param {number[]} cell
   */
  function point(holder, [wantedRow, wantedColumn]) {
    const row = Math.max(0, Math.min(wantedRow, lastRow));
    const column = Math.max(0, Math.min(wantedColumn, lastColumn));
    const cursor = /** @type {Element} */ (holder.querySelector('.cursor'));
    cursors.set(holder, [row, column]);
    cursor.setAttribute('transform', `translate(${x(column) - 1} ${y(row) - 1})`);
    showTip(cursor, spec.describe(row, column).text);
    return cursor;
  }

  /**
   * The keyboard starts at the worst cell.
   * @param {Element} holder @returns {[number, number]}
   */
  function cursorOf(holder) {
    const [row, column] = cursors.get(holder) || worstCell(spec);
    return [Math.min(row, lastRow), Math.min(column, lastColumn)];
  }

  /** @param {Element} holder */
  function open(holder) {
    const {address} = spec.describe(...cursorOf(holder));
    if (address) go(address);
  }

  /** @param {MouseEvent & Held} event */
  function onmousemove({currentTarget: holder, clientX, clientY}) {
    const box = holder.getBoundingClientRect(), scale = width / box.width;
    point(holder, [spec.rows.findIndex((_, i) => i === lastRow || (clientY - box.top) * scale < y(i) + pitch),
      spec.columns.findIndex((_, i) => i === lastColumn || (clientX - box.left) * scale < x(i) + pitch)]);
  }

  /** @param {KeyboardEvent & Held} event */
  function onkeydown(event) {
    const holder = event.currentTarget, [row, column] = cursorOf(holder);
    const to = {ArrowUp: [row - 1, column], ArrowDown: [row + 1, column], ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1], Home: [row, 0], End: [row, lastColumn], PageUp: [row - 8, column],
      PageDown: [row + 8, column]}[event.key];
    if (event.key === 'Enter') open(holder);
    if (!to || event.altKey) return;
    event.preventDefault();
    point(holder, to).scrollIntoView({block: 'nearest'});
  }

  /** @param {MouseEvent & Held} event */
  function onclick(event) {
    onmousemove(event);
    open(event.currentTarget);
  }

  /** @param {Held} event */
  function onfocus({currentTarget: holder}) {
    point(holder, cursorOf(holder));
  }

  return h('div.grid', {tabindex: 0, role: 'application',
    'aria-label': `${spec.label}. The arrow keys move, and Enter opens.`,
    onfocus, onblur: hideTip, onkeydown, onmousemove, onmouseleave: hideTip, onclick,
  }, h('svg', {viewBox: `0 0 ${width} ${height}`, width}, drawLabels(spec, measures),
    drawCells(spec, measures), h('rect.cursor', {width: size + 3, height: size + 3, rx: 2})));
}
