/* The timeline's controls: pointer, wheel, keys and buttons. */
import {goTo, remember, rememberOneOf} from "./address.js";
import {captionFor, lanesToOpen, rangeOf, spotsOf} from "./closeup.js";
import {byWeight, regionColors} from "./colors.js";
import {describeCursor, moveByCall, moveByLanes, moveByLevel, restoreCursor, selectedCall}
  from "./cursor.js";
import {data, VarintReader} from "./data.js";
import {find, findCanvas, legend, painter, sayEmpty} from "./dom.js";
import {count, listRanges, moment, parseRanks, plural, shortName, time} from "./format.js";
import {obey, onKeys, PAGE} from "./keys.js";
import {arrows, lanes} from "./lanes.js";
import {paintOverview, steerByOverview} from "./overview.js";
import {drawn, paintTimeline} from "./paint.js";
import {sumOfAll} from "./pairs.js";
import {callAt, describe, describeSelected, slotAt} from "./pick.js";
import {onSearch, seek} from "./search.js";
import {selectedBox} from "./spots.js";
import {explain, hideTip, tell} from "./tooltip.js";
import {AXIS, GUTTER, layOut, openHeight, pan, setRange, TALLEST, timeAt, UNSCROLLED, view, zoom}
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
  tell(find("#timeline .selected"), describeSelected());
  const span = view.to - view.from;
  const zoomed = span < timeline.duration ? ` · ${time(span)}` : "";
  const thinned = drawn.oneIn > 1 ? ` · 1 in ${count(Math.max(2, drawn.oneIn))} arrows` : "";
  find("#view-range").textContent =
    `${moment(view.from, span / 100)} to ${moment(view.to, span / 100)}${zoomed}${thinned}`;
}

function rearrange() {
  layOut();
  const height = AXIS + Math.max(Math.min(view.height, UNSCROLLED), 20);
  scroller.style.height = canvas.style.height = `${height}px`;
  find("#lanes-rest").style.height = `${Math.max(0, AXIS + view.height - height)}px`;
  find("#toggle-stacks").setAttribute("aria-pressed", String(lanes.every(({open}) => open)));
  repaint();
}

/** @param {string} text A list of ranks. */
function filterRanks(text) {
  if (rankFilter.value !== text) rankFilter.value = text;
  const shows = parseRanks(text);
  const valid = shows !== null && lanes.some(({source}) => shows(source.rank));
  rankFilter.setAttribute("aria-invalid", String(!valid));
  if (valid) view.shows = shows;
  find("#all-ranks").hidden = !text;
  rearrange();
}

/** @param {import("./lanes.js").Lane | undefined} lane */
function scrollToLane(lane) {
  const slot = lane && view.slotOf[lanes.indexOf(lane)];
  if (slot) scroller.scrollTop = slot.top - TALLEST / 3;
}

function goToLanes() {
  repaint();
  goTo("timeline", scroller);
  scroller.scrollIntoView({block: "nearest"});
}

/** Brings a stretch of time into view, and the stack of a rank.
 * @param {number} from @param {number} to @param {number | null} rank */
export function reveal(from, to, rank) {
  const lane = lanes.find(({source}) => source.rank === rank);
  if (lane) {
    if (!lanes.every(({open}) => open)) lanes.forEach((other) => other.open = other === lane);
    filterRanks(view.shows(lane.source.rank) ? rankFilter.value : "");
    scrollToLane(lane);
  }
  setRange(from, to);
  goToLanes();
}

/** Shows only these ranks.
 * @param {number[]} ranks */
export function revealRanks(ranks) {
  filterRanks(listRanges([...new Set(ranks)].sort((a, b) => a - b)));
  goToLanes();
}

/** @param {import("./data.js").Finding | undefined} finding */
function markFinding(finding) {
  view.finding = finding;
  view.spots = finding ? spotsOf(finding) : [];
  find("#caption").hidden = !finding;
  find("#caption p").replaceChildren(...finding ? captionFor(finding) : []);
  rearrange();
}

/** @param {import("./data.js").Finding} finding */
export function openFinding(finding) {
  const {from, to} = rangeOf(finding), {ranks} = finding.closeup;
  const region = finding.region ?? finding.waitsIn;
  view.cursor = null;
  markFinding(finding);
  // A search dims all else, and so would dim the MPI calls that these are about.
  const isPlain = finding.ending || finding.kind === "transfer" || view.spots.length;
  seek(region === null || isPlain ? "" : data.regions[region].name);
  filterRanks(lanes.some(({source}) => ranks.includes(source.rank)) ? listRanges(ranks) : "");
  const wanted = lanesToOpen(finding);
  lanes.forEach((lane) => lane.open = false);
  for (const lane of wanted) {
    lane.open = true;
    layOut();
    lane.open = view.height <= UNSCROLLED;
  }
  rearrange();
  scrollToLane(wanted[0]);
  setRange(from, to);
  goToLanes();
}

