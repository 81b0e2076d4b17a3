// The heat map of every host's NICs, or of one pod's or one job's.

import {href} from '../core/address.js';
import {get} from '../core/api.js';
import {h} from '../core/dom.js';
import {NOTHING, capital, count, number} from '../core/format.js';
import {hostBands, hostBlocks} from '../parts/heat_map.js';
import {card, empty, orderToggle, pageHeading, pager, table} from '../parts/layout.js';
import {STATES, badge, legend} from '../parts/marks.js';
import {jobLink} from '../parts/names.js';

const HOSTS_SHOWN = 256;

/** @param {Tally[]} rails */
function railTable(rails) {
  return table(['Rail', ...STATES.map(state => `>${capital(state)}`)], [...rails.keys()], rail => rail, rail => [
    `rail ${rail}`,
    ...STATES.map(state => rails[rail][state] ? badge(state, number(rails[rail][state])) : NOTHING)]);
}

/** @type {View<Rails>} */
export const hostsView = {
  section: 'hosts',
  load: params => get('map/hosts', {job: params.get('job'), group: params.get('group'), limit: HOSTS_SHOWN,
    offset: params.get('offset'), sort: params.get('sort') || 'worst'}),
  title: () => 'Hosts',
  draw(map, params) {
    const job = params.get('job'), group = params.get('group');
    return [
      pageHeading('Hosts by rail',
        [count(map.total, 'host'), job && [' of ', jobLink(job)], group && ` of pod ${group}`,
          '. A bad host shows as a column, and a bad rail or leaf as a row.'],
        (job || group) && h('a.button', {href: href('hosts')}, 'All hosts')),
      map.total > HOSTS_SHOWN && card(`All of them, ${number(map.blocks[1].offset)} to a column`, null,
        hostBlocks(map)),
      card('Each NIC', orderToggle(params), legend(), pager(params, HOSTS_SHOWN, map.total, 'hosts'),
        map.hosts.length ? hostBands(map) : empty('There are no hosts here.')),
      map.total > 0 && card('NICs on each rail', null, railTable(map.rails)),
    ];
  },
};
