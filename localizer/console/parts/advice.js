// Steering's advice and actions, as the views show them.

import {href} from '../core/address.js';
import {h} from '../core/dom.js';
import {NOTHING, brief, milliseconds, moment, number, percent} from '../core/format.js';
import {facts, joined, table} from './layout.js';
import {badge} from './marks.js';
import {componentLink, deviceLink, faultLink, jobLink, portLink} from './names.js';
import {rulingButtons} from './rulings.js';

const JOBS_SHOWN = 8;

/** @type {Record<string, string | undefined>} */
const CAPACITY_UNITS = {drain: 'uplinks', exclude: 'hosts'};

/**
 * What keeps actions from being carried out.
 * @param {Steering} steering
 */
export function steeringNotices({stage, switch: state, applier, waiting, active, stuck, journal_ok: kept}) {
  return [
    state.stopped && `Steering was stopped by ${state.by} at ${moment(state.at)}` +
      (state.reason ? `: ${state.reason}` : '.'),
    !applier.present && (stage === 'apply' || waiting + active > 0) &&
      'No "faultline apply" is running, so nothing is applied or undone.',
    stuck && 'An action is stuck, since the hook keeps failing, and it holds up others.',
    !kept && "The journal cannot be kept, so no order is given. The localizer's log says why.",
  ].map(text => text && h('p.notice', null, text));
}

/** @param {Action} action */
export function actionState({state, ending, stuck, quarantined}) {
  if (stuck) return badge('faulty', `${state}, stuck`);
  const note = ending || (quarantined && 'quarantine');
  return h('span.tag.whole', null, note ? `${state}: ${note}` : state);
}

/** @param {Action} action */
export function actionOutcome({state, outcome, false_intervention: wrong}) {
  if (state === 'ended' && outcome === 'pending') return 'not judged';
  if (wrong) return badge('suspect', `false intervention: ${outcome}`);
  return outcome === 'helped' ? badge('healthy', outcome) : outcome;
}

/** @param {Party} job */
function jobLine({name, step_s: step, step_gain: gain}) {
  return h('span.block', null, name === null ? 'Flows of no known step' : jobLink(name),
    step !== null && ` saves at most ${percent(gain)} of its step of ${milliseconds(1000 * step)}`);
}

/** @param {Action} action */
function actionFacts(action) {
  const {kind, capacity, jobs, withheld, measured_gain: measured, target, fault} = action;
  return facts([
    ['Gain', `${percent(action.predicted_gain)} of ${kind === 'move' ? "the job's" : 'transfer'} time predicted` +
      (measured === null ? '' : `, ${percent(measured)} measured`)],
    ['Capacity', capacity.total > 0 && `${number(capacity.remaining)} of ${number(capacity.total)} ` +
      `${CAPACITY_UNITS[kind] || 'cables'} remain with it (${percent(capacity.share)})`],
    ['Place', target && [componentLink(target), fault !== null && [' · ', faultLink(fault)]]],
    ['Jobs', jobs.length > 0 && [jobs.slice(0, JOBS_SHOWN).map(jobLine),
      jobs.length > JOBS_SHOWN && `and ${number(jobs.length - JOBS_SHOWN)} more`]],
    ['Withheld', withheld && action.state !== 'ended' && [badge('suspect', withheld.guard), ` ${withheld.why}`]],
    ['Applied', action.applied_at && moment(action.applied_at)],
    ['Outcome', actionOutcome(action)],
    ['Note', action.message]]);
}

/** @param {string} things @param {number} shown @param {number} total @param {Child} body */
function folded(things, shown, total, body) {
  return shown > 0 && h('details', null,
    h('summary', null, `${things}: ${shown < total ? `${shown} of ` : ''}${number(total)}`), body);
}

/** @param {Action} action */
function flowsFold({flows = [], flows_total: total}) {
  return folded('Flows', flows.length, total, table(
    ['From', 'To', '>Source port', '>Rate', '>New source port', 'New path'], flows,
    flow => `${flow.src} ${flow.dst} ${flow.key}`, flow => [
      portLink(flow.src), portLink(flow.dst), flow.sport || NOTHING, brief(8 * flow.bytes_per_s, 'b/s'),
      flow.new_sport || NOTHING, flow.path.length ? joined(flow.path.map(portLink), ' → ') : 'left to routing']));
}

/** @param {Action} action */
function routesFold({routes = [], routes_total: total = 0}) {
  return folded('Routes', routes.length, total, table(
    ['Switch', 'Towards', 'Next hops and weights'], routes, route => `${route.switch} ${route.to}`, route => [
      deviceLink(route.switch), deviceLink(route.to),
      route.next_hops.map(({port, weight}) => `${port} × ${weight}`).join(', ') || 'none']));
}

/** @param {Action} action */
export function actionEntry(action) {
  const {id, kind, subject, summary} = action;
  return h('article.action.stack', {key: id || `${kind} ${subject}`},
    h('div.heading', null,
      h('p.meta', null, id !== null && h('a', {href: href('action', {id})}, `Action ${id}`), actionState(action),
        h('b', null, summary)),
      rulingButtons(action)),
    actionFacts(action), flowsFold(action), routesFold(action));
}
