/* The charts over time. A click or Enter on one shows that interval in the timeline. */
import {rememberOneOf} from "./address.js";
import {HEAT, heatScale, NEUTRAL, regionColors, resolve, theme} from "./colors.js";
import {data, held} from "./data.js";
import {find, legend, make, painter, sayEmpty, stretch, surface} from "./dom.js";
import {moment, percent, rankRange, roughly, roundStep, shortName, size, time, timeTicks}
  from "./format.js";
import {onKeys, PAGE, within} from "./keys.js";
import {hasTimeline, reveal} from "./timeline.js";
import {explain, tell} from "./tooltip.js";

/** @typedef {{name: string, color: string, values: import("./data.js").Values}} Line */
/** @typedef {{context: CanvasRenderingContext2D, width: number, height: number}} Plot */
/** @typedef {{interval: number, down: number}} Place */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {number} intervals
 * @property {{name: string, color: string}[]} key
 * @property {(plot: Plot) => void} paint
 * @property {(interval: number, down: number) => string[][]} describe `down` is from 0 to 1.
 * @property {number} [rows]
 * @property {(down: number) => number} [rank]
 * @property {{from: number, to: number}} [span] If that is not the time that the totals are of.
 */

const LEFT = 66, TOP = 6, BOTTOM = 20;
const {series, duration} = data;

/** @param {Plot} plot @param {string} text @param {number} y */
function labelLeft({context}, text, y) {
  context.fillStyle = theme().muted;
  context.textAlign = "right";
  context.fillText(text, -7, y);
}

/** Draws the scale, and gives the height of a value.
 * @param {Plot} plot @param {number} least @param {number} most
 * @param {(value: number) => string} show */
function paintScale(plot, least, most, show) {
  const unit = show === size ? 1024 ** Math.floor(Math.log2(Math.max(most, 1)) / 10) : 1;
  const step = roundStep((most - least || 1) / 5 / unit) * unit;
  const low = Math.floor(least / step), high = Math.max(low + 1, Math.ceil(most / step - 0.01));
  const yOf = (/** @type {number} */ value) => plot.height * (high - value / step) / (high - low);
  for (let line = low; line <= high; line++) {
    labelLeft(plot, show(line * step), yOf(line * step));
    plot.context.fillStyle = theme().line;
    plot.context.fillRect(0, Math.round(yOf(line * step)), plot.width, 1);
  }
  return yOf;
}

/** @param {Line[]} lines @param {(value: number) => string} show @returns {Chart["describe"]} */
function listValues(lines, show) {
  return (interval) => lines.flatMap(({name, values: {[interval]: value}}) =>
    value === null ? [] : [[name, show(value)]]);
}

/** @param {string} title @param {Line[]} lines @param {(value: number) => string} show
 * @returns {Chart} */
function lineChart(title, lines, show) {
  const all = lines.flatMap(({values}) => values.map((value) => value || 0));
  const intervals = lines[0].values.length;
  return {title, intervals, key: lines, describe: listValues(lines, show), paint(plot) {
    const most = show === percent ? 1 : Math.max(0, ...all);
    const yOf = paintScale(plot, Math.min(0, ...all), most, show);
    Object.assign(plot.context, {lineWidth: 2, lineJoin: "round", lineCap: "round"});
    for (const {color, values} of [...lines].reverse()) {
      const points = values.flatMap((value, at) =>
        value === null ? [] : [`${(at + 0.5) / intervals * plot.width} ${yOf(value)}`]);
      plot.context.strokeStyle = resolve(color);
      plot.context.stroke(new Path2D(`M${points[0]}L${points.join("L")}`));
    }
  }};
}

