// What steering advises, or has done, about one fault.

import {href} from '../core/address.js';
import {get} from '../core/api.js';
import {h} from '../core/dom.js';
import {actionEntry, steeringNotices} from './advice.js';
import {card} from './layout.js';

const ACTIONS_SHOWN = 10;

/**
 * The ports or the name by which it is known.
 * @param {Component} one
 */
function names(one) {
  return one.type === 'link' ? [one.from, one.to] : [one.type === 'nic' ? one.name.split(':')[0] : one.name];
}

/**
 * An action for an earlier fault may still keep the same place out.
 * @param {Action} action @param {Fault} fault
 */
function covers({target}, {suspects}) {
  return target !== null && suspects.some(suspect => names(target).includes(names(suspect)[0]));
}

/** @param {Fault} fault @returns {Promise<{steering: Steering, actions: Action[]}>} */
export async function loadRemedies(fault) {
  /** @type {Journal} */
  const {steering, actions} = await get('actions', {state: 'all', fault: fault.id, limit: ACTIONS_SHOWN});
  if (fault.state !== 'open') return {steering, actions};
  /** @type {[Advice, Journal]} */
  const [{advice}, current] = await Promise.all([get('advice', {limit: 0}), get('actions')]);
  return {steering, actions: [
    ...advice.filter(one => one.fault === fault.id && one.id === null),
    ...current.actions.filter(one => one.fault !== fault.id && covers(one, fault)), ...actions]};
}

/** @param {Awaited<ReturnType<loadRemedies>>} remedies */
export function remediesCard({steering, actions}) {
  return actions.length > 0 && card('Steering', h('a', {href: href('steering')}, `Stage: ${steering.stage}`),
    actions.some(action => action.state !== 'ended') && steeringNotices(steering), actions.map(actionEntry));
}
