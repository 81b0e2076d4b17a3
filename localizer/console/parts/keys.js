// Keyboard shortcuts, and the dialog that lists them.

import {go, href} from '../core/address.js';
import {byId, h, render} from '../core/dom.js';
import {switchTheme} from '../core/theme.js';

export const SECTIONS = [
  {view: '', name: 'Verdict', key: 'v'},
  {view: 'map', name: 'Map', key: 'm'},
  {view: 'hosts', name: 'Hosts', key: 'n'},
  {view: 'jobs', name: 'Jobs', key: 'j'},
  {view: 'steering', name: 'Steering', key: 'a'},
  {view: 'history', name: 'History', key: 'h'},
  {view: 'silences', name: 'Silences', key: 's'},
  {view: 'coverage', name: 'Coverage', key: 'c'},
];

export function showKeys() {
  const dialog = /** @type {HTMLDialogElement} */ (byId('keys'));
  const rows = [
    ['/', 'Search'], ['j  k', 'The next or the previous fault or row'], ['Enter', 'Open it'],
    ['←  ↑  ↓  →', 'Move within a map; also Home, End and the page keys'],
    ...SECTIONS.map(({key, name}) => [`g  ${key}`, name]), ['t', 'Dark or light'], ['?', 'This list']];
  render(dialog, h('div.stack', null,
    h('h2', {id: 'keys-title'}, 'Keyboard shortcuts'),
    h('dl.facts', null, rows.map(([keys, text]) =>
      [h('dt', null, keys.split('  ').map(key => h('kbd', null, key))), h('dd', null, text)])),
    h('button', {onclick: () => dialog.close()}, 'Close')));
  dialog.showModal();
}

/**
 * Moves the focus among the first links of the view's faults and rows.
 * @param {number} by
 */
function walk(by) {
  const rows = [...byId('view').querySelectorAll('.fault, .tile, tbody tr')]
    .filter(row => row.querySelector('a') || row.matches('a'));
  const at = rows.findIndex(row => row.contains(document.activeElement));
  const row = rows[at < 0 ? 0 : at + by];
  if (row) (row.querySelector('a') || /** @type {HTMLElement} */ (row)).focus();
}

/** @type {Record<string, () => void>} */
const ACTIONS = {
  '/': () => byId('search').focus(),
  '?': showKeys,
  j: () => walk(1),
  k: () => walk(-1),
  t: switchTheme,
};

export function listenToKeys() {
  let previous = '';
  addEventListener('keydown', event => {
    const typing = /** @type {Element} */ (event.target).closest('input, select, textarea, dialog');
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const section = previous === 'g' && SECTIONS.find(({key}) => key === event.key);
    previous = event.key;
    if (section) go(href(section.view));
    else if (ACTIONS[event.key]) ACTIONS[event.key]();
    else return;
    event.preventDefault();
  });
}