/** @returns {Chart} */
function functionChart() {
  const {intervals} = series;
  const lines = series.functions.map(({region, values}) => ({values,
    name: region < 0 ? "others" : shortName(data.regions[region].name),
    color: region < 0 ? NEUTRAL : regionColors[region]}));
  const describe = listValues(lines, percent);
  return {title: "Where the time goes", intervals, key: lines, describe, paint(plot) {
    const yOf = paintScale(plot, 0, 1, percent);
    for (let at = 0; at < intervals; at++) {
      const [left, right] = [at, at + 1].map((edge) => Math.round(edge / intervals * plot.width));
      let sum = 0;
      for (const {color, values} of lines) {
        const bottom = Math.round(yOf(sum));
        sum = Math.min(1, sum + (values[at] || 0));
        plot.context.fillStyle = color;
        plot.context.fillRect(left, bottom, right - left, Math.round(yOf(sum)) - bottom);
      }
    }
  }};
}

/** @returns {Chart[]} */
function efficiencyChart() {
  const lines = [["parallel", "parallel", "var(--accent)"],
    ["mpi_load_balance", "load balance", "var(--good)"],
    ["mpi_communication", "communication", "var(--poor)"],
    ["openmp_parallel", "OpenMP", "var(--fair)"]]
    .filter(([key]) => data.efficiency[key] !== undefined)
    .map(([key, name, color]) => ({name, color,
      values: series.efficiency.map(({[key]: value}) => value === undefined ? null : value)}));
  return lines.length ? [lineChart("Efficiency", lines, percent)] : [];
}

/** @returns {Chart} */
function rankChart() {
  const {useful, block, intervals} = series;
  const rowAt = (/** @type {number} */ down) => Math.floor(down * useful.length);
  const image = new ImageData(intervals, useful.length);
  return {
    title: "Useful time of each rank",
    intervals,
    key: HEAT.map((color, at) => ({color, name: percent(at / (HEAT.length - 1))})),
    rows: useful.length,
    rank: (down) => rowAt(down) * block,
    describe(interval, down) {
      const share = useful[rowAt(down)][interval];
      return [[rankRange(rowAt(down), block, data.ranks),
        share === null ? "not recorded" : percent(share)]];
    },
    paint(plot) {
      const heat = heatScale();
      new Int32Array(image.data.buffer).set(useful.flat().map((at) => at === null ? 0 : heat(at)));
      stretch(plot.context, image, 0, 0, plot.width, plot.height);
      const every = 2 ** Math.max(0, Math.ceil(Math.log2(useful.length / 8)));
      for (let row = 0; row < useful.length; row += every)
        labelLeft(plot, `rank ${row * block}`, (row + 0.5) / useful.length * plot.height);
    },
  };
}

/** @param {import("./data.js").Counter} counter */
function counterChart({name, unit, mean, most}) {
  const plain = (/** @type {number} */ value) =>
    value >= 1e4 ? roughly(value) : String(Number(value.toPrecision(3)));
  const show = /^(b|bytes?)$/i.test(unit) ? size : unit === "ns" ? time : plain;
  const chart = lineChart(show === plain && !name.includes(unit) ? `${name} (${unit})` : name,
    [{name: "mean", color: "var(--accent)", values: mean},
      {name: "highest", color: "var(--good)", values: most}], show);
  return {...chart, span: {from: 0, to: duration}};
}

/** Adds a panel that shows one of `charts`.
 * @param {Chart[]} charts @param {Chart} chart The first to show. */
