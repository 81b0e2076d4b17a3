// One fault: what to do, whom it hurts, and why Faultline believes it.

import {Refusal, get} from '../core/api.js';
import {h} from '../core/dom.js';
import {NOTHING, count, duration, gpuHours, moment, number, percent} from '../core/format.js';
import {acknowledgeForm, endSilenceButton, outcomeLine, silenceForm} from '../parts/actions.js';
import {countersCard, loadComparison, probesCard} from '../parts/comparison.js';
import {handlingTags, kindBadge, lasted, ranksText, severity} from '../parts/faults.js';
import {hopList} from '../parts/hops.js';
import {card, empty, facts, joined, sentences, table, toggle} from '../parts/layout.js';
import {componentLink, faultLink, jobLink, portLink} from '../parts/names.js';
import {loadRemedies, remediesCard} from '../parts/remedies.js';

const PATHS_SEARCHED = 300, NICS_SHOWN = 4, CABLES_OFFERED = 6, JOBS_SHOWN = 100;

/** The path that was found through a sibling, so that it is looked for once. */
let passed = {port: '', path: /** @type {Path | undefined} */ (undefined)};

/** @param {string} port */
async function pathThrough(port) {
  if (passed.port !== port) {
    /** @type {{paths: Path[]}} */
    const {paths} = await get('paths', {reason: 'new', limit: PATHS_SEARCHED});
    passed = {port, path: paths.find(path => path.round_trip_us !== null &&
      path.hops.some(hop => hop.from === port))};
  }
  return passed.path;
}

/**
 * The port or device of each.
 * @param {Component[]} components
 */
function places(components) {
  return components.map(one => one.type === 'link' ? one.from : one.name);
}

/** @param {URLSearchParams} params */
async function load(params) {
  const id = params.get('id') || '';
  if (!/^\d+$/.test(id)) throw new Refusal("A fault's id is a number.");
  /** @type {Fault} */
  const fault = await get(`faults/${id}`);
  const lostAt = fault.example ? fault.example.hops.filter(hop => hop.fate === 'lost-here') : [];
  const named = places(fault.suspects).filter(place => place.includes(':'));
  // A switch or a host is compared by the cable at which the example was lost.
  const ports = named.length ? named : lostAt.filter(hop => hop.links === 1).map(hop => hop.from);
  const port = ports.find(one => one === params.get('cable')) || ports[0];
  const answer = port ? await loadComparison(port) : null;
  const comparison = answer instanceof Refusal ? null : answer;
  const sibling = comparison && comparison.sibling && comparison.sibling.out.from;
  return {fault, ports, comparison, sibling, healthy: sibling ? await pathThrough(sibling) : undefined,
    remedies: await loadRemedies(fault)};
}

/** @param {Fault} fault */
function heading(fault) {
  const open = fault.state === 'open';
  return h('section.headline.stack', {class: open ? severity(fault) : 'closed'},
    h('p.meta', null, h('b', null, `Fault ${fault.id}`), kindBadge(fault),
      h('span', null, open ? `open for ${lasted(fault)}` : `closed (${fault.closed_reason}) after ${lasted(fault)}`),
      fault.merged_into !== undefined && faultLink(fault.merged_into, `continues as fault ${fault.merged_into}`),
      handlingTags(fault)),
    h('h1', null, fault.summary),
    h('p.next', null, h('b', null, 'Next step: '), fault.next_step));
}

/** @param {Fault} fault */
function factsCard(fault) {
  const {suspects, unseen, unseen_count: unseenCount = 0, extent} = fault;
  /** @param {Component[]} components */
  const list = components => components.map(one => h('span.block', null, componentLink(one)));
  return card('Findings', null, facts([
    [suspects.length > 1 ? 'Suspects' : 'Suspect', suspects.length > 0 && list(suspects)],
    ['Not seen', unseen && [list(unseen), unseenCount > unseen.length && `of ${number(unseenCount)}`]],
    ['Silent', extent && `${count(extent.switches, 'switch', 'switches')} and ${count(extent.hosts, 'host')}, ` +
      `with ${number(extent.cut_off)} more cut off`],
    ['Confidence', percent(Math.min(fault.confidence, 0.999))],
    ['Probes lost', fault.loss > 0 && percent(fault.loss)],
    ['First seen', moment(fault.first_seen)],
    ['Located', `${duration((Date.parse(fault.located_at) - Date.parse(fault.first_seen)) / 1000)} later`],
    ['Closed', fault.closed_at && moment(fault.closed_at)],
  ]));
}

