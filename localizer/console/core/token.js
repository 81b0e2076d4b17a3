// Asks for the API's token, and keeps it for as long as the tab lives.

import {byId, h, render, submitted} from './dom.js';
import {recall, remember} from './memory.js';

/** @type {Promise<void> | null} */
let asking = null;

export function token() {
  return recall('token', 'sessionStorage');
}

/** @param {boolean} again @param {() => void} done */
function showDialog(again, done) {
  const dialog = /** @type {HTMLDialogElement} */ (byId('token'));
  const onsubmit = submitted(fields => {
    remember('token', fields.token, 'sessionStorage');
    dialog.onclose = null;
    dialog.close();
    render(dialog, null);
    done();
  });
  render(dialog, h('form.stack', {onsubmit},
    h('h2', {id: 'token-title'}, 'This localizer needs a token'),
    again && h('p.problem', {role: 'alert'}, 'That token was refused.'),
    h('label', null, 'Token',
      h('input', {name: 'token', type: 'password', required: true, autocomplete: 'off',
        pattern: ' *[!-~]+ *', title: 'Printable ASCII without spaces'})),
    h('p.quiet', null, 'It is the content of the file that api.token_file names. Only this tab keeps it.'),
    h('button.primary', null, 'Continue')));
  // Nothing works without it, so Escape does not dismiss it.
  dialog.onclose = () => dialog.open || dialog.showModal();
  dialog.showModal();
}

/**
 * Resolves once there is another token to try. All requests share one question.
 * @param {string} refused
 */
export function askForToken(refused) {
  if (!asking && refused !== token()) return Promise.resolve();
  asking = asking || new Promise(resolve => showDialog(Boolean(refused), () => {
    asking = null;
    resolve();
  }));
  return asking;
}
