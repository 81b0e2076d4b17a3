// One job: whether the fabric is to blame, and its steps beside its faults.

import {go, hereWith, href} from '../core/address.js';
import {Refusal, getOrRefusal} from '../core/api.js';
import {h, submitted} from '../core/dom.js';
import {NOTHING, clock, count, duration, jobShape, moment, number, milliseconds} from '../core/format.js';
import {now} from '../core/live.js';
import {faultTable, severity} from '../parts/faults.js';
import {hostBands} from '../parts/heat_map.js';
import {card, empty, facts, joined, pageHeading, sentences, table, textField, toggle, unlessRefused}
  from '../parts/layout.js';
import {badge, mark} from '../parts/marks.js';
import {componentLink, faultLink, portLink} from '../parts/names.js';
import {timelinePlot} from '../parts/timeline.js';

const STEPS_PLOTTED = 1000, STEPS_LISTED = 20, FAULTS_SHOWN = 20, HOSTS_SHOWN = 64, STRAGGLERS_SHOWN = 8;
const SPAN_MIN_MS = 10000, SPAN_MAX_S = 86400, SPAN_WITHOUT_STEPS_MS = 3600000;

/** @type {Record<Explanation['verdict'], [State, string]>} */
const VERDICTS = {
  fabric: ['faulty', 'It is the fabric'],
  host: ['suspect', 'It is a host'],
  'no-sign': ['healthy', 'No sign of a fault'],
  unknown: ['unknown', 'Faultline cannot tell'],
};

/** @type {Record<string, State | undefined>} */
const PACES = {stepping: 'healthy', resting: 'healthy', slowed: 'suspect', stalled: 'faulty'};

/** @param {URLSearchParams} params */
async function load(params) {
  const asked = params.get('name') || '';
  /** @type {[Explanation | Refusal, {versions: Job[]} | Refusal]} */
  const [explanation, known] = await Promise.all([getOrRefusal('explain', {job: asked, at: params.get('at')}),
    getOrRefusal('jobs/versions', {job: asked, limit: 1})]);
  // Hosts that are no job can be explained too.
  if (known instanceof Refusal || !asked) {
    if (explanation instanceof Refusal) throw explanation;
    return {name: asked, explanation, details: null};
  }
  const job = known.versions[0], {name} = job;
  /** @type {[Steps | Refusal, Faults | Refusal, Rails | Refusal]} */
  const [steps, past, rails] = await Promise.all([
    getOrRefusal('iterations', {job: name, limit: STEPS_PLOTTED}),
    getOrRefusal('faults', {state: 'all', job: name, limit: FAULTS_SHOWN}),
    getOrRefusal('map/hosts', {job: name, sort: 'worst', limit: HOSTS_SHOWN})]);
  return {name, explanation, details: {job, steps: steps instanceof Refusal ? null : steps, past, rails}};
}

/** @param {Job} job */
function description(job) {
  return [job.state, `${job.origin}, version ${job.version}`,
    job.hosts && count(job.hosts, 'host'), job.ranks && count(job.ranks, 'rank'), jobShape(job),
    job.tenant, job.scheduler_id && `Slurm id ${job.scheduler_id}`, job.problem].filter(Boolean).join(' · ');
}

/** @param {Explanation} explanation @param {boolean} past */
function verdict({verdict: name, summary, next_step: next, at}, past) {
  const [state, title] = VERDICTS[name];
  return h('section.headline.stack', {class: state},
    h('div.verdict', null, mark(state),
      h('div', null, h('h2', null, title, past && ` at ${moment(at)}`), h('p', null, summary))),
    h('p.next', null, h('b', null, 'Next step: '), next));
}

/** @param {Explanation} explanation */
function evidenceCard({where, faults, coverage: {links, nics}, evidence}) {
  return card('Evidence', null, facts([
    ['Where', where.length > 0 && joined(where.map(componentLink))],
    ['Faults', faults.length > 0 && joined(faults.map(({id, relation}) => [faultLink(id), ` (${relation})`]))],
    ['Seen', `${number(links.covered)} of its ${count(links.total, 'link')}, ` +
      `${number(nics.covered)} of its ${count(nics.total, 'NIC')}`]]), sentences(evidence));
}

