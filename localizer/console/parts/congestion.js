// Where flows compete: in the fabric, and on one link.

import {h} from '../core/dom.js';
import {NOTHING, brief, count, duration, milliseconds, number, percent} from '../core/format.js';
import {card, empty, facts, joined, table} from './layout.js';
import {badge} from './marks.js';
import {componentLink, deviceLink, jobLink, portLink} from './names.js';

const STRIP_WIDTH = 1000, STRIP_HEIGHT = 40, WINDOWS_LISTED = 32;

/**
 * Steps are short, so it has the milliseconds.
 * @param {string | null} time
 */
function instant(time) {
  return time ? time.slice(11, 23) : NOTHING;
}

/** @param {string[]} jobs */
function jobLinks(jobs) {
  return jobs.length > 0 && joined(jobs.map(name => jobLink(name)));
}

/** @param {number} shown @param {number} total */
function worstOf(shown, total) {
  return shown < total && `${shown} of ${number(total)}`;
}

/** @param {Congestion} congestion */
export function collisionsCard({flows, collisions, collisions_total: total, links_taking_turns: turns}) {
  return card('Collisions', worstOf(collisions.length, total),
    total ? table(['Link', '>Flows', '>Slowdown', 'Next, UTC', 'Jobs'], collisions, one => one.from, one => [
      componentLink({type: 'link', from: one.from, to: one.to}), one.profile.flows, `${one.slowdown.toFixed(2)}×`,
      instant(one.next_at), jobLinks(one.jobs) || NOTHING])
      : empty(flows.total ? 'None among the flows whose paths are known.' : 'No flows are seen, so none can be.'),
    flows.total > 0 && h('p.quiet', null, `Paths are fresh for ${number(flows.with_path)} of ` +
      `${count(flows.total, 'flow')}. Flows only take turns on ${count(turns, 'link')}.`));
}

/** @param {Congestion} congestion */
export function unevenCard({uneven, uneven_total: total}) {
  const headings = ['Switch', 'Finding', '>Unused uplinks', '>Flows', 'Fullest', '>Its load', '>Mean load',
    'Loads from'];
  return card('Uneven switches', worstOf(uneven.length, total),
    total ? table(headings, uneven, one => one.switch, one => [
      deviceLink(one.switch), one.polarized ? badge('suspect', 'polarized') : 'uneven',
      `${one.unused} of ${one.uplinks}`, number(one.flows), portLink(one.fullest), percent(one.most_load),
      percent(one.mean_load), one.loads_from]) : empty('None is seen to use its uplinks unevenly.'));
}

/** @param {LinkOutlook} outlook */
function profileFacts({profile, jobs}) {
  /** @param {number | null} share */
  const known = share => share !== null && percent(share);
  return facts([
    ['Room', profile.usable ? `${percent(profile.remaining)} of its usual speed` : badge('suspect', 'out of use')],
    ['Flows seen', profile.flows ? `${number(profile.flows)}, a load of ${percent(profile.flows_load)}` : 'none'],
    ['Jobs', jobLinks(jobs)],
    ['Counters', profile.age_s === null ? 'none, or stale' : `${duration(profile.age_s)} old`],
    ['Load', known(profile.load)],
    ['Queue', profile.queue_bytes !== null && brief(profile.queue_bytes, 'B')],
    ['ECN marks', known(profile.ecn_share)],
    ['Paused', known(profile.paused_share)],
    ['Dropped', known(profile.drop_share)]]);
}

/** @param {LinkWindow[]} windows */
function windowStrip(windows) {
  const start = Date.parse(windows[0].from), span = Date.parse(windows[windows.length - 1].until) - start || 1;
  const most = Math.max(...windows.map(one => one.flows));
  /** @param {string} time */
  const x = time => STRIP_WIDTH * (Date.parse(time) - start) / span;
  const d = windows.map(({from, until, flows}) =>
    `M${x(from)} ${STRIP_HEIGHT}v${-STRIP_HEIGHT * flows / (most || 1)}H${x(until)}V${STRIP_HEIGHT}z`).join('');
  const caption = `Predicted for the next ${milliseconds(span)}: at most ${count(most, 'flow')} at once`;
  return [h('svg.windows', {viewBox: `0 0 ${STRIP_WIDTH} ${STRIP_HEIGHT}`, preserveAspectRatio: 'none',
    'aria-hidden': 'true'}, h('path', {d})), h('p.quiet', null, caption)];
}

/** @param {LinkWindow[]} windows */
function windowList(windows) {
  return h('details', null, h('summary', null, 'The next busy and idle windows'),
    table(['From, UTC', '>For', 'Predicted'], windows.slice(0, WINDOWS_LISTED), one => windows.indexOf(one),
      ({from, until, flows}) => [instant(from), milliseconds(Date.parse(until) - Date.parse(from)),
        flows ? `busy with ${count(flows, 'flow')}` : 'idle']));
}

/** @param {LinkOutlook} outlook */
export function linkOutlook(outlook) {
  const {windows} = outlook;
  return [profileFacts(outlook), windows.length ? [windowStrip(windows), windowList(windows)]
    : empty('No windows are predicted: no flow of known timing crosses it.')];
}
