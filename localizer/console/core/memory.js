// What the browser remembers. It may refuse to, and then things last as long as the page.

/** @typedef {'localStorage' | 'sessionStorage'} Shelf */

/** @type {Map<string, string>} */
const held = new Map();

/** @param {string} name @param {Shelf} [shelf] */
export function recall(name, shelf = 'localStorage') {
  try {
    return held.get(name) || window[shelf].getItem(`faultline.${name}`) || '';
  } catch {
    return '';
  }
}

/** @param {string} name @param {string} value @param {Shelf} [shelf] */
export function remember(name, value, shelf = 'localStorage') {
  held.set(name, value);
  try {
    window[shelf].setItem(`faultline.${name}`, value);
  } catch {
    // It is held above.
  }
}
