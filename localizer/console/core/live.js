// Keeps the localizer's status at hand, knows how old it is, and hears of every change of a fault.

import {get} from './api.js';

const PULSE_MS = 2000;
const STALE_MS = 7000;
const EVENT_WAIT_S = 20;
/** A storm of events makes no more refreshes than one in this time. */
const EVENT_REST_MS = 400;

export const live = {
  /** @type {Status | null} */
  status: null,
  /** Why the latest request for it failed. */
  problem: '',
  answeredMs: 0,
  /** The localizer's clock less ours. */
  offsetMs: 0,
};

/** The localizer's time, so that a wrong clock here makes no wrong ages. */
export function now() {
  return Date.now() + live.offsetMs;
}

export function silenceMs() {
  return Date.now() - live.answeredMs;
}

export function outOfTouch() {
  return Boolean(live.problem) || (live.status !== null && silenceMs() > STALE_MS);
}

/**
 * The probe servers that are gone from a plane which another still serves.
 * @param {Status} status
 */
export function relieved({servers}) {
  return servers.filter(({state, plane}) => state === 'gone' &&
    servers.some(other => other.plane === plane && other.state === 'serving'));
}

/**
 * The probers and collectors that the verdict rests on.
 * @param {Status} status
 */
export function sensors(status) {
  const gone = relieved(status);
  return status.services.filter(({name, server, plane}) => name !== 'localizer' &&
    !gone.some(one => one.name === server && one.plane === plane));
}

/**
 * Seconds since the quietest of them reported; null if one never has.
 * @param {Status} status
 */
export function dataAge(status) {
  const ages = sensors(status).map(service => service.age_s);
  if (!ages.length || ages.some(age => typeof age !== 'number')) return null;
  return Math.max(...ages.map(Number)) + (outOfTouch() ? silenceMs() / 1000 : 0);
}

/**
 * Ends early when the tab is shown or hidden.
 * @param {number} ms @returns {Promise<void>}
 */
export function rest(ms) {
  return new Promise(resolve => {
    const timer = setTimeout(wake, ms);
    function wake() {
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', wake);
      resolve();
    }
    document.addEventListener('visibilitychange', wake);
  });
}

/** @param {() => void} changed */
export async function followStatus(changed) {
  for (;;) {
    try {
      /** @type {Status} */
      const status = await get('status', {limit: 0}, STALE_MS);
      const offsetMs = Date.parse(status.time) - Date.now();
      // The status may be a second old, so small differences are not the clock's.
      if (Math.abs(offsetMs - live.offsetMs) > PULSE_MS) live.offsetMs = offsetMs;
      Object.assign(live, {status, problem: '', answeredMs: Date.now()});
    } catch (error) {
      live.problem = /** @type {Error} */ (error).message;
    }
    changed();
    await rest(PULSE_MS);
  }
}

/**
 * A hidden tab does not wait for events, since all tabs share six connections.
 * @param {() => void} changed
 */
export async function followEvents(changed) {
  /** @type {number | null} */
  let after = null;
  for (;;) {
    try {
      if (document.hidden) after = null;
      else {
        /** @type {{events: Fault[], next: number}} */
        const answer = await get('events', after === null ? {} : {after, wait: EVENT_WAIT_S, limit: 1},
          2000 * EVENT_WAIT_S);
        // One event is enough to load the view again, so the rest are skipped.
        after = answer.events.length ? (await get('events')).next : answer.next;
        if (answer.events.length) changed();
      }
    } catch {
      after = null;
      await rest(PULSE_MS);
    }
    await rest(EVENT_REST_MS);
  }
}
