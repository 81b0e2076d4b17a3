// The operator's word on steering: approving, undoing, and the switch that stops it all.

import {send} from '../core/api.js';
import {h} from '../core/dom.js';
import {change} from './actions.js';
import {askFirst} from './confirm.js';

const RULINGS = {
  approve: {route: 'approve', verb: 'Approve', done: 'is approved',
    effect: 'The hook gets it as soon as no guard withholds it.'},
  decline: {route: 'undo', verb: 'Decline', done: 'is declined', effect: 'It will not be proposed again for now.'},
  undo: {route: 'undo', verb: 'Undo', done: 'is to be undone',
    effect: 'The hook takes it back, even if the fault is still there.'},
  repaired: {route: 'repaired', verb: 'Mark repaired', done: 'is out of quarantine',
    effect: 'The place returns to service once probes have proved the repair.'},
};

/** @param {Action} action @param {keyof RULINGS} name */
function rulingButton({id, summary}, name) {
  const {route, verb, done, effect} = RULINGS[name];
  const onclick = () => askFirst({title: `Action ${id}`, text: `${summary}. ${effect}`, verb},
    ({by}) => change(`Action ${id} ${done}.`, () => send('POST', `actions/${id}/${route}`, {by})));
  return h('button', {key: name, name, onclick, class: name === 'approve' && 'primary',
    'aria-label': `${verb}: action ${id}`}, `${verb}…`);
}

/**
 * Those that its state allows.
 * @param {Action} action
 */
export function rulingButtons(action) {
  const {id, state, hook, quarantined, stuck} = action;
  const waiting = state === 'recommended' || state === 'queued';
  return id !== null && state !== 'ended' && h('span.meta', null,
    state === 'recommended' && rulingButton(action, 'approve'),
    waiting && rulingButton(action, 'decline'),
    !waiting && quarantined && rulingButton(action, 'repaired'),
    (state === 'in-force' || stuck) && !hook.running && rulingButton(action, 'undo'));
}

/** @type {Question} */
const STOP = {title: 'Stop all steering?', verb: 'Stop', withReason: true,
  text: 'No action begins, and none ends unless you undo it. Monitoring and advice go on.'};
/** @type {Question} */
const RESUME = {title: 'Resume steering?', verb: 'Resume',
  text: 'It acts again as far as its stage allows, beginning with what waits.'};

/** @param {Steering} steering */
export function switchButton({switch: {stopped}}) {
  const onclick = () => askFirst(stopped ? RESUME : STOP,
    fields => change(stopped ? 'Steering has resumed.' : 'Steering is stopped.',
      () => send('POST', 'steering', {...fields, stopped: !stopped})));
  return h('button', {id: 'kill-switch', onclick}, stopped ? 'Resume steering…' : 'Stop steering…');
}
