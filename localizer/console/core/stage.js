// Shows the view that the address names, and keeps it fresh.

import {here} from './address.js';
import {Refusal} from './api.js';
import {byId, h, render} from './dom.js';
import {duration} from './format.js';
import {outOfTouch, rest} from './live.js';

const REFRESH_MS = 2000;
/** A view that is slow to load waits this many times as long, to spare the localizer. */
const REST_PER_COST = 5;
const LOADING_AFTER_MS = 200;
/** The parameters that say what a view is about. A change of the others keeps focus and scroll. */
const SUBJECTS = ['id', 'name', 'port', 'q'];

/**
 * @typedef {object} Visit
 * @property {View<any>} view
 * @property {URLSearchParams} params
 * @property {string} subject
 * @property {any} data
 * @property {Error | null} error
 * @property {number} loadedMs
 * @property {number} asked how many loads were begun
 * @property {number} shown the latest of them that has ended
 */

/** @type {Visit | null} */
let visit = null;
/**
 * The scroll position of each entry of the history.
 * @type {Map<string, number>}
 */
const positions = new Map();
let onDrawn = () => {};

export function showing() {
  return {section: visit ? visit.view.section : '',
    title: visit && visit.data ? visit.view.title(visit.data) : ''};
}

/** @param {Visit} shown */
function content({view, params, data, error, loadedMs}) {
  if (!data && !error) return h('p.empty', {role: 'status'}, 'Loading…');
  if (!data) {
    return h('section.card.empty', {role: 'alert'},
      h('h1', null, error instanceof Refusal ? 'This cannot be shown' : 'No answer from the localizer'),
      h('p', null, error && error.message), h('a', {href: '#/'}, 'Back to the verdict'));
  }
  return [
    error && !outOfTouch() && h('p.notice', {role: 'alert'},
      `This view is ${duration((Date.now() - loadedMs) / 1000)} old. Its refresh failed: ${error.message}`),
    view.draw(data, params)];
}

export function redraw() {
  if (visit) render(byId('view'), h('div.page', {key: visit.subject}, content(visit)));
  onDrawn();
}

/** Loads the view again. An answer that a later one has overtaken is dropped. */
export async function refresh() {
  const mine = visit;
  if (!mine) return;
  const turn = ++mine.asked;
  const outcome = await mine.view.load(mine.params).then(
    data => ({data, error: null, loadedMs: Date.now()}), error => ({error}));
  if (mine !== visit || turn < mine.shown) return;
  Object.assign(mine, outcome, {shown: turn});
  redraw();
}

/** @param {(name: string) => View<any>} findView */
async function arrive(findView) {
  const {view: name, params} = here();
  const subject = JSON.stringify([name, ...SUBJECTS.map(key => params.get(key))]);
  const left = visit, position = positions.get(history.state);
  const same = left !== null && left.subject === subject;
  /** @type {Visit} */
  const mine = {view: findView(name), params, subject, data: same ? left.data : null, error: null,
    loadedMs: same ? left.loadedMs : 0, asked: 0, shown: 0};
  visit = mine;
  if (!history.state) history.replaceState(String(Math.random()), '');
  const loading = setTimeout(redraw, LOADING_AFTER_MS);
  await refresh();
  clearTimeout(loading);
  if (mine !== visit || same) return;
  if (left && !byId('search').matches(':focus')) byId('view').focus({preventScroll: true});
  scrollTo(0, position || 0);
}

/** @param {(name: string) => View<any>} findView @param {() => void} drawn */
export async function runStage(findView, drawn) {
  onDrawn = drawn;
  history.scrollRestoration = 'manual';
  addEventListener('scroll', () => positions.set(history.state, scrollY), {passive: true});
  addEventListener('hashchange', () => arrive(findView));
  await arrive(findView);
  for (let costMs = 0; ;) {
    await rest(Math.max(REFRESH_MS, Math.min(REST_PER_COST * costMs, 5 * REFRESH_MS)));
    const began = performance.now();
    if (!document.hidden) await refresh();
    costMs = performance.now() - began;
  }
}
