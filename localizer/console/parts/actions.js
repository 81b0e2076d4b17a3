// Forms that change something: acknowledging a fault, and silencing places.

import {Refusal, send} from '../core/api.js';
import {byId, h, submitted} from '../core/dom.js';
import {remember} from '../core/memory.js';
import {redraw, refresh} from '../core/stage.js';
import {nameField} from './confirm.js';
import {choiceField, textField} from './layout.js';

/** @type {[string, string][]} */
const DURATIONS = [['3600', '1 hour'], ['14400', '4 hours'], ['43200', '12 hours'], ['86400', '1 day'],
  ['604800', '1 week']];

let outcome = {text: '', failed: false, busy: false};

addEventListener('hashchange', () => { outcome = {text: '', failed: false, busy: false}; });

/** Says how the latest change went. A view with forms has one. */
export function outcomeLine() {
  return h('p.outcome', {id: 'outcome', role: 'status', tabindex: -1, class: outcome.failed && 'problem'},
    outcome.text);
}

/** @param {string} done what to say if it works @param {() => Promise<unknown>} act */
export async function change(done, act) {
  if (outcome.busy) return;
  outcome = {text: 'Saving…', failed: false, busy: true};
  redraw();
  try {
    await act();
    outcome = {text: done, failed: false, busy: false};
  } catch (error) {
    const lead = error instanceof Refusal ? 'Refused' : 'It may not have been saved';
    outcome = {text: `${lead}: ${/** @type {Error} */ (error).message}`, failed: true, busy: false};
  }
  await refresh();
  // The control that had the focus may have gone with its form.
  if (document.activeElement === document.body && byId('outcome')) byId('outcome').focus();
}

/** @param {number} id */
export function acknowledgeForm(id) {
  const onsubmit = submitted(({by, note}) => change('Acknowledged.', () => {
    remember('name', by);
    return send('POST', `faults/${id}/ack`, note ? {by, note} : {by});
  }));
  return h('form.fields', {id: 'acknowledge', onsubmit}, nameField(),
    textField('Note', {name: 'note', maxlength: 250}), h('button.primary', null, 'Acknowledge'));
}

/** @param {string} place a port or a device @param {Record<string, string>} fields */
function silence(place, {by, reason, seconds}) {
  return send('POST', 'silences',
    {[place.includes(':') ? 'port' : 'device']: place, duration_s: Number(seconds), reason, by});
}

/** @param {string[] | null} places null to ask for one @param {string} [suggested] */
export function silenceForm(places, suggested = '') {
  const onsubmit = submitted(fields => change('Silenced.', async () => {
    remember('name', fields.by);
    for (const place of places || [fields.place]) await silence(place, fields);
  }));
  return h('form.fields', {id: 'silence', onsubmit},
    !places && textField('Device or port', {name: 'place', required: true, value: suggested}),
    nameField(), textField('Reason', {name: 'reason', required: true, maxlength: 250}),
    choiceField('For', {name: 'seconds'}, DURATIONS), h('button', null, 'Silence'));
}

/** @param {number} id */
export function endSilenceButton(id) {
  return h('button', {onclick: () => change('The silence has ended.', () => send('DELETE', `silences/${id}`))},
    'End the silence');
}
