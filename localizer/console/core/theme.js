// Dark or light: as the system has it, until the user chooses.

import {recall, remember} from './memory.js';

const system = matchMedia('(prefers-color-scheme: dark)');
let onChange = () => {};

export function theme() {
  return recall('theme') || (system.matches ? 'dark' : 'light');
}

function apply() {
  document.documentElement.dataset.theme = theme();
  onChange();
}

export function switchTheme() {
  remember('theme', theme() === 'dark' ? 'light' : 'dark');
  apply();
}

/** @param {() => void} changed */
export function followTheme(changed) {
  onChange = changed;
  system.addEventListener('change', apply);
  apply();
}