/** @param {number} x @param {number} y */
function selectAt(x, y) {
  const slot = slotAt(y), call = callAt(x, y);
  // A call that is narrower than a pixel is found from beside it.
  view.cursor = slot && call ? {lane: slot.lane, level: call.level,
    time: Math.max(call.start, Math.min(Math.round(timeAt(x)), call.end - 1))} : null;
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
  canvas.onpointerup = ({clientX, clientY}) => {
    if (!selects && Math.hypot(clientX - down.clientX, clientY - down.clientY) < 3)
      selectAt(down.offsetX, down.offsetY);
  };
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
  canvas.onpointermove = canvas.onpointerup = null;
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

/** @param {{start: number, end: number} | null} call @param {number} at */
function zoomToCall(call, at) {
  const {start, end} = call || {start: view.from, end: view.to}, span = end - start;
  if (span < (view.to - view.from) / 2) setRange(start - span / 8, end + span / 8);
  else zoom(0.25, at);
  repaint();
}

/** Keys zoom around the selected call, if that is in view. */
function pivot() {
  const {cursor, from, to} = view;
  return cursor && cursor.time >= from && cursor.time <= to ? cursor.time : (from + to) / 2;
}

const zoomIn = () => zoom(0.5, pivot()), zoomOut = () => zoom(2, pivot());
const earlier = () => pan(-view.width / 5), later = () => pan(view.width / 5);
const showAll = () => setRange(0, timeline.duration);

/** These also work while the pointer is over the lanes.
 * @type {import("./keys.js").Keys} */
const ZOOM_KEYS = {w: zoomIn, "+": zoomIn, "=": zoomIn, s: zoomOut, "-": zoomOut, a: earlier,
  arrowleft: earlier, d: later, arrowright: later, 0: showAll};

/** @type {import("./keys.js").Keys} */
const CURSOR_KEYS = {
  arrowup: () => moveByLevel(-1),
  arrowdown: () => moveByLevel(1),
  arrowleft: () => view.cursor ? moveByCall(-1) : earlier(),
  arrowright: () => view.cursor ? moveByCall(1) : later(),
  pageup: () => moveByLanes(-PAGE),
  pagedown: () => moveByLanes(PAGE),
  home: () => moveByLanes(-Infinity),
  end: () => moveByLanes(Infinity),
  enter: () => zoomToCall(selectedCall(), pivot()),
  escape: () => view.cursor = null,
  " "() {
    if (!view.cursor) return moveByLanes(0);
    view.cursor.lane.open = !view.cursor.lane.open;
    view.cursor.level = view.cursor.lane.levels.length;
    rearrange();
  },
};

function followCursor() {
  view.scroll = Math.round(scroller.scrollTop);
  const box = selectedBox();
  if (box) {
    scroller.scrollTop += Math.min(0, box.top - AXIS - 4) +
      Math.max(0, box.bottom + 4 - scroller.clientHeight);
  }
  hideTip();
  repaint();
}

/** @param {KeyboardEvent} event */
function press(event) {
  const types = event.target instanceof Element && event.target.matches("input, select");
  if (types || !scroller.matches(":hover, :focus") || !obey(ZOOM_KEYS, event)) return;
  hideTip();
  repaint();
}

/** @param {boolean} shown */
function showArrows(shown) {
  view.arrows = shown;
  find("#toggle-arrows").setAttribute("aria-pressed", String(shown));
  repaint();
}

function rememberView() {
  rememberOneOf("finding", () => data.findings, () => view.finding, markFinding);
  remember("time", () => `${Math.round(view.from)}-${Math.round(view.to)}`, (text) => {
    const [, from, to] = (/^(\d{1,16})-(\d{1,16})$/.exec(text) || []).map(Number);
    if (from < to) setRange(from, to);
    repaint();
  });
  remember("ranks", () => rankFilter.value, filterRanks);
  remember("stacks", () => listRanges(lanes.flatMap(({open}, at) => open ? [at] : [])), (text) => {
    const isOpen = parseRanks(text);
    if (isOpen) lanes.forEach((lane, at) => lane.open = Boolean(text) && isOpen(at));
    rearrange();
  });
  remember("top", () => String(Math.round(scroller.scrollTop)),
    (text) => scroller.scrollTop = Number(text));
  remember("arrows", () => view.arrows ? "on" : "off", (text) => showArrows(text !== "off"));
  remember("call", describeCursor, (text) => {
    restoreCursor(text);
    repaint();
  });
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
    data.summary && !data.summary.complete ? "The trace stops before the end of the program: " +
      "calls that were open end there" + (arrows.length < messages ?
      ", and a message has no arrow unless both its ends had been recorded." : ".") : "",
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
  const numbers = [];
  for (const encoded = new VarintReader(ranks); !encoded.done;) numbers.push(encoded.next());
  setRange(from, to);
  filterRanks(data.ranksHeld < data.ranks ? listRanges(numbers) : "");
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
  canvas.addEventListener("dblclick", ({offsetX: x, offsetY: y}) => {
    if (x >= GUTTER) zoomToCall(callAt(x, y), timeAt(x));
  });
  onKeys(scroller, CURSOR_KEYS, followCursor);
  document.addEventListener("keydown", press);
  scroller.addEventListener("scroll", repaint);
  rankFilter.addEventListener("input", () => filterRanks(rankFilter.value));
  rememberView();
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
  onClick("toggle-arrows", () => showArrows(!view.arrows));
  onClick("all-ranks", () => {
    filterRanks("");
    scrollToLane(view.finding && lanesToOpen(view.finding)[0]);
    scroller.focus({preventScroll: true});
  });
  onClick("close-finding", () => {
    markFinding(undefined);
    scroller.focus({preventScroll: true});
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