/** @param {Fault} fault */
function silenceOffer({suspects, unseen = [], unseen_count: unseenCount = 0, extent}) {
  const all = places([...suspects, ...unseen]);
  if (!all.length || Math.max(unseenCount, extent ? extent.switches + extent.hosts : 0) > all.length)
    return h('p.quiet', null, 'It is too wide to silence by place; "faultline silence" can silence everything.');
  return h('details', null,
    h('summary', null, `Silence ${all.length > 1 ? `its ${all.length} places` : all[0]} for maintenance`),
    silenceForm(all));
}

/** @param {Fault} fault */
function responseCard(fault) {
  const {acknowledged, silenced} = fault, open = fault.state === 'open';
  return card('Response', null,
    acknowledged ? h('p', null, h('b', null, acknowledged.by), ` took it at ${moment(acknowledged.at)}`,
      acknowledged.note ? `: ${acknowledged.note}` : '.')
      : open ? acknowledgeForm(fault.id) : h('p.quiet', null, 'Nobody acknowledged it.'),
    silenced ? h('p.heading', null, `Silenced until ${moment(silenced.until)}: ${silenced.reason}`,
      open && endSilenceButton(silenced.id)) : open && silenceOffer(fault),
    outcomeLine());
}

/** @param {Impact} job */
function nicsCell({nics = [], nic_count: total = 0, first_silent_pair: pair}) {
  return [joined(nics.slice(0, NICS_SHOWN).map(portLink)),
    total > NICS_SHOWN && ` and ${number(total - NICS_SHOWN)} more`,
    pair && h('span.block.quiet', null, 'First to fall silent: ', portLink(pair.src), ' → ', portLink(pair.dst))];
}

/** @param {Fault} fault */
function jobsCard({jobs, id, closed_at: closed, located_at: located}) {
  if (!jobs.length) return card('Jobs', null, empty('No known job sends across it.'));
  const headings = ['Job', 'Traffic on it', 'Ranks', 'NICs', '>GPUs', '>GPU-hours'];
  return card('Jobs', jobs.length > JOBS_SHOWN && `${JOBS_SHOWN} of ${jobs.length}; "faultline fault ${id}" lists all`,
    table(headings, jobs.slice(0, JOBS_SHOWN), job => job.name, job => [
      jobLink(job.name, closed && located), job.relation,
      [ranksText(job, 24), job.groups && h('span.quiet', null, ` [${job.groups.join(', ')}]`)], nicsCell(job),
      job.gpus ? number(job.gpus) : NOTHING,
      [gpuHours(job.cost), job.cost && h('span.quiet', null, ` ${job.cost.basis}`)]]));
}

/** @type {View<Awaited<ReturnType<load>>>} */
export const faultView = {
  section: '',
  load,
  title: ({fault}) => `Fault ${fault.id}`,
  draw: ({fault, ports, comparison, sibling, healthy, remedies}, params) => [
    heading(fault),
    h('div.columns', null, factsCard(fault), card('Evidence', null, sentences(fault.evidence))),
    responseCard(fault),
    remediesCard(remedies),
    jobsCard(fault),
    fault.example && h('div.columns', null,
      card('A probe that it harmed', null, hopList(fault.example)),
      sibling && healthy && card('A probe through the healthy sibling', null, hopList(healthy, sibling))),
    ports.length > 1 && h('p.meta', null, 'Compare the suspect',
      toggle(params, 'cable', ports.slice(0, CABLES_OFFERED).map(port => [port, port]))),
    comparison && [probesCard(comparison), countersCard(comparison)],
  ],
};
