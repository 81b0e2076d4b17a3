// All that a search found.

import {href} from '../core/address.js';
import {h} from '../core/dom.js';
import {count} from '../core/format.js';
import {card, empty, pageHeading, table} from '../parts/layout.js';
import {resultAddress, search} from '../parts/search_box.js';

const RESULTS_SHOWN = 100;

/** @type {View<SearchResults>} */
export const searchView = {
  section: 'search',
  load: params => search(params.get('q') || '', RESULTS_SHOWN),
  title: () => 'Search',
  draw({results, total}, params) {
    const q = params.get('q');
    return [
      pageHeading(['Search for ', h('span.name', null, q)]),
      card((total > results.length ? `The first ${results.length} of ` : '') + count(total, 'match', 'matches'), null,
        total ? table(['Name', 'Type', 'Detail'], results, result => result.type + result.name, result =>
          [h('a.name', {href: resultAddress(result)}, result.name), result.type, result.detail])
          : empty(['No device, port, address or job matches. If it is a hostlist, ',
            h('a', {href: href('job', {name: q})}, 'explain those hosts'), '.'])),
    ];
  },
};