/** @param {Steps | null} steps */
function paceCard(steps) {
  if (!steps || !steps.steps.length) {
    return card('Pace', null, empty(steps ? 'No steps are found yet. They need mirrors or samples of its flows.'
      : 'Steps are kept only while a job runs.'));
  }
  const since = steps.since && ` for ${duration((now() - Date.parse(steps.since)) / 1000)}`;
  return card('Pace', null, facts([
    ['State', [badge(PACES[steps.state] || 'unknown', steps.state), since]],
    ['Usual step', milliseconds(steps.baseline_ms)], ['Recent steps', milliseconds(steps.recent_ms)],
    ['Stragglers', steps.stragglers.length > 0 && steps.stragglers.slice(0, STRAGGLERS_SHOWN).map(late =>
      h('span.block', null, portLink(late.nic), late.rank !== null && ` (rank ${late.rank})`,
        `, ${milliseconds(late.late_ms)} late`))],
  ]), sentences(steps.findings.map(finding => finding.text)));
}

/** @param {Job} job @param {Steps | null} pace @param {Fault[]} faults @param {number} spanS 0 to fit the steps */
function timeline(job, pace, faults, spanS) {
  const steps = pace ? pace.steps : [];
  const until = job.state !== 'active' && job.valid_until ? Date.parse(job.valid_until) : now();
  const first = steps.length ? Date.parse(steps[0].ended_at) - steps[0].step_ms : until - SPAN_WITHOUT_STEPS_MS;
  const from = spanS > 0 && spanS <= SPAN_MAX_S ? until - 1000 * spanS : Math.min(first, until - SPAN_MIN_MS);
  const bands = faults.map(fault => ({from: Date.parse(fault.first_seen), colour: String(severity(fault)),
    until: fault.closed_at ? Date.parse(fault.closed_at) : until, text: `Fault ${fault.id}: ${fault.kind}`}));
  if (pace && pace.state === 'stalled' && pace.since)
    bands.push({from: Date.parse(pace.since), until, text: 'Stalled', colour: 'quiet'});
  return timelinePlot({from, until, baseline: pace && pace.baseline_ms,
    steps: steps.filter(step => Date.parse(step.ended_at) >= from),
    bands: bands.filter(band => band.until >= from && band.from <= until)});
}

/** @param {Step[]} steps */
function stepTable(steps) {
  return h('details', null, h('summary', null, 'The latest steps'),
    table(['Step', 'Kind', 'Ended, UTC', '>Took', '>Waiting for the network'], steps.slice(-STEPS_LISTED).reverse(),
      step => step.number, step => [step.number, step.kind, clock(Date.parse(step.ended_at)),
        milliseconds(step.step_ms), step.exposed_ms ? milliseconds(step.exposed_ms) : NOTHING]));
}

/** @param {URLSearchParams} params */
function timeForm(params) {
  return h('form.fields', {onsubmit: submitted(({at}) => go(hereWith({at})))},
    textField('Explain it at', {name: 'at', value: params.get('at') || '', placeholder: 'now, or 15m, or a UTC time'}),
    h('button', null, 'Explain'));
}

/** @type {View<Awaited<ReturnType<load>>>} */
export const jobView = {
  section: 'jobs',
  load,
  title: ({name}) => name,
  draw({name, explanation, details}, params) {
    const explained = explanation instanceof Refusal ? null : explanation;
    const top = [
      pageHeading(h('span.name', null, name),
        details ? description(details.job) : 'These hosts are no known job, so every pair of their NICs counts.',
        timeForm(params)),
      unlessRefused(explanation, answer => verdict(answer, params.has('at')))];
    if (!details) return [top, explained && evidenceCard(explained)];
    const {job, steps, past, rails} = details;
    return [top,
      card('Steps and faults',
        toggle(params, 'span', [['0', 'Its steps'], ['300', '5 min'], ['3600', '1 hour'], ['86400', '1 day']]),
        timeline(job, steps, past instanceof Refusal ? [] : past.faults, Number(params.get('span'))),
        steps && steps.steps.length > 0 && stepTable(steps.steps)),
      h('div.columns', null, explained && evidenceCard(explained), paceCard(steps)),
      card('Faults in its way', h('a', {href: href('history', {job: name})}, 'All of them'),
        unlessRefused(past, ({faults}) => faults.length ? faultTable(faults) : empty('None is on record.'))),
      card('Its hosts now, the worst first', h('a', {href: href('hosts', {job: name})}, 'All of them'),
        unlessRefused(rails, hostBands))];
  },
};
