// Hosts by rails. A bad host is a column, and a bad rail a row.

import {hereWith, href} from '../core/address.js';
import {h} from '../core/dom.js';
import {grid} from './grid.js';
import {STATE_OF} from './marks.js';

const BAND_HOSTS = 64;

/** @param {Rails} map @param {{cells: string}[]} columns */
function byRail({rails}, columns) {
  return {rows: rails.map((_, rail) => `rail ${rail}`),
    cells: rails.map((_, rail) => columns.map(column => column.cells[rail]).join(''))};
}

/** @param {Rails} map */
export function hostBands(map) {
  /** @type {Rails['hosts'][]} */
  const bands = [];
  for (let first = 0; first < map.hosts.length; first += BAND_HOSTS)
    bands.push(map.hosts.slice(first, first + BAND_HOSTS));
  return h('div.bands', null, bands.map(hosts => grid({
    ...byRail(map, hosts),
    label: `Hosts ${hosts[0].name} to ${hosts[hosts.length - 1].name} by rail`,
    columns: hosts.map(host => host.name),
    span: bands[0].length,
    describe: (rail, i) => ({text: `${hosts[i].name}, rail ${rail}: ${STATE_OF[hosts[i].cells[rail]] || 'no NIC'}`,
      address: href('device', {name: hosts[i].name})}),
  })));
}

/**
 * Every host at once, many to a column.
 * @param {Rails} map
 */
export function hostBlocks(map) {
  const {blocks} = map;
  return grid({
    ...byRail(map, blocks),
    label: 'All hosts in blocks, by rail',
    columns: blocks.map(block => block.first),
    describe: (rail, i) => ({
      text: `${blocks[i].first} – ${blocks[i].last}, rail ${rail}: at worst ` +
        (STATE_OF[blocks[i].cells[rail]] || 'no NIC'),
      address: hereWith({sort: 'topology', offset: blocks[i].offset || null})}),
  });
}
