// What steering advises, what it has done, and the switch that stops it.

import {href} from '../core/address.js';
import {get} from '../core/api.js';
import {h} from '../core/dom.js';
import {NOTHING, moment, number, percent} from '../core/format.js';
import {outcomeLine} from '../parts/actions.js';
import {actionEntry, actionOutcome, actionState, steeringNotices} from '../parts/advice.js';
import {collisionsCard, unevenCard} from '../parts/congestion.js';
import {card, empty, facts, pageHeading, pager, table, toggle} from '../parts/layout.js';
import {badge} from '../parts/marks.js';
import {rulingButtons, switchButton} from '../parts/rulings.js';

const ROWS_SHOWN = 10, PAGE = 20;

const STAGES = {
  observe: 'It only advises. Set steering.stage to "recommend" to act on its advice from here.',
  recommend: 'An action waits until someone approves it.',
  apply: 'It acts by itself, within its guards.',
};

/** @param {URLSearchParams} params */
async function load(params) {
  /** @type {[Advice, Journal, Congestion]} */
  const [{steering, advice}, journal, congestion] = await Promise.all([
    get('advice', {limit: ROWS_SHOWN}),
    get('actions', {state: params.get('state') || 'all', offset: params.get('offset'), limit: PAGE}),
    get('congestion', {limit: ROWS_SHOWN})]);
  return {steering, advice, journal, congestion};
}

/** @param {Steering} steering */
function stateCard(steering) {
  const {stage, applier, active, waiting, max_actions: most} = steering;
  return card(`Stage: ${stage}`, switchButton(steering), h('p.quiet', null, STAGES[stage]), facts([
    ['Hold-down', steering.holding ? badge('suspect', `until ${moment(steering.hold_down_until)}`) : 'none'],
    ['Actions', `${number(active)} of at most ${number(most)} in force, ${number(waiting)} waiting`],
    ['False interventions', steering.false_interventions],
    ['Carried out by', applier.present && applier.name]]),
  outcomeLine());
}

/** @param {Action} action */
function journalRow(action) {
  return [h('a', {href: href('action', {id: action.id})}, action.id),
    [action.summary, h('span.block.quiet', null, joinedNotes(action))], actionState(action),
    percent(action.predicted_gain), percent(action.measured_gain), actionOutcome(action) || NOTHING,
    rulingButtons(action)];
}

/** @param {Action} action */
function joinedNotes({proposed_at: proposed, message}) {
  return [moment(proposed), message].filter(Boolean).join(' · ');
}

/** @param {Journal} journal @param {URLSearchParams} params */
function journalCard({actions, total}, params) {
  const headings = ['Id', 'Action', 'State', '>Predicted', '>Measured', 'Outcome', 'Ruling'];
  return card('Journal',
    toggle(params, 'state', [['all', 'All'], ['current', 'Current'], ['false', 'False interventions']]),
    actions.length ? table(headings, actions, action => Number(action.id), journalRow) : empty('None is on record.'),
    pager(params, PAGE, total, 'actions'));
}

/** @type {View<Awaited<ReturnType<load>>>} */
export const steeringView = {
  section: 'steering',
  load,
  title: () => 'Steering',
  draw: ({steering, advice, journal, congestion}, params) => [
    pageHeading('Steering', 'Moves traffic around faults and collisions. A gain is a share of time saved.'),
    steeringNotices(steering),
    stateCard(steering),
    card('Advice', null, advice.length ? advice.map(actionEntry) : empty('Steering sees nothing more to improve.')),
    journalCard(journal, params),
    collisionsCard(congestion),
    unevenCard(congestion),
  ],
};
