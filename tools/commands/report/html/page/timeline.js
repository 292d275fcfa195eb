/* The timeline's controls: pointer, wheel, keys and buttons. */
import {byWeight, regionColors} from "./colors.js";
import {data, VarintReader} from "./data.js";
import {find, findCanvas, legend, painter, sayEmpty} from "./dom.js";
import {count, moment, parseRanks, plural, shortName, time} from "./format.js";
import {arrows, lanes} from "./lanes.js";
import {sumOfAll} from "./matrix.js";
import {paintOverview, steerByOverview} from "./overview.js";
import {drawn, paintTimeline} from "./paint.js";
import {callAt, describe, slotAt} from "./pick.js";
import {onSearch} from "./search.js";
import {explain, hideTip} from "./tooltip.js";
import {AXIS, GUTTER, layOut, openHeight, pan, setRange, TALLEST, timeAt, view, zoom}
  from "./view.js";
import {paintWindows, showWindows} from "./windows.js";

const {timeline} = data;
const scroller = find("#lanes"), canvas = findCanvas("#lanes canvas");
const rankFilter = /** @type {HTMLInputElement} */ (find("#rank-filter"));

export const hasTimeline = timeline.callsOnPage > 0 || arrows.length > 0;
const repaint = hasTimeline ? painter(scroller, paint) : () => {};

function paint() {
  view.scroll = Math.round(scroller.scrollTop);
  paintTimeline(canvas);
  paintOverview();
  paintWindows();
  const span = view.to - view.from;
  const zoomed = span < timeline.duration ? ` · ${time(span)}` : "";
  const thinned = drawn.oneIn > 1 ? ` · 1 in ${count(Math.max(2, drawn.oneIn))} arrows` : "";
  find("#view-range").textContent =
    `${moment(view.from, span / 100)} to ${moment(view.to, span / 100)}${zoomed}${thinned}`;
}

function rearrange() {
  layOut();
  const height = AXIS + Math.max(Math.min(view.height, TALLEST + 80), 20);
  scroller.style.height = canvas.style.height = `${height}px`;
  find("#lanes-rest").style.height = `${Math.max(0, AXIS + view.height - height)}px`;
  find("#toggle-stacks").setAttribute("aria-pressed", String(lanes.every(({open}) => open)));
  repaint();
}

function filterRanks() {
  const shows = parseRanks(rankFilter.value);
  const valid = shows !== null && lanes.some(({source}) => shows(source.rank));
  rankFilter.setAttribute("aria-invalid", String(!valid));
  if (valid) view.shows = shows;
  rearrange();
}

/** Brings a stretch of time into view, and the stack of a rank.
 * @param {number} from @param {number} to @param {number | null} rank */
export function reveal(from, to, rank) {
  const lane = lanes.find(({source}) => source.rank === rank);
  if (lane) {
    if (!view.shows(lane.source.rank)) rankFilter.value = "";
    if (!lanes.every(({open}) => open)) lanes.forEach((other) => other.open = other === lane);
    filterRanks();
    const slot = view.slotOf[lanes.indexOf(lane)];
    if (slot) scroller.scrollTop = slot.top - TALLEST / 3;
  }
  setRange(from, to);
  repaint();
  find("#timeline").scrollIntoView({block: "nearest"});
}

/** @param {PointerEvent} down */
function drag(down) {
  if (down.button !== 0) return;
  const slot = slotAt(down.offsetY);
  if (down.offsetX < GUTTER) {
    if (slot) slot.lane.open = !slot.lane.open;
    rearrange();
    return;
  }
  const selects = down.shiftKey || down.offsetY < AXIS;
  let last = down;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (event) => {
    if (!selects) {
      pan(last.clientX - event.clientX);
      scroller.scrollTop += last.clientY - event.clientY;
    } else if (Math.abs(event.offsetX - down.offsetX) > 3) {
      view.selection = [timeAt(down.offsetX), timeAt(Math.max(event.offsetX, GUTTER))];
    }
    last = event;
    repaint();
  };
}

function endDrag() {
  canvas.onpointermove = null;
  if (view.selection) setRange(Math.min(...view.selection), Math.max(...view.selection));
  view.selection = null;
  repaint();
}

/** The plain wheel is left to scroll the page.
 * @param {WheelEvent} event */
function wheel(event) {
  const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (event.ctrlKey || event.metaKey) {
    const turn = Math.max(-50, Math.min(event.deltaY * scale, 50));
    zoom(Math.exp(turn / 100), timeAt(Math.max(event.offsetX, GUTTER)));
  } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    pan((event.deltaX || event.deltaY) * scale);
  } else {
    return;
  }
  event.preventDefault();
  hideTip();
  repaint();
}

/** @param {MouseEvent} event */
function zoomToCall({offsetX: x, offsetY: y}) {
  if (x < GUTTER) return;
  const {start, end} = callAt(x, y) || {start: view.from, end: view.to}, span = end - start;
  if (span < (view.to - view.from) / 2) setRange(start - span / 8, end + span / 8);
  else zoom(0.25, timeAt(x));
  repaint();
}

const zoomIn = () => zoom(0.5), zoomOut = () => zoom(2);
const earlier = () => pan(-view.width / 5), later = () => pan(view.width / 5);
const showAll = () => setRange(0, timeline.duration);

