// Maintenance: the silences in force, and a form for another.

import {get} from '../core/api.js';
import {count, moment} from '../core/format.js';
import {endSilenceButton, outcomeLine, silenceForm} from '../parts/actions.js';
import {card, empty, pageHeading, table} from '../parts/layout.js';
import {placeLink} from '../parts/names.js';

const SILENCES_MAX = 1024;

/** @param {Silence} silence */
function row({id, device, port, reason, by, until}) {
  const place = port || device;
  return [place ? placeLink(place) : 'everything', reason, by, moment(until), endSilenceButton(id)];
}

/** @type {View<{silences: Silence[]}>} */
export const silencesView = {
  section: 'silences',
  load: () => get('silences', {limit: SILENCES_MAX}),
  title: () => 'Silences',
  draw: ({silences}, params) => [
    pageHeading('Silences', 'A silenced fault is still found and shown, but pages nobody.'),
    card('New silence', null, silenceForm(null, params.get('place') || ''), outcomeLine()),
    card(`${count(silences.length, 'silence')} in force`, null, silences.length
      ? table(['Place', 'Reason', 'By', 'Until', 'Action'], silences, silence => silence.id, row)
      : empty('Nothing is silenced.')),
  ],
};
