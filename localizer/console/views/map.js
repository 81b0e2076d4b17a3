// The top of the map.

import {get} from '../core/api.js';
import {groupTiles, wiringDiagram} from '../parts/fabric.js';
import {card, orderToggle, pageHeading, pager} from '../parts/layout.js';
import {legend} from '../parts/marks.js';

const GROUPS_SHOWN = 120;

/** @type {View<Overview>} */
export const mapView = {
  section: 'map',
  load: params =>
    get('map', {limit: GROUPS_SHOWN, offset: params.get('offset'), sort: params.get('sort') || 'worst'}),
  title: () => 'Map',
  draw: (map, params) => [
    pageHeading('Fabric', 'Each mark shows the worst of what it stands for. Open a pod, then a switch, then a link.'),
    map.wiring && card('Switches', null, wiringDiagram(map.wiring)),
    card('Pods and cores', orderToggle(params), groupTiles(map.groups),
      pager(params, GROUPS_SHOWN, map.total, 'groups'), legend()),
  ],
};
