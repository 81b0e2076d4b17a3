// The bar above every view, and the alarm that says when the console cannot be believed.

import {href} from '../core/address.js';
import {byId, h, render} from '../core/dom.js';
import {count, duration} from '../core/format.js';
import {dataAge, live, outOfTouch, relieved, sensors, silenceMs} from '../core/live.js';
import {showing} from '../core/stage.js';
import {switchTheme, theme} from '../core/theme.js';
import {SECTIONS, showKeys} from './keys.js';
import {mark} from './marks.js';
import {searchBox} from './search_box.js';

const KAFKA_PATIENCE_S = 5;

/** @param {Service} service */
export function serviceName(service) {
  const server = service.server ? ` on ${service.server}` : '';
  return service.name + server + (service.plane ? ` of plane ${service.plane}` : '');
}

function downServices() {
  return live.status ? sensors(live.status).filter(service => !service.up) : [];
}

/** Only what does not change is announced, so that a screen reader says it once. */
function alarm() {
  const down = downServices();
  const history = live.status && live.status.history;
  if (outOfTouch()) {
    return h('div.alarm.faulty', {key: 'lost'},
      h('strong', {role: 'alert'}, `No contact with the localizer: ${live.problem || 'no answer'}.`),
      live.status ? ` Everything below is at least ${duration(silenceMs() / 1000)} old and may be wrong.` : '',
      ' Retrying.');
  }
  if (down.length) {
    return h('div.alarm.suspect', {key: 'blind'},
      h('strong', {role: 'alert'},
        `Not reporting: ${down.slice(0, 4).map(serviceName).join(', ')}${down.length > 4 ? '…' : '.'}`),
      ' New faults may go unseen. ', h('a', {href: href('coverage')}, 'See the coverage'));
  }
  if (history && !history.ok) {
    return h('div.alarm.suspect', {key: 'history'},
      h('strong', {role: 'alert'}, 'History is not being saved.'), ` Detection goes on. ${history.problem}`);
  }
  const gone = new Set(live.status ? relieved(live.status).map(server => server.name) : []);
  return gone.size > 0 && h('div.alarm.suspect', {key: 'gone'},
    h('strong', {role: 'alert'}, `Probe server gone: ${[...gone].join(', ')}.`),
    ' The others take over. ', h('a', {href: href('coverage')}, 'See the coverage'));
}

/** The console is right then, but those who rely on pages or on Kafka hear nothing. */
function deliveryAlarm() {
  if (!live.status || outOfTouch()) return false;
  const failing = live.status.notifiers.filter(one => one.counters.failing).map(one => one.name);
  const silent = live.status.services.some(({counters}) =>
    counters && counters.kafka_silent_seconds >= KAFKA_PATIENCE_S);
  const news = [failing.length > 0 && `Pages are not reaching ${failing.join(', ')}.`,
    silent && 'No Kafka broker answers.'].filter(Boolean).join(' ');
  return news && h('div.alarm.suspect', {key: 'delivery', id: 'delivery'},
    h('strong', {role: 'alert'}, news), " Faults wait to be sent. The localizer's log says why.");
}

function pulse() {
  const age = live.status && dataAge(live.status);
  /** @type {[State, string]} */
  const [state, text] = outOfTouch() ? ['faulty', 'No contact']
    : !live.status ? ['unknown', 'Connecting']
      : age === null ? ['unknown', 'No data']
        : downServices().length ? ['suspect', `Stale · ${duration(age)}`]
          : ['healthy', `Live · ${duration(age)}`];
  return h('a.pulse', {href: href('coverage'), title: 'The age of the data'}, mark(state), text);
}

function navigation() {
  const open = live.status ? live.status.faults.open : 0;
  return h('nav', {'aria-label': 'Sections'}, SECTIONS.map(({view, name}) =>
    h('a', {href: href(view), 'aria-current': showing().section === view && 'page'}, name,
      !view && open > 0 && h('span.count', {title: count(open, 'open fault')}, open))));
}

function setTitle() {
  const open = live.status ? live.status.faults.open : 0;
  const prefix = outOfTouch() ? '(No contact) ' : open ? `(${open}) ` : '';
  const title = prefix + [showing().title, 'Faultline'].filter(Boolean).join(' · ');
  if (document.title !== title) document.title = title;
}

export function drawHeader() {
  render(byId('top'), [
    h('button.skip', {onclick: () => byId('view').focus()}, 'Skip to the content'),
    h('header', null,
      h('a.brand', {href: href('')}, h('img', {src: 'console/icon.svg', alt: ''}), 'Faultline'),
      navigation(), searchBox(drawHeader), pulse(),
      h('button.plain', {id: 'theme', onclick: switchTheme},
        theme() === 'dark' ? 'Light' : 'Dark'),
      h('button.plain', {onclick: showKeys, 'aria-label': 'Keyboard shortcuts'}, '?')),
    alarm(), deliveryAlarm()]);
  document.body.classList.toggle('stale', outOfTouch());
  setTitle();
}
