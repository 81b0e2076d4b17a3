// Dark or light: as the system has it, until the user chooses.

import {recall, remember} from './memory.js';

const system = matchMedia('(prefers-color-scheme: dark)');

export function theme() {
  return recall('theme') || (system.matches ? 'dark' : 'light');
}

function apply() {
  document.documentElement.dataset.theme = theme();
}

export function switchTheme() {
  remember('theme', theme() === 'dark' ? 'light' : 'dark');
  apply();
}

export function followTheme() {
  system.addEventListener('change', apply);
  apply();
}
