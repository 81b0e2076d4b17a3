// A cable beside a healthy sibling: what probes see in each direction, and the counters at each end.

import {Refusal, get, getOrRefusal} from '../core/api.js';
import {h} from '../core/dom.js';
import {NOTHING, brief, duration, percent} from '../core/format.js';
import {card, empty} from './layout.js';
import {badge} from './marks.js';
import {faultLink, portLink} from './names.js';

/** @typedef {CableMap & {counters: PortCounters[]}} Comparison one entry for each of links() */

/**
 * The errors first.
 * @type {Record<string, string>}
 */
const COUNTERS = {
  crc_errors: 'CRC errors', symbol_errors: 'Symbol errors', fec_uncorrectable: 'FEC uncorrectable',
  fec_corrected: 'FEC corrected', in_errors: 'Errors in', out_errors: 'Errors out', in_discards: 'Discards in',
  out_discards: 'Discards out', queue_drops: 'Queue drops', link_transitions: 'Link transitions',
  ecn_marks: 'ECN marks', pfc_sent: 'Pauses sent', pfc_received: 'Pauses received', paused_us: 'Paused, µs',
  pfc_storms: 'Pause storms', pfc_storms_restored: 'Storms ended', out_packets: 'Packets out',
  in_packets: 'Packets in', out_bytes: 'Bytes out', in_bytes: 'Bytes in',
};

/** @type {Record<string, [string, (value: number) => string]>} */
const GAUGES = {
  queue_bytes: ['Queue, bytes', brief],
  queue_limit_bytes: ['Queue limit, bytes', brief],
  transit_ns: ['Transit time', ns => brief(ns / 1000, ' µs')],
  rx_power_nw: ['Light received', nw => nw ? `${(10 * Math.log10(nw / 1e6)).toFixed(1)} dBm` : 'none'],
  speed_bps: ['Speed', bps => brief(bps, 'b/s')],
};

/** @param {CableMap} map */
function links({cable, sibling}) {
  return [cable.out, cable.in, ...(sibling ? [sibling.out, sibling.in] : [])];
}

/** @param {string} port @returns {Promise<Comparison | Refusal>} */
export async function loadComparison(port) {
  /** @type {CableMap | Refusal} */
  const map = await getOrRefusal('map/cable', {port});
  if (map instanceof Refusal) return map;
  const answers = await Promise.all(links(map).map(link => get('counters', {port: link.from})));
  return {...map, counters: answers.map(answer => answer.counters[0])};
}

/** @param {Comparison} data @param {Child[]} headings @param {[string, Child[]][]} rows */
function sideBySide({sibling}, headings, rows) {
  return h('div.scroller', null, h('table.comparison', null,
    h('thead', null,
      h('tr', null, h('td'), h('th', {colspan: 2, scope: 'colgroup'}, 'This cable'),
        sibling && h('th', {colspan: 2, scope: 'colgroup'}, 'A healthy sibling')),
      h('tr', null, h('td'), headings.map(heading => h('th', {scope: 'col'}, heading)))),
    h('tbody', null, rows.map(([name, cells]) =>
      h('tr', {key: name}, h('th', {scope: 'row'}, name), cells.map(cell => h('td', null, cell)))))));
}

/** @param {Link} link */
export function linkState({state, fault, warning, exact}) {
  return h('span.meta', null, badge(state), fault !== null && faultLink(fault),
    warning && h('span.tag', null, warning), !exact && h('span.tag', null, 'or a parallel link'));
}

/** @param {Comparison} data */
export function probesCard(data) {
  const all = links(data);
  return card('Probes in each direction, now', null,
    sideBySide(data, all.map(link => [portLink(link.from), h('span.name.quiet.block', null, `→ ${link.to}`)]), [
      ['State', all.map(linkState)],
      ['Passing', all.map(link => brief(link.probes_per_s, '/s'))],
      ['Last passed', all.map(link => link.age_s === null ? 'never' : `${duration(link.age_s)} ago`)],
      ['Smallest loss it would show', all.map(link => percent(link.detectable_loss))]]),
    !data.sibling && h('p.quiet', null, 'No cable like this one is known to be healthy, so there is no sibling.'));
}

/** @param {PortCounters} port @param {string} name */
function counterCell({counters, rising}, name) {
  if (!counters[name]) return NOTHING;
  const rate = counters[name].per_s === null ? 'unknown' : brief(counters[name].per_s, '/s');
  return [rising.includes(name) ? badge('suspect', `${rate}, rising`) : rate,
    h('span.quiet', null, ` · ${brief(counters[name].total)} in all`)];
}

/** @param {PortCounters} port @param {string} name */
function gaugeCell({gauges}, name) {
  const value = gauges[name] ? gauges[name].value : null;
  return value === null ? NOTHING : GAUGES[name][1](value);
}

/** @param {Comparison} data */
export function countersCard(data) {
  const ports = data.counters;
  if (ports.every(port => port.age_s === null)) {
    return card('Counters at both ends', null,
      empty('Neither end has sent counters, so they are unknown. They come from sFlow or gNMI.'));
  }
  /** @type {[string, Child[]][]} */
  const rows = [['Port', ports.map(port => port.state)],
    ['Read', ports.map(port => port.age_s === null ? badge('unknown', 'never')
      : port.stale ? badge('unknown', `${duration(port.age_s)} ago`) : `${duration(port.age_s)} ago`)]];
  for (const [name, text] of Object.entries(COUNTERS))
    if (ports.some(port => port.counters[name])) rows.push([text, ports.map(port => counterCell(port, name))]);
  for (const [name, [text]] of Object.entries(GAUGES))
    if (ports.some(port => port.gauges[name])) rows.push([text, ports.map(port => gaugeCell(port, name))]);
  if (ports.some(port => port.drops.length)) {
    rows.push(['Drop notices', ports.map(port =>
      port.drops.map(drop => `${brief(drop.total)} for ${drop.text}`).join(', ') || NOTHING)]);
  }
  return card('Counters at both ends', null, sideBySide(data, ports.map(port => portLink(port.port)), rows));
}
