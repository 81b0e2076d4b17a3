// A job's steps and its faults on one axis of time, plotted by Chart.js if the localizer has it.

import {h} from '../core/dom.js';
import {clock, milliseconds} from '../core/format.js';
import {redraw} from '../core/stage.js';
import {empty} from './layout.js';

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const LANE_HEIGHT = 20, LANES = 4;

/**
 * A colour of the theme and a shape for each kind of step.
 * @type {Record<string, [string, string]>}
 */
const STEP_STYLES = {
  normal: ['accent', 'circle'],
  'slow-network': ['faulty', 'crossRot'],
  straggler: ['suspect', 'triangle'],
  'slow-compute': ['suspect', 'rectRot'],
  'warm-up': ['quiet', 'cross'],
  checkpoint: ['quiet', 'rect'],
  pause: ['quiet', 'star'],
};

/** @typedef {{from: number, until: number, text: string, colour: string}} Band */
/** @typedef {{from: number, until: number, steps: Step[], baseline: number | null, bands: Band[]}} Timeline */

/** @type {'unasked' | 'loading' | 'ready' | 'missing'} */
let library = 'unasked';
/** @type {Plot | null} */
let plot = null;
/** @type {Band[]} */
let bands = [];

function loadLibrary() {
  const script = document.createElement('script');
  library = 'loading';
  script.onload = script.onerror = () => {
    library = window.Chart ? 'ready' : 'missing';
    redraw();
  };
  script.src = 'console/chart.js';
  document.head.append(script);
}

/** @param {string} name */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Shades each band, with its bar and its name in a lane above the plot.
 * @param {Plot} chart
 */
function drawBands({ctx, chartArea: area, scales}) {
  ctx.save();
  ctx.textBaseline = 'bottom';
  ctx.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  bands.forEach((band, i) => {
    const left = Math.max(area.left, scales.x.getPixelForValue(band.from));
    const width = Math.max(2, Math.min(area.right, scales.x.getPixelForValue(band.until)) - left);
    const lane = area.top - (i % LANES) * LANE_HEIGHT - 4;
    ctx.fillStyle = colour(band.colour);
    ctx.globalAlpha = 0.14;
    ctx.fillRect(left, area.top, width, area.bottom - area.top);
    ctx.globalAlpha = 1;
    ctx.fillRect(left, lane, width, 3);
    ctx.fillText(band.text, Math.min(left, area.right - ctx.measureText(band.text).width), lane - 1);
  });
  ctx.restore();
}

/** @param {Timeline} timeline */
function datasets({from, until, steps, baseline}) {
  const kinds = Object.entries(STEP_STYLES).map(([kind, [shade, pointStyle]]) => ({
    label: kind, pointStyle, borderColor: colour(shade), backgroundColor: colour(shade),
    pointRadius: kind === 'normal' ? 2 : 5, borderWidth: kind === 'normal' ? 1 : 2,
    data: steps.filter(step => step.kind === kind).map(step => ({x: Date.parse(step.ended_at), y: step.step_ms})),
  }));
  const usual = {label: 'usual step', showLine: true, pointStyle: 'line', pointRadius: 0, pointHitRadius: 0,
    borderColor: colour('quiet'), borderDash: [4, 4], borderWidth: 1,
    data: baseline ? [{x: from, y: baseline}, {x: until, y: baseline}] : []};
  return [...kinds, usual].filter(set => set.data.length);
}

/** @param {Timeline} timeline */
function options({from, until}) {
  const grid = {color: colour('line'), borderColor: colour('line')}, color = colour('quiet');
  const tickMs = 1000 * (TICK_SECONDS.find(seconds => (until - from) / seconds <= 10000) || 86400);
  /** @param {{ticks: {value: number}[]}} axis */
  const afterBuildTicks = axis => {
    axis.ticks = [];
    for (let value = Math.ceil(from / tickMs) * tickMs; value <= until; value += tickMs) axis.ticks.push({value});
  };
  return {
    animation: false, maintainAspectRatio: false,
    layout: {padding: {top: 8 + LANE_HEIGHT * Math.min(bands.length, LANES)}},
    interaction: {mode: 'nearest', intersect: false},
    scales: {
      x: {min: from, max: until, grid, afterBuildTicks, title: {display: true, text: 'UTC', color},
        ticks: {color, maxRotation: 0, callback: clock}},
      y: {beginAtZero: true, grace: '10%', grid, title: {display: true, text: 'Step time', color},
        ticks: {color, maxTicksLimit: 6, callback: milliseconds}},
    },
    plugins: {
      legend: {position: 'bottom', onClick: null, labels: {color, usePointStyle: true, boxHeight: 6}},
      tooltip: {callbacks: {label: (/** @type {any} */ {dataset, parsed}) =>
        `${dataset.label}: ${milliseconds(parsed.y)}, ended ${clock(parsed.x)}`}},
    },
  };
}

/** @param {HTMLCanvasElement} canvas @param {Timeline} timeline */
function paint(canvas, timeline) {
  bands = timeline.bands;
  if (window.Chart && (!plot || plot.canvas !== canvas)) {
    if (plot) plot.destroy();
    plot = new window.Chart(canvas,
      {type: 'scatter', options: options(timeline), plugins: [{id: 'bands', beforeDatasetsDraw: drawBands}]});
  }
  if (!plot) return;
  plot.data.datasets = datasets(timeline);
  plot.options = options(timeline);
  plot.update('none');
}

/** @param {Timeline} timeline */
export function timelinePlot(timeline) {
  if (library === 'unasked') loadLibrary();
  if (library === 'missing') {
    return empty("There is no plot, because Chart.js is missing. Install libjs-chart.js on the localizer's " +
      'machine and reload. The tables below hold the same steps and faults.');
  }
  return h('div.plot', null, library === 'ready' && h('canvas', {role: 'img',
    'aria-label': `${timeline.steps.length} steps; ${timeline.bands.map(band => band.text).join('; ')}`,
    after: (/** @type {HTMLCanvasElement} */ canvas) => paint(canvas, timeline)}));
}
