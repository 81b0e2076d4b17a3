// A switch or a host, cable by cable.

import {href} from '../core/address.js';
import {get, getOrRefusal} from '../core/api.js';
import {h} from '../core/dom.js';
import {NOTHING, brief, count} from '../core/format.js';
import {linkState} from '../parts/comparison.js';
import {faultTable} from '../parts/faults.js';
import {card, empty, joined, orderToggle, pageHeading, pager, table, unlessRefused} from '../parts/layout.js';
import {badge} from '../parts/marks.js';
import {deviceLink, deviceOf, portLink, trail} from '../parts/names.js';

const CABLES_SHOWN = 128, FAULTS_SHOWN = 5;

/** @param {URLSearchParams} params */
async function load(params) {
  const name = params.get('name');
  /** @type {DeviceMap} */
  const map = await get('map/device', {name, peer: params.get('peer'), group: params.get('group'),
    limit: CABLES_SHOWN, offset: params.get('offset'), sort: params.get('sort') || 'worst'});
  /** @type {Faults | Error} */
  const past = await getOrRefusal('faults', {state: 'all', device: name, limit: FAULTS_SHOWN});
  return {...map, past};
}

/** @param {Cable} cable */
function nicText({nic}) {
  return nic ? [h('span.name', null, nic.address), h('span.quiet', null, ` rail ${nic.rail} `),
    nic.sight !== 'seen' && h('span.tag', null, nic.sight)] : NOTHING;
}

/** @param {Cable[]} cables */
function cableTable(cables) {
  const nics = cables.some(cable => cable.nic);
  return table(['Port', 'Leads to', 'Sending', 'Receiving', '>Probes/s out', '>In', ...(nics ? ['NIC'] : [])],
    cables, cable => cable.out.from, cable => [
      portLink(cable.out.from),
      [h('span.quiet', {title: cable.heading}, {up: '↑ ', down: '↓ ', across: '↔ '}[cable.heading]),
        deviceLink(deviceOf(cable.out.to)), h('span.name.quiet', null, cable.out.to.replace(/^[^:]*/, ''))],
      linkState(cable.out), linkState(cable.in), brief(cable.out.probes_per_s), brief(cable.in.probes_per_s),
      ...(nics ? [nicText(cable)] : [])]);
}

/** @param {Device} device */
function description({type, role, address, mirror}) {
  const mirrorText = mirror === 'none' ? 'it cannot mirror'
    : mirror && badge(mirror === 'live' ? 'healthy' : 'unknown', `mirror stream ${mirror}`);
  return joined([role || type, address, mirrorText].filter(Boolean), ' · ');
}

/** @type {View<Awaited<ReturnType<load>>>} */
export const deviceView = {
  section: 'map',
  load,
  title: ({device}) => device.name,
  draw({device, cables, total, past}, params) {
    const {name} = device, narrowed = params.has('peer') || params.has('group');
    const listed = past instanceof Error || past.total > 0;
    return [
      trail(device.group, name),
      pageHeading(h('span.name', null, name), description(device), h('span.meta', null,
        device.type === 'host' && h('a.button', {href: href('job', {name})}, 'Explain'),
        h('a.button', {href: href('silences', {place: name})}, 'Silence…'))),
      listed && card('Faults', h('a', {href: href('history', {device: name})}, 'All of them'),
        unlessRefused(past, ({faults}) => faultTable(faults))),
      card(count(total, 'cable') + (narrowed ? ` to ${params.get('peer') || 'one pod'}` : ''),
        narrowed ? h('a', {href: href('device', {name})}, 'All its cables') : orderToggle(params),
        total ? cableTable(cables) : empty('The topology gives it no such cable.'),
        pager(params, CABLES_SHOWN, total, 'cables')),
    ];
  },
};
