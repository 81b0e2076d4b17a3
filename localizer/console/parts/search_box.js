// The search field, which suggests as one types.

import {go, href} from '../core/address.js';
import {get} from '../core/api.js';
import {byId, h, submitted} from '../core/dom.js';

const SUGGESTIONS = 8;
const TYPING_MS = 120;

/** @type {{results: SearchResult[], chosen: number, timer: number}} */
const box = {results: [], chosen: -1, timer: 0};

/**
 * A number may also be a fault's id.
 * @param {string} q @param {number} limit @returns {Promise<SearchResults>}
 */
export async function search(q, limit) {
  /** @type {SearchResults} */
  const found = await get('search', {q, limit});
  const id = /^(?:#|fault )(\d{1,9})$/i.exec(q);
  return id ? {results: [{type: 'fault', name: id[1], detail: ''}, ...found.results], total: found.total + 1}
    : found;
}

/** @param {SearchResult} result */
export function resultAddress({type, name}) {
  if (type === 'port') return href('link', {port: name});
  return type === 'fault' ? href('fault', {id: name}) : href(type === 'job' ? 'job' : 'device', {name});
}

function field() {
  return /** @type {HTMLInputElement} */ (byId('search'));
}

/** @param {() => void} changed draws the box again */
export function searchBox(changed) {
  /** @param {SearchResult[]} results */
  function suggest(results) {
    Object.assign(box, {results, chosen: -1});
    changed();
  }

  /** @param {string} address */
  function leaveFor(address) {
    field().value = '';
    byId('view').focus({preventScroll: true});
    go(address);
  }

  async function look() {
    const q = field().value.trim();
    const found = q ? await search(q, SUGGESTIONS).catch(() => null) : null;
    if (q === field().value.trim() && field().matches(':focus')) suggest(found ? found.results : []);
  }

  function oninput() {
    box.chosen = -1;
    clearTimeout(box.timer);
    box.timer = setTimeout(look, TYPING_MS);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const by = {ArrowDown: 1, ArrowUp: -1}[event.key];
    if (event.key === 'Escape') byId('view').focus({preventScroll: true});
    if (!by) return;
    event.preventDefault();
    box.chosen = Math.max(-1, Math.min(box.chosen + by, box.results.length - 1));
    changed();
  }

  const onsubmit = submitted(({q}) => {
    if (q) leaveFor(box.chosen < 0 ? href('search', {q}) : resultAddress(box.results[box.chosen]));
  });

  return h('form.search', {role: 'search', onsubmit},
    h('input', {id: 'search', name: 'q', placeholder: 'Host, port, address or job', autocomplete: 'off',
      spellcheck: 'false', maxlength: 255, role: 'combobox', 'aria-label': 'Search',
      'aria-controls': 'suggestions', 'aria-expanded': String(box.results.length > 0),
      'aria-activedescendant': box.chosen >= 0 && `suggestion-${box.chosen}`,
      oninput, onkeydown, onfocus: oninput, onblur: () => suggest([])}),
    h('kbd', {'aria-hidden': 'true'}, '/'),
    h('ul', {id: 'suggestions', role: 'listbox', 'aria-label': 'Suggestions', hidden: !box.results.length},
      box.results.map((result, i) => h('li', {
        id: `suggestion-${i}`, role: 'option', 'aria-selected': String(i === box.chosen),
        onmousedown: () => { leaveFor(resultAddress(result)); return false; },
      }, h('span.tag', null, result.type), h('span.name', null, result.name),
      h('span.quiet', null, result.detail)))));
}
