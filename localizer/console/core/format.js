// Numbers and times as words. Times are in UTC, like those of the API and the logs.

export const NOTHING = '–';

const WHOLE = new Intl.NumberFormat('en');
const BRIEF = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});

/** @param {number} value */
export function number(value) {
  return WHOLE.format(value);
}

/**
 * Three digits at most.
 * @param {number | null | undefined} value @param {string} [unit]
 */
export function brief(value, unit = '') {
  return typeof value === 'number' ? BRIEF.format(value).replace('B', 'G') + unit : NOTHING;
}

/** @param {number} value @param {string} one @param {string} [many] */
export function count(value, one, many = `${one}s`) {
  return `${number(value)} ${value === 1 ? one : many}`;
}

/**
 * Never rounds to 0% or 100%, which would say none or all.
 * @param {number | null} share
 */
export function percent(share) {
  if (share === null) return NOTHING;
  if (share > 0.999 && share < 1) return '99.9%';
  return `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;
}

/** @param {number | null | undefined} seconds */
export function duration(seconds) {
  if (typeof seconds !== 'number') return NOTHING;
  const s = Math.max(seconds, 0);
  if (s < 10) return `${s.toFixed(1)} s`;
  if (s < 120) return `${Math.floor(s)} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min`;
  if (s < 172800) return `${Math.floor(s / 3600)} h ${Math.floor(s % 3600 / 60)} min`;
  return `${Math.floor(s / 86400)} days`;
}

/** @param {number | null} ms */
export function milliseconds(ms) {
  if (ms === null) return NOTHING;
  return ms < 1000 ? `${Number(ms.toPrecision(3))} ms` : `${(ms / 1000).toFixed(2)} s`;
}

/** @param {number} ms */
export function clock(ms) {
  return new Date(ms).toISOString().slice(11, 19);
}

/** @param {string | null} time */
export function moment(time) {
  return time ? `${time.slice(0, 10)} ${time.slice(11, 19)} UTC` : NOTHING;
}

/** @param {Cost | undefined} cost */
export function gpuHours(cost) {
  if (!cost || cost.gpu_hours === null) return NOTHING;
  const hours = cost.gpu_hours;
  return hours >= 100 ? number(Math.round(hours)) : hours > 0 && hours < 0.01 ? '<0.01' : hours.toFixed(2);
}

/**
 * Ascending numbers as "0–7, 12", cut off after some runs.
 * @param {number[]} values @param {number} most
 */
export function ranges(values, most) {
  const runs = [];
  let i = 0;
  for (; i < values.length && runs.length < most; i++) {
    const first = values[i];
    while (values[i + 1] === values[i] + 1) i++;
    runs.push(values[i] === first ? first : `${first}–${values[i]}`);
  }
  return runs.join(', ') + (i < values.length ? ` and ${number(values.length - i)} more` : '');
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {Job} job */
export function jobShape({parallel}) {
  return parallel ? Object.entries(parallel).map(([axis, size]) => `${axis} ${size}`).join(' × ') : '';
}
