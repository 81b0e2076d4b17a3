// The jobs that have not ended.

import {get} from '../core/api.js';
import {h} from '../core/dom.js';
import {NOTHING, count, jobShape, moment, number} from '../core/format.js';
import {severity} from '../parts/faults.js';
import {card, empty, pageHeading, pager, table} from '../parts/layout.js';
import {badge} from '../parts/marks.js';
import {faultLink, jobLink} from '../parts/names.js';

const JOBS_SHOWN = 100, FAULTS_SHOWN = 4;

/** @param {Job} job @param {Fault[]} open */
function faultsOf(job, open) {
  const mine = open.filter(fault => fault.jobs.some(({name}) => name === job.name));
  if (!mine.length) return NOTHING;
  return h('span.meta', null,
    mine.slice(0, FAULTS_SHOWN).map(fault => badge(severity(fault), faultLink(fault.id))),
    mine.length > FAULTS_SHOWN && `and ${mine.length - FAULTS_SHOWN} more`);
}

/** @param {Job[]} jobs @param {Fault[]} open */
function jobTable(jobs, open) {
  return table(['Job', 'Open faults', 'Origin', '>Hosts', '>Ranks', 'Layout', 'Since'], jobs, job => job.name,
    job => [[jobLink(job.name), job.scheduler_id && h('span.quiet', null, ` ${job.scheduler_id}`)],
      job.problem ? badge('unknown', job.problem) : faultsOf(job, open), job.origin,
      job.hosts ? number(job.hosts) : NOTHING, job.ranks ? number(job.ranks) : NOTHING,
      jobShape(job) || NOTHING, moment(job.valid_from)]);
}

/** @type {View<[Paged & {jobs: Job[]}, Faults]>} */
export const jobsView = {
  section: 'jobs',
  load: params => Promise.all([get('jobs', {limit: JOBS_SHOWN, offset: params.get('offset')}), get('faults')]),
  title: () => 'Jobs',
  draw: ([{jobs, total}, {faults}], params) => [
    pageHeading('Jobs', 'To find one that has ended, search for its name or its Slurm id.'),
    card(count(total, 'running job'), null,
      jobs.length ? jobTable(jobs, faults) : empty('None is declared or inferred. "faultline job add" declares one.'),
      pager(params, JOBS_SHOWN, total, 'jobs')),
  ],
};
