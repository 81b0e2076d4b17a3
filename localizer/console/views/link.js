// One cable: its two directions now, and its past.

import {href} from '../core/address.js';
import {Refusal, getOrRefusal} from '../core/api.js';
import {h} from '../core/dom.js';
import {NOTHING, duration, moment} from '../core/format.js';
import {now} from '../core/live.js';
import {countersCard, loadComparison, probesCard} from '../parts/comparison.js';
import {linkOutlook} from '../parts/congestion.js';
import {faultTable} from '../parts/faults.js';
import {card, empty, pageHeading, table, unlessRefused} from '../parts/layout.js';
import {STATES, badge} from '../parts/marks.js';
import {deviceLink, faultLink, trail} from '../parts/names.js';

const PAST_SHOWN = 12;

/** @param {URLSearchParams} params */
async function load(params) {
  const port = params.get('port') || '';
  const comparison = await loadComparison(port);
  if (comparison instanceof Refusal) throw comparison;
  /** @type {{spells: Spell[], faults: Fault[]} | Refusal} */
  const past = await getOrRefusal('links/history', {port, limit: PAST_SHOWN});
  /** @type {LinkOutlook | Refusal} */
  const outlook = await getOrRefusal('congestion/link', {port});
  return {comparison, past, outlook};
}

/** @param {Spell[]} spells */
function spellTable(spells) {
  return table(['State', 'From', '>For', 'Fault'], spells, spell => spell.from, ({state, from, until, fault}) => [
    badge(STATES.find(known => known === state) || 'unknown', state), moment(from),
    duration(((until ? Date.parse(until) : now()) - Date.parse(from)) / 1000),
    fault ? faultLink(fault) : NOTHING]);
}

/** @type {View<Awaited<ReturnType<load>>>} */
export const linkView = {
  section: 'map',
  load,
  title: ({comparison}) => comparison.cable.out.from,
  draw({comparison, past, outlook}) {
    const {cable: {out, state, nic}, near, far} = comparison;
    return [
      trail(near.group, deviceLink(near.name), out.from),
      pageHeading(h('span.name', null, `${out.from} ↔ ${out.to}`),
        [badge(state), ' · between ', deviceLink(near.name), ' and ', deviceLink(far.name),
          nic && ` · NIC on rail ${nic.rail}, ${nic.address}${nic.sight === 'seen' ? '' : `, ${nic.sight}`}`],
        h('a.button', {href: href('silences', {place: out.from})}, 'Silence…')),
      probesCard(comparison),
      card('Faults of this cable', h('a', {href: href('history', {port: out.from})}, 'All of them'),
        unlessRefused(past, ({faults}) => faults.length ? faultTable(faults) : empty('None is on record.'))),
      countersCard(comparison),
      card(['Congestion of ', h('span.name', null, `${out.from} → ${out.to}`)], null,
        unlessRefused(outlook, linkOutlook)),
      card(['States of ', h('span.name', null, `${out.from} → ${out.to}`)],
        h('a', {href: href('link', {port: out.to})}, 'The other direction'),
        unlessRefused(past, ({spells}) => spells.length ? spellTable(spells) : empty('None is on record.'))),
    ];
  },
};
