// A pod's leaves by its spines, or a core's switches by the pods.

import {href} from '../core/address.js';
import {get} from '../core/api.js';
import {h} from '../core/dom.js';
import {capital, count} from '../core/format.js';
import {grid} from '../parts/grid.js';
import {card, orderToggle, pageHeading, pager} from '../parts/layout.js';
import {STATE_OF, legend, tallyText, tallyWorst} from '../parts/marks.js';
import {trail} from '../parts/names.js';

const SIDE = 64;

/** @param {Tally} tally */
function letter(tally) {
  return (tallyWorst(tally) || '.')[0];
}

/** @param {SwitchSummary} one @param {'links' | 'nics'} what */
function describeSwitch(one, what) {
  return {text: `${what === 'nics' ? 'NICs' : 'Links'} of ${one.name}: ${tallyText(one[what]) || 'none'}`,
    address: href('device', {name: one.name})};
}

/** @param {Matrix} matrix @param {number} row @param {number} column */
function describeCables({rows, columns}, row, column) {
  const {name, cells} = rows[row], peer = columns[column], state = STATE_OF[cells[column]];
  return {text: `${name} – ${peer.name}: ${state || 'no cable'}`,
    address: state ? href('device', 'group' in peer ? {name, group: peer.group} : {name, peer: peer.name}) : ''};
}

/** @param {Matrix} matrix */
function podGrid(matrix) {
  const {rows} = matrix, spines = /** @type {SwitchSummary[]} */ (matrix.columns);
  return grid({
    label: `The leaves and spines of ${matrix.name}`,
    rows: ['all links', ...rows.map(row => row.name)],
    columns: ['all links', 'NICs', ...spines.map(spine => spine.name)],
    cells: [`..${spines.map(spine => letter(spine.links)).join('')}`,
      ...rows.map(row => letter(row.links) + letter(row.nics) + row.cells)],
    margins: [1, 2],
    describe(row, column) {
      if (row && column < 2) return describeSwitch(rows[row - 1], column ? 'nics' : 'links');
      if (row) return describeCables(matrix, row - 1, column - 2);
      return column < 2 ? {text: 'Sums for each switch', address: ''} : describeSwitch(spines[column - 2], 'links');
    },
  });
}

/** @param {Matrix} matrix */
function coreGrid(matrix) {
  const {rows, columns} = matrix;
  return rows.length > 0 && grid({
    label: `The switches of ${matrix.name} and the pods`,
    rows: rows.map(row => row.name),
    columns: ['all links', ...columns.map(pod => pod.name)],
    cells: rows.map(row => letter(row.links) + row.cells),
    margins: [0, 1],
    describe: (row, column) => column ? describeCables(matrix, row, column - 1) : describeSwitch(rows[row], 'links'),
  });
}

/** @type {View<Matrix>} */
export const groupView = {
  section: 'map',
  load: params => get('map/group', {id: params.get('id'), row: params.get('row'), column: params.get('column'),
    limit: SIDE, sort: params.get('sort') || 'worst'}),
  title: matrix => capital(matrix.name),
  draw(matrix, params) {
    const pod = matrix.kind === 'pod', {rows_total: rows, columns_total: columns} = matrix;
    return [
      trail(null, matrix.name),
      pageHeading(capital(matrix.name),
        pod ? `${count(rows, 'leaf', 'leaves')} and ${count(columns, 'spine')}`
          : `${count(rows, 'switch', 'switches')} above ${count(columns, 'pod')}`,
        pod && h('a.button', {href: href('hosts', {group: matrix.id})}, 'Its hosts')),
      card(pod ? 'Cables from each leaf to each spine' : 'Cables from each switch to each pod',
        orderToggle(params), legend(),
        pager(params, SIDE, rows, pod ? 'leaves' : 'switches', 'row'),
        pager(params, SIDE, columns, pod ? 'spines' : 'pods', 'column'),
        pod ? podGrid(matrix) : coreGrid(matrix)),
    ];
  },
};
