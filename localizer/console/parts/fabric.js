// The whole fabric: switch by switch if it is small, and otherwise as a tile for each pod.

import {href} from '../core/address.js';
import {h} from '../core/dom.js';
import {capital, count, number} from '../core/format.js';
import {STATES, badge, mark, squares, tallyText, tallyTotal, tallyWorst} from './marks.js';

const BOX_HEIGHT = 28, TIER_HEIGHT = 92, LETTER_WIDTH = 7.3, NAME_LETTERS = 14, WIDTH_MIN = 760;

/** @param {string} things @param {Tally} tally */
function tallyLine(things, tally) {
  const wrong = STATES.filter(state => state !== 'healthy' && tally[state]);
  return tallyTotal(tally) > 0 && h('span.line', null, h('span.quiet', null, things),
    wrong.length ? wrong.map(state => badge(state, `${number(tally[state])} ${state}`))
      : h('span', null, `${number(tally.healthy)} healthy`));
}

/** @param {Group[]} groups */
export function groupTiles(groups) {
  return h('div.tiles', null, groups.map(group =>
    h('a.tile', {key: group.id, class: group.state, href: href('group', {id: group.id})},
      h('strong', null, mark(group.state), capital(group.name)),
      h('span.name.quiet', null, group.first === group.last ? group.first : `${group.first} – ${group.last}`),
      tallyLine('Links', group.links), tallyLine('NICs', group.nics))));
}

/** @param {Wiring['switches']} switches */
function placeSwitches(switches) {
  const tiers = [...new Set(switches.map(one => one.tier))].sort((a, b) => b - a);
  const rows = tiers.map(tier => switches.filter(one => one.tier === tier).sort((a, b) => a.group - b.group));
  const letters = Math.min(NAME_LETTERS, Math.max(...switches.map(one => one.name.length)));
  const box = 24 + LETTER_WIDTH * letters;
  const width = Math.max(WIDTH_MIN, (box + 14) * Math.max(...rows.map(row => row.length)));
  const places = switches.map(one => {
    const level = tiers.indexOf(one.tier), row = rows[level];
    return {x: width * (row.indexOf(one) + 0.5) / row.length, y: 18 + level * TIER_HEIGHT};
  });
  return {places, box, width, height: (tiers.length - 1) * TIER_HEIGHT + 66};
}

/** @param {Wiring} wiring @param {Wiring['bundles'][0]} bundle @param {{x: number, y: number}[]} places */
function drawBundle({switches}, {a, b, cables, state, port}, places) {
  const [upper, lower] = [places[a], places[b]].sort((p, q) => p.y - q.y);
  const [top, bottom] = [upper.y + BOX_HEIGHT / 2, lower.y - BOX_HEIGHT / 2];
  const d = upper.y === lower.y ? `M${upper.x} ${top}Q${(upper.x + lower.x) / 2} ${top + 40} ${lower.x} ${top}`
    : `M${upper.x} ${top}L${lower.x} ${bottom}`;
  const text = `${switches[a].name} – ${switches[b].name}, ${count(cables, 'cable')}: ${state}`;
  // Off the middle, where cables cross.
  const x = 0.35 * upper.x + 0.65 * lower.x, y = upper.y === lower.y ? top + 18 : 0.35 * top + 0.65 * bottom;
  const wrong = state === 'faulty' || state === 'suspect';
  return h('a.bundle', {key: `${a} ${b}`, class: state, href: href('link', {port}), tabindex: wrong ? 0 : -1},
    h('title', null, text), h('path.reach', {d}), h('path.wire', {d}),
    wrong && squares(state, [[x - 8, y - 8]], 16));
}

/**
 * It has no mark, which would accuse the switch of what is one link's fault.
 * @param {Wiring['switches'][0]} one @param {{x: number, y: number}} place @param {number} box
 */
function drawSwitch({name, state, nics}, {x, y}, box) {
  const left = x - box / 2, worst = tallyWorst(nics);
  return h('a.switch', {key: name, href: href('device', {name})},
    h('title', null, `${name}: worst link ${state}${worst ? `; NICs: ${tallyText(nics)}` : ''}`),
    h('rect', {x: left, y: y - BOX_HEIGHT / 2, width: box, height: BOX_HEIGHT, rx: 5}),
    h('text', {x, y: y + 4}, name.length > NAME_LETTERS ? `…${name.slice(1 - NAME_LETTERS)}` : name),
    worst && h('text.below', {x, y: y + 31, class: worst},
      worst === 'healthy' ? count(nics.healthy, 'NIC') : `${count(nics[worst], 'NIC')} ${worst}`));
}

/** @param {Wiring} wiring */
export function wiringDiagram(wiring) {
  if (!wiring.switches.length) return null;
  const {places, box, width, height} = placeSwitches(wiring.switches);
  const worstLast = [...wiring.bundles].sort((p, q) => STATES.indexOf(q.state) - STATES.indexOf(p.state));
  return h('div.scroller', null,
    h('svg.wiring', {viewBox: `0 0 ${width} ${height}`, width, role: 'group', 'aria-label': 'The switches',
      class: width > WIDTH_MIN && 'wide'},
    worstLast.map(bundle => drawBundle(wiring, bundle, places)),
    wiring.switches.map((one, i) => drawSwitch(one, places[i], box))));
}