function addPanel(charts, chart = charts[0]) {
  const {from: start, to: end} = chart.span || held, length = (end - start) / chart.intervals;
  const canvas = document.createElement("canvas");
  const menu = document.createElement("select");
  menu.append(...charts.map((one) => new Option(one.title, "", false, one === chart)));
  menu.setAttribute("aria-label", "Counter");
  const note = make("p.note.selected"), rows = chart.rows || 1;
  /** Where the keys have led.
   * @type {Place | null} */
  let cursor = null;
  /** @param {Chart | undefined} chosen */
  function choose(chosen = chart) {
    chart = chosen;
    menu.selectedIndex = charts.indexOf(chart);
    canvas.setAttribute("aria-label", chart.title);
    repaint();
  }
  menu.addEventListener("change", () => choose(charts[menu.selectedIndex]));
  if (charts.length > 1) rememberOneOf("counter", () => charts, () => chart, choose);
  canvas.tabIndex = 0;
  canvas.setAttribute("role", "application");
  canvas.setAttribute("aria-label", chart.title);
  note.setAttribute("aria-live", "polite");
  find("#series .charts").append(make("div", make("h3", charts.length > 1 ? menu : chart.title),
    canvas, make("div.legend", ...legend(chart.key)), note));
  const repaint = painter(canvas, () => {
    const {context, width, height} = surface(canvas);
    const plot = {context, width: width - LEFT, height: height - TOP - BOTTOM};
    context.translate(LEFT, TOP);
    chart.paint(plot);
    Object.assign(context, {fillStyle: theme().muted, textAlign: "center"});
    for (const {at, label} of timeTicks(start, end, plot.width * 1.4)) {
      const x = (at - start) / (end - start) * plot.width;
      if (x < plot.width - 20) context.fillText(label, x, plot.height + 13);
    }
    tell(note, describe(cursor));
    if (!cursor) return;
    const across = plot.width / chart.intervals, high = plot.height / rows;
    for (const [strokeStyle, lineWidth] of [[theme().card, 4], [theme().text, 2]]) {
      Object.assign(context, {strokeStyle, lineWidth});
      context.strokeRect(cursor.interval * across, (cursor.down * rows - 0.5) * high, across, high);
    }
  });

  /** @param {MouseEvent} event */
  function locate({offsetX, offsetY}) {
    const across = (offsetX - LEFT) / (canvas.clientWidth - LEFT);
    const down = (offsetY - TOP) / (canvas.clientHeight - TOP - BOTTOM);
    const inside = across >= 0 && across < 1 && down >= 0 && down < 1;
    return inside ? {interval: Math.floor(across * chart.intervals), down} : null;
  }

  /** @param {Place | null} at */
  function describe(at) {
    return at && {rows: chart.describe(at.interval, at.down),
      title: [0, 1].map((edge) => moment(start + (at.interval + edge) * length, length))
        .join(" to ")};
  }

  /** @param {Place | null} at */
  function open(at) {
    if (!at || !hasTimeline) return;
    const from = start + at.interval * length;
    reveal(from, from + length, chart.rank ? chart.rank(at.down) : null);
  }

  /** @param {number} right @param {number} down */
  const move = (right, down) => () => {
    cursor = {interval: within((cursor ? cursor.interval : -1) + right, chart.intervals),
      down: (within(cursor ? Math.floor(cursor.down * rows) + down : 0, rows) + 0.5) / rows};
  };
  explain(canvas, (event) => describe(locate(event)));
  canvas.addEventListener("click", (event) => open(locate(event)));
  onKeys(canvas, {arrowleft: move(-1, 0), arrowright: move(1, 0), arrowup: move(0, -1),
    arrowdown: move(0, 1), pageup: move(-PAGE, 0), pagedown: move(PAGE, 0),
    home: move(-Infinity, 0), end: move(Infinity, 0), enter: () => open(cursor),
    escape: () => cursor = null}, repaint);
}

export function showSeries() {
  const charts = [
    ...series.intervals ? [functionChart(), ...efficiencyChart()] : [],
    ...series.intervals && data.ranks > 1 ? [rankChart()] : [],
  ];
  const counters = data.counters.map(counterChart);
  if (!charts.length && !counters.length) {
    sayEmpty("series", "The trace has no totals over time. A very short run leaves none.");
    return;
  }
  charts.forEach((chart) => addPanel([chart]));
  if (counters.length) addPanel(counters, counters.find(({title}) => title === "resident_memory"));
  if (series.intervals) {
    find("#series-note").textContent =
      `In intervals of ${time((held.to - held.from) / series.intervals)}` +
      (data.summary && !data.part ? ", dropped calls included" : "");
  }
}
