// Every view has an address of the form #/name?parameters.

/**
 * Leaves out what is empty.
 * @param {Query} query
 */
export function queryText(query) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query))
    if (value || value === 0) params.set(name, String(value));
  const text = params.toString().replace(/%3A/g, ':');
  return text && `?${text}`;
}

/** @param {string} view @param {Query} [query] */
export function href(view, query = {}) {
  return `#/${view}${queryText(query)}`;
}

export function here() {
  const [view, ...query] = location.hash.replace(/^#\/?/, '').split('?');
  return {view, params: new URLSearchParams(query.join('?'))};
}

/**
 * The present view, with some parameters changed.
 * @param {Query} changes
 */
export function hereWith(changes) {
  const {view, params} = here();
  return href(view, {...Object.fromEntries(params), ...changes});
}

/** @param {string} address */
export function go(address) {
  location.hash = address;
}
