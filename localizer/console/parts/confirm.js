// Asks before something is done to the fabric, and in whose name.

import {byId, h, render, submitted} from '../core/dom.js';
import {recall, remember} from '../core/memory.js';
import {textField} from './layout.js';

/** The API takes 512 bytes, and one unit of a string can need three. */
const REASON_MAX = 170;

export function nameField() {
  return textField('Your name', {name: 'by', required: true, maxlength: 100, value: recall('name')});
}

/**
 * It stands outside the view, so a refresh cannot change what is being asked.
 * @param {Question} question @param {(fields: Record<string, string>) => unknown} act
 */
export function askFirst({title, text, verb, withReason}, act) {
  const dialog = /** @type {HTMLDialogElement} */ (byId('confirm'));
  const onsubmit = submitted(fields => {
    remember('name', fields.by);
    dialog.close();
    act(fields);
  });
  // Emptying it forgets what was typed for another question.
  render(dialog, null);
  render(dialog, h('form.stack', {onsubmit},
    h('h2', {id: 'confirm-title'}, title), h('p', null, text), nameField(),
    withReason && textField('Reason', {name: 'reason', maxlength: REASON_MAX}),
    h('p.meta', null, h('button.primary', null, verb),
      h('button', {type: 'button', onclick: () => dialog.close()}, 'Cancel'))));
  dialog.showModal();
}
