// What Faultline cannot see, and the cure.

import {href} from '../core/address.js';
import {get} from '../core/api.js';
import {h} from '../core/dom.js';
import {NOTHING, count, duration, number} from '../core/format.js';
import {serviceName} from '../parts/header.js';
import {card, facts, joined, pageHeading, table} from '../parts/layout.js';
import {badge} from '../parts/marks.js';
import {deviceLink, deviceOf} from '../parts/names.js';

const NAMES_SHOWN = 24;

/** @type {Record<string, State | undefined>} */
const SERVER_STATES = {quiet: 'suspect', gone: 'faulty'};

/** @param {number} seen @param {number} total */
function share(seen, total) {
  return badge(seen === total ? 'healthy' : 'unknown', `${number(seen)} of ${number(total)}`);
}

/** @param {Child[]} names @param {number} total */
function some(names, total) {
  return [joined(names), total > names.length && ` and ${number(total - names.length)} more`];
}

/** @param {Status} status */
function sightCard({links, nics, mirrors, probes}) {
  const silent = mirrors.streams.filter(stream => stream.state === 'silent');
  return card('Seen', null, facts([
    ['Links', [share(links.covered, links.total), ' ', h('a', {href: href('map')}, 'Map')]],
    ['NICs', [share(nics.covered, nics.total), ' ', h('a', {href: href('hosts')}, 'Hosts')]],
    ['Mirror streams', share(mirrors.live, mirrors.live + mirrors.silent)],
    ['Silent streams', mirrors.silent > 0 && some(silent.map(stream => deviceLink(stream.switch)), mirrors.silent)],
    ['Probes', `${number(probes.sent)} sent, ${number(probes.answered)} answered, ${number(probes.lost)} lost`]]));
}

/** @param {Status} status */
function servicesCard({services}) {
  const sensors = services.filter(service => service.name !== 'localizer');
  return card('Services', null, table(['Service', 'State', 'Port', '>Last report'], sensors, serviceName,
    service => [serviceName(service), service.up ? badge('healthy', 'up') : badge('faulty', 'not reporting'),
      service.port || NOTHING, typeof service.age_s === 'number' ? `${duration(service.age_s)} ago` : 'never']));
}

/** @param {Status} status */
function serversCard({servers}) {
  return servers.length > 0 && card('Probe servers', null,
    table(['Server', 'State', '>Plane', '>Links'], servers, server => `${server.plane} ${server.name}`,
      ({name, state, plane, links}) => [name, badge(SERVER_STATES[state] || 'healthy', state), plane, number(links)]));
}

/** @type {View<Status>} */
export const coverageView = {
  section: 'coverage',
  load: () => get('status', {limit: NAMES_SHOWN}),
  title: () => 'Coverage',
  draw: status => [
    pageHeading('Coverage', 'What no probe has passed lately is unknown, never healthy.'),
    h('div.columns', null, sightCard(status), servicesCard(status)),
    serversCard(status),
    status.nics.unseen.map(group => card(badge('unknown', `${count(group.count, 'NIC')}: ${group.cause}`), null,
      facts([['Why', group.reason], ['Cure', group.cure], ['NICs', some(group.nics.map(nic =>
        h('a.name', {href: href('device', {name: deviceOf(nic)})}, nic)), group.count)]]))),
  ],
};
