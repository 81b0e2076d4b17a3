// A fault in short: as a card for the verdict, and as a row of a table.

import {h} from '../core/dom.js';
import {NOTHING, count, duration, gpuHours, moment, ranges} from '../core/format.js';
import {now} from '../core/live.js';
import {joined, table} from './layout.js';
import {badge} from './marks.js';
import {faultLink, jobLink} from './names.js';

const JOBS_SHOWN = 3;

/** @param {Fault} fault @returns {State} */
export function severity(fault) {
  return fault.kind === 'telemetry' ? 'unknown' : fault.warning ? 'suspect' : 'faulty';
}

/** @param {Fault} fault */
export function lasted(fault) {
  return duration(((fault.closed_at ? Date.parse(fault.closed_at) : now()) - Date.parse(fault.first_seen)) / 1000);
}

/** @param {Fault} fault */
export function kindBadge(fault) {
  return fault.state === 'open' ? badge(severity(fault), fault.kind) : h('span.quiet', null, fault.kind);
}

/** @param {Fault} fault */
export function handlingTags({acknowledged, silenced}) {
  return [acknowledged && h('span.tag', null, `Acknowledged by ${acknowledged.by}`),
    silenced && h('span.tag', null, `Silenced until ${moment(silenced.until)}`)];
}

/** @param {Impact} job @param {number} most */
export function ranksText({ranks, nic_count: nics = 0}, most) {
  return ranks.length ? `${ranks.length > 1 ? 'ranks' : 'rank'} ${ranges(ranks, most)}` : count(nics, 'NIC');
}

/** @param {Fault} fault @param {(job: Impact) => Child} detail @param {string} between */
function someJobs({jobs}, detail, between) {
  return [joined(jobs.slice(0, JOBS_SHOWN).map(job => [jobLink(job.name), detail(job)]), between),
    jobs.length > JOBS_SHOWN && ` and ${jobs.length - JOBS_SHOWN} more`];
}

/** @param {Fault} fault */
export function faultCard(fault) {
  const costed = fault.jobs.length > 0 && fault.cost && fault.cost.gpu_hours !== null && fault.cost;
  return h('li.fault', {key: fault.id, class: fault.silenced ? 'silenced' : severity(fault)},
    h('div.stack', null,
      h('h3', null, faultLink(fault.id, fault.summary)),
      h('p.meta', null, kindBadge(fault), h('span', null, `Fault ${fault.id}`),
        h('span', null, `open for ${lasted(fault)}`), handlingTags(fault)),
      h('p', null, h('b', null, 'Next: '), fault.next_step),
      fault.jobs.length > 0 && h('p', null, h('b', null, 'Jobs: '),
        someJobs(fault, job => ` ${job.relation}, ${ranksText(job, 6)}`, '; '))),
    h('p.stat', null, costed ? [h('strong', null, gpuHours(costed)), `GPU-hours, ${costed.basis}`]
      : fault.jobs.length ? 'Cost unknown' : fault.kind !== 'telemetry' && 'No known job'));
}

/** @param {Fault[]} faults */
export function faultTable(faults) {
  return table(['Fault', 'Kind', 'Began', '>Lasted', 'State', 'Jobs', '>GPU-hours'], faults, fault => fault.id,
    fault => [faultLink(fault.id, [h('span.quiet', null, `#${fault.id} `), fault.summary]), kindBadge(fault),
      h('span.unbroken', null, moment(fault.first_seen)), lasted(fault),
      h('span.meta', null, fault.state === 'open' ? h('b', null, 'open') : fault.closed_reason || 'closed',
        fault.acknowledged && h('span.tag', null, 'acknowledged'),
        fault.silenced && h('span.tag', null, 'silenced')),
      fault.jobs.length ? someJobs(fault, () => null, ', ') : NOTHING,
      fault.jobs.length ? gpuHours(fault.cost) : NOTHING]);
}
