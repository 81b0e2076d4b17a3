// Names from the fabric and from jobs, as links to their views.

import {href} from '../core/address.js';
import {h} from '../core/dom.js';

/**
 * A device's name has no colon.
 * @param {string} port
 */
export function deviceOf(port) {
  return port.split(':')[0];
}

/** @param {string} name */
export function deviceLink(name) {
  return h('a.name', {href: href('device', {name})}, name);
}

/** @param {string} port */
export function portLink(port) {
  return h('a.name', {href: href('link', {port})}, port);
}

/** @param {string} name a port or a device */
export function placeLink(name) {
  return name.includes(':') ? portLink(name) : deviceLink(name);
}

/** @param {string} name @param {string | null} [at] the time to explain it at */
export function jobLink(name, at) {
  return h('a.name', {href: href('job', {name, at})}, name);
}

/** @param {number} id @param {Child} [text] */
export function faultLink(id, text = `Fault ${id}`) {
  return h('a', {href: href('fault', {id})}, text);
}

/** @param {Component} component */
export function componentLink(component) {
  if (component.type !== 'link') return placeLink(component.name);
  return h('a.name', {href: href('link', {port: component.from})},
    `${component.from} ${component.both_directions ? '↔' : '→'} ${component.to}`);
}

/**
 * The way up from a view of the map.
 * @param {Device['group']} group @param {...Child} below
 */
export function trail(group, ...below) {
  const steps = [h('a', {href: href('map')}, 'Fabric'),
    group && h('a', {href: href('group', {id: group.id})}, group.name), ...below];
  return h('nav.trail', {'aria-label': 'Place in the fabric'},
    steps.filter(Boolean).map(step => h('span', null, step)));
}
