// Every fault that is kept, filtered.

import {go, href} from '../core/address.js';
import {getOrRefusal} from '../core/api.js';
import {h, submitted} from '../core/dom.js';
import {count} from '../core/format.js';
import {faultTable} from '../parts/faults.js';
import {card, choiceField, empty, pageHeading, pager, textField, toggle} from '../parts/layout.js';

const FAULTS_SHOWN = 50;
const KINDS = ['blackhole', 'loss', 'unreachable', 'mtu', 'down', 'overlay', 'flap', 'corruption', 'latency',
  'loop', 'miscabled', 'congestion', 'pfc-storm', 'telemetry'];
const FILTERS = ['state', 'kind', 'device', 'port', 'job', 'since', 'until'];

/** @param {URLSearchParams} params */
function filterForm(params) {
  /** @param {string} name */
  const named = name => ({name, value: params.get(name) || ''});
  return h('form.card.fields', {id: 'filters',
    onsubmit: submitted(fields => go(href('history', {...fields, sort: params.get('sort')})))},
  choiceField('State', named('state'), [['', 'any'], ['open', 'open'], ['closed', 'closed']]),
  choiceField('Kind', named('kind'), ['', ...KINDS].map(kind => [kind, kind || 'any'])),
  textField('Device', named('device')), textField('Port', {...named('port'), placeholder: 'device:port'}),
  textField('Job', named('job')), textField('Since', {...named('since'), placeholder: '15m, 2h, 7d'}),
  textField('Until', {...named('until'), placeholder: 'or a UTC time'}),
  h('button.primary', null, 'Filter'), h('a.button', {href: href('history')}, 'Clear'));
}

/** @param {Faults} found @param {URLSearchParams} params */
function results({faults, total, total_exact: exact}, params) {
  return card((exact === false ? 'Over ' : '') + count(total, 'fault'),
    toggle(params, 'sort', [['latest', 'Latest first'], ['cost', 'Costliest first']]),
    faults.length ? faultTable(faults) : empty('No fault matches.'),
    pager(params, FAULTS_SHOWN, total, exact === false ? 'or more' : 'faults'));
}

/** @type {View<Faults | Error>} */
export const historyView = {
  section: 'history',
  load: params => getOrRefusal('faults', {
    ...Object.fromEntries([...FILTERS, 'offset'].map(name => [name, params.get(name)])),
    state: params.get('state') || 'all', sort: params.get('sort') || 'latest', limit: FAULTS_SHOWN}),
  title: () => 'History',
  draw: (found, params) => [
    pageHeading('History'),
    filterForm(params),
    found instanceof Error ? h('p.notice', {role: 'alert'}, found.message) : results(found, params),
  ],
};
