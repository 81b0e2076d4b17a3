// One probe's way through the fabric, hop by hop.

import {h} from '../core/dom.js';
import {milliseconds} from '../core/format.js';
import {badge} from './marks.js';
import {placeLink} from './names.js';

/** @type {Record<string, [State, string]>} */
const FATES = {
  'copy-seen': ['healthy', 'passed, copy seen'],
  'passed-unseen': ['healthy', 'passed, no copy'],
  'lost-here': ['faulty', 'lost here'],
  'maybe-lost-here': ['suspect', 'maybe lost here'],
  'not-reached': ['unknown', 'not reached'],
};

/** @param {Hop} hop @param {string} [stressed] */
function drawHop({from, to, links, leg, fate}, stressed) {
  const [state, text] = FATES[fate] || ['unknown', 'unknown'];
  return h('li', {class: `${state}${from === stressed ? ' stressed' : ''}`},
    badge(state, text),
    h('span', null, from && placeLink(from), ' → ', placeLink(to),
      links !== 1 && h('span.quiet', null, links ? ` by one of ${links} links` : ' by an unknown way')),
    h('span.quiet', null, leg));
}

/** @param {Path} path @param {string} [stressed] the port whose hop stands out */
export function hopList(path, stressed) {
  const target = path.target ? ` to ${path.target}` : '';
  const trip = path.round_trip_us === null ? 'no answer' : `answered in ${milliseconds(path.round_trip_us / 1000)}`;
  return [
    h('ol.hops', null, path.hops.map(hop => drawHop(hop, stressed))),
    h('p.quiet.small', null,
      `${path.pattern} probe${target}, source port ${path.sport}, DSCP ${path.dscp}, ${path.bytes} bytes, ${trip}`)];
}