/** @type {Record<string, () => void>} */
const KEYS = {w: zoomIn, "+": zoomIn, "=": zoomIn, s: zoomOut, "-": zoomOut, a: earlier,
  arrowleft: earlier, d: later, arrowright: later, 0: showAll};

/** @param {KeyboardEvent} event */
function press(event) {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof HTMLInputElement || !scroller.matches(":hover, :focus")) return;
  event.preventDefault();
  action();
  hideTip();
  repaint();
}

function describeResolution() {
  const {resolution, tooDeep, threads, windows} = timeline;
  const sampled = timeline.histogram.filter(([, kind]) => kind === "sample");
  const callsInTrace = sampled.reduce((left, cell) => left - cell[3], timeline.callsInTrace);
  const callsOnPage = sampled.reduce((left, cell) => left - cell[4], timeline.callsOnPage);
  const messages = sumOfAll("messages");
  const traced = data.summary ? data.summary.resolution_ns : 0;
  const whole = windows.filter(({to, heldTo}) => heldTo >= to).length;
  const begun = windows.filter(({from, heldTo}) => heldTo > from).length - whole;
  const outside = windows.length ? " outside the windows" : "";
  return [
    traced ? `Calls shorter than ${time(traced)} were dropped from the trace${outside}.` : "",
    callsOnPage === callsInTrace ?
      `This page has all ${plural(callsInTrace, "call")} of the trace.` :
      `This page has ${count(callsOnPage)} of the trace's ${plural(callsInTrace, "call")}` +
      (resolution ? `: every one of ${time(resolution)} or more, and some shorter ones.` : "."),
    sampled.length ? "The lanes of samples are estimates, and show no single calls." : "",
    tooDeep ? `It leaves out ${plural(tooDeep, "call")} on the deepest levels.` : "",
    lanes.length < threads ? `It shows ${count(lanes.length)} of ${count(threads)} threads.` : "",
    arrows.length < messages ?
      `It has arrows for ${count(arrows.length)} of ${plural(messages, "message")}.` : "",
    whole < windows.length ? `It has ${count(whole)} of ${plural(windows.length, "window")} in ` +
      `full${begun ? `, and the start of ${count(begun)} more` : ""}.` : "",
    callsOnPage < callsInTrace ? "For more, make a page of a part: see tracefit slice." : "",
  ].filter(Boolean).join(" ");
}

/** @param {string} id @param {() => void} action */
function onClick(id, action) {
  find(`#${id}`).addEventListener("click", () => {
    action();
    repaint();
  });
}

/** @param {import("./data.js").Part} part */
function showPart({from, to, ranks}) {
  /** @type {number[][]} */
  const ranges = [];
  for (const encoded = new VarintReader(ranks); !encoded.done;) {
    const rank = encoded.next(), last = ranges[ranges.length - 1];
    if (last && last[1] === rank - 1) last[1] = rank;
    else ranges.push([rank, rank]);
  }
  if (data.ranksHeld < data.ranks)
    rankFilter.value = ranges.map(([low, high]) => low < high ? `${low}-${high}` : low).join(",");
  setRange(from, to);
  filterRanks();
}

export function showTimeline() {
  if (!hasTimeline) {
    sayEmpty("timeline", "The trace has no calls in its timeline.");
    return;
  }
  const allFit = lanes.reduce((sum, lane) => sum + openHeight(lane), 0) <= TALLEST;
  lanes.forEach((lane, at) => lane.open = allFit || (at === 0 && openHeight(lane) < TALLEST / 2));
  rearrange();
  if (data.part) showPart(data.part);

  canvas.addEventListener("pointerdown", drag);
  canvas.addEventListener("lostpointercapture", endDrag);
  canvas.addEventListener("wheel", wheel, {passive: false});
  canvas.addEventListener("dblclick", zoomToCall);
  document.addEventListener("keydown", press);
  scroller.addEventListener("scroll", repaint);
  rankFilter.addEventListener("input", filterRanks);
  steerByOverview(repaint);
  showWindows(repaint);
  onSearch(repaint);
  explain(canvas, ({offsetX: x, offsetY: y}) => {
    canvas.style.cursor = x < GUTTER ? "pointer" : y < AXIS ? "crosshair" : "default";
    return describe(x, y);
  });
  onClick("zoom-in", zoomIn);
  onClick("zoom-out", zoomOut);
  onClick("zoom-reset", showAll);
  onClick("toggle-arrows", () => {
    view.arrows = !view.arrows;
    find("#toggle-arrows").setAttribute("aria-pressed", String(view.arrows));
  });
  onClick("toggle-stacks", () => {
    const open = !lanes.every((lane) => lane.open);
    lanes.forEach((lane) => lane.open = open);
    rearrange();
  });

  find("#toggle-arrows").hidden = arrows.length === 0;
  rankFilter.hidden = data.ranks < 2;
  find("#timeline-note").textContent = describeResolution();
  find("#timeline-legend").append(...legend(byWeight.slice(0, 10)
    .filter((region) => data.regions[region].self > 0)
    .map((region) => ({name: shortName(data.regions[region].name), color: regionColors[region]}))));
}
