// The first page: what is broken, what it costs, and how far that can be trusted.

import {href} from '../core/address.js';
import {get, getOrRefusal} from '../core/api.js';
import {h} from '../core/dom.js';
import {count, duration, number, percent} from '../core/format.js';
import {dataAge, live, outOfTouch, sensors} from '../core/live.js';
import {groupTiles, wiringDiagram} from '../parts/fabric.js';
import {faultCard, faultTable, severity} from '../parts/faults.js';
import {card, empty, pager, unlessRefused} from '../parts/layout.js';
import {legend, mark} from '../parts/marks.js';

const FAULTS_SHOWN = 25, CLOSED_SHOWN = 5, GROUPS_SHOWN = 10;

/** @param {URLSearchParams} params */
async function load(params) {
  /** @type {[Faults, Overview, Faults | Error]} */
  const [open, map, closed] = await Promise.all([
    get('faults', {limit: FAULTS_SHOWN, offset: params.get('offset')}),
    get('map', {sort: 'worst', limit: GROUPS_SHOWN}),
    getOrRefusal('faults', {state: 'closed', limit: CLOSED_SHOWN})]);
  return {open, map, closed};
}

/** @param {Faults} open @returns {[State, string, string]} */
function judgeFaults({faults, total}) {
  const jobs = [...new Set(faults.flatMap(fault => fault.jobs.map(job => job.name)))];
  const states = faults.map(severity), all = faults.length === total;
  const waiting = faults.filter(fault => !fault.acknowledged && !fault.silenced).length;
  if (all && states.every(state => state === 'unknown'))
    return ['unknown', 'Faultline has a blind spot', 'Nothing is accused, but a fault could go unseen.'];
  const hurt = jobs.length === 1 && all ? jobs[0] : `${all ? '' : 'at least '}${count(jobs.length, 'job')}`;
  return [all && !states.includes('faulty') ? 'suspect' : 'faulty', count(total, 'open fault'),
    (jobs.length ? `May be hurting ${hurt}.` : 'No known job is in the way.') +
    (!all ? '' : waiting ? ` ${number(waiting)} not yet acknowledged.` : ' All are being handled.')];
}

/**
 * No fault is good news only if everything is seen.
 * @param {Faults} open @returns {[State, string, string]}
 */
function judge(open) {
  const {status} = live;
  if (outOfTouch())
    return ['unknown', 'Unknown', `At the last contact: ${count(open.total, 'open fault')}.`];
  const blind = status !== null && sensors(status).every(service => !service.up);
  if (open.total && !(blind && open.faults.every(fault => fault.kind === 'telemetry'))) return judgeFaults(open);
  if (!status) return ['unknown', 'No open faults', 'The coverage is not known yet.'];
  const links = status.links.total - status.links.covered, nics = status.nics.total - status.nics.covered;
  if (blind) return ['unknown', 'Faultline is blind', 'No prober or collector is reporting.'];
  if (links || nics) {
    return ['unknown', 'No fault in what is seen',
      `${count(links, 'link')} and ${count(nics, 'NIC')} are unknown.`];
  }
  return ['healthy', 'No open faults', 'Probes pass every link and reach every NIC.'];
}

/** @param {string} figure @param {string} text @param {boolean} good */
function stat(figure, text, good) {
  return h('a.stat', {href: href('coverage')},
    h('strong', null, (!good || outOfTouch()) && mark('unknown'), figure), text);
}

/** @param {Covered} covered @param {string} things */
function coverageStat({covered, total}, things) {
  return stat(percent(total ? covered / total : null), `${number(covered)} of ${number(total)} ${things} seen`,
    covered === total);
}

/** @param {Faults} open */
function headline(open) {
  const [state, title, detail] = judge(open), {status} = live;
  const age = status && dataAge(status);
  return h('section.headline', {class: state},
    h('div.verdict', null, mark(state),
      h('div', null, h('h1', {'aria-live': 'polite'}, title), h('p', null, detail))),
    status && h('div.stats', null, coverageStat(status.links, 'links'), coverageStat(status.nics, 'NICs'),
      stat(age === null ? 'No data' : duration(age), 'age of the data', sensors(status).every(one => one.up))));
}

/** @type {View<Awaited<ReturnType<load>>>} */
export const verdictView = {
  section: '',
  load,
  title: () => '',
  draw: ({open, map, closed}, params) => [
    headline(open),
    open.total > 0 && h('ol.faults', {'aria-label': 'Open faults, the costliest first'}, open.faults.map(faultCard)),
    pager(params, FAULTS_SHOWN, open.total, 'open faults'),
    card('Fabric',
      h('a', {href: href('map')}, map.total > GROUPS_SHOWN ? `The worst of ${map.total} groups; see all` : 'Map'),
      map.wiring ? wiringDiagram(map.wiring) : groupTiles(map.groups), legend()),
    card('Closed lately', h('a', {href: href('history')}, 'History'),
      unlessRefused(closed, ({faults}) => faults.length ? faultTable(faults) : empty('No fault has closed.'))),
  ],
};
