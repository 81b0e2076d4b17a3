// One action of steering's journal, with its flows or routes.

import {href} from '../core/address.js';
import {Refusal, get} from '../core/api.js';
import {h} from '../core/dom.js';
import {moment} from '../core/format.js';
import {outcomeLine} from '../parts/actions.js';
import {actionEntry, steeringNotices} from '../parts/advice.js';
import {pageHeading} from '../parts/layout.js';

const ROWS_SHOWN = 100;

/** @param {URLSearchParams} params @returns {Promise<[Action, Steering]>} */
async function load(params) {
  const id = params.get('id') || '';
  if (!/^\d+$/.test(id)) throw new Refusal("An action's id is a number.");
  return Promise.all([get(`actions/${id}`, {limit: ROWS_SHOWN}), get('steering')]);
}

/** @type {View<[Action, Steering]>} */
export const actionView = {
  section: 'steering',
  load,
  title: ([action]) => `Action ${action.id}`,
  draw: ([action, steering]) => [
    pageHeading(`Action ${action.id}`,
      [`Proposed at ${moment(action.proposed_at)}`, action.ended_at && `, ended at ${moment(action.ended_at)}`],
      h('a', {href: href('steering')}, 'All of steering')),
    action.state !== 'ended' && steeringNotices(steering),
    h('section.card', null, actionEntry(action), outcomeLine()),
  ],
};
