// For an address that names no view.

import {Refusal} from '../core/api.js';

/** @type {View<never>} */
export const missingView = {
  section: 'missing',
  load: () => Promise.reject(new Refusal('The console has no view at this address.')),
  title: () => '',
  draw: () => null,
};
