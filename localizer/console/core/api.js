// Requests to the localizer, with the token if it wants one.

import {queryText} from './address.js';
import {askForToken, token} from './token.js';

const PATIENCE_MS = 15000;

/** The localizer answered, and said no. Any other error means that it did not answer. */
export class Refusal extends Error {}

/** @param {string} route @param {RequestInit} options @param {number} patienceMs @returns {Promise<any>} */
async function request(route, options, patienceMs) {
  const offered = token();
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), patienceMs);
  const headers = {...options.headers, ...(offered ? {Authorization: `Bearer ${offered}`} : {})};
  let response, text;
  try {
    response = await fetch(`api/v1/${route}`, {...options, headers, signal: timeout.signal});
    text = await response.text();
  } catch {
    throw new Error(timeout.signal.aborted ? `no answer within ${patienceMs / 1000} s` : 'no connection');
  } finally {
    clearTimeout(timer);
  }
  if (response.status === 401) {
    await askForToken(offered);
    return request(route, options, patienceMs);
  }
  if (!(response.headers.get('Content-Type') || '').includes('json'))
    throw new Error(`something else answered, with status ${response.status}`);
  if (!response.ok) throw new Refusal(JSON.parse(text).error);
  return JSON.parse(text);
}

/** @param {string} route @param {Query} [query] @param {number} [patienceMs] */
export function get(route, query = {}, patienceMs = PATIENCE_MS) {
  return request(route + queryText(query), {}, patienceMs);
}

/**
 * For a part of a view that the rest can do without.
 * @param {string} route @param {Query} [query]
 */
export function getOrRefusal(route, query) {
  return get(route, query).catch(error => error instanceof Refusal ? error : Promise.reject(error));
}

/** @param {'POST' | 'DELETE'} method @param {string} route @param {object} [body] */
export function send(method, route, body) {
  const content = body && {headers: {'Content-Type': 'application/json'}, body: JSON.stringify(body)};
  return request(route, {method, ...content}, PATIENCE_MS);
}
