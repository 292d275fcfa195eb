/* What the timeline shows: a stretch of time, and where each lane lies. */
import {data} from "./data.js";
import {lanes} from "./lanes.js";

/** In pixels: the names on the left, the time axis, a stack level, the tag above a spot, what lanes
 * try to fit in, and from where on they scroll. */
export const GUTTER = 104;
export const AXIS = 24;
export const LEVEL = 17;
export const TAG = 20;
export const TALLEST = 520;
export const UNSCROLLED = 600;

/** @typedef {import("./lanes.js").Lane} Lane */
/** @typedef {{lane: Lane, top: number, height: number}} Slot */
/** Selects the deepest call at that time, down to that level.
 * @typedef {{lane: Lane, level: number, time: number}} Cursor */

const {duration, unit, windows} = data.timeline;

export const view = {
  from: 0,
  to: duration,
  /** @type {(rank: number) => boolean} */
  shows: () => true,
  arrows: true,
  /** The stretch that is being selected.
   * @type {number[] | null} */
  selection: null,
  /** The window that was last asked for.
   * @type {import("./data.js").DetailWindow | undefined} */
  chosen: undefined,
  /** @type {Cursor | null} */
  cursor: null,
  /** The one that was opened.
   * @type {import("./data.js").Finding | undefined} */
  finding: undefined,
  /** Its cause, then its wait.
   * @type {{lane: Lane, from: number, to: number, label: string, waits: boolean}[]} */
  spots: [],
  /** @type {Slot[]} */
  slots: [],
  /** By lane; hidden ones have none.
   * @type {(Slot | undefined)[]} */
  slotOf: [],
  /** Of all slots, and how much of that is scrolled away. */
  height: 0,
  scroll: 0,
  /** Of the part right of the gutter. */
  width: 1,
};

/** @param {number} span */
function allowedSpan(span) {
  return Math.min(duration, Math.max(span, 20 * unit));
}

/** @param {number} from @param {number} to */
export function setRange(from, to) {
  const span = allowedSpan(to - from);
  view.from = Math.max(0, Math.min((from + to - span) / 2, duration - span));
  view.to = view.from + span;
}

/** @param {number} factor Below 1 zooms in. @param {number} fixed The time that stays put. */
export function zoom(factor, fixed = (view.from + view.to) / 2) {
  const span = allowedSpan((view.to - view.from) * factor);
  const from = fixed - (fixed - view.from) * span / (view.to - view.from);
  setRange(from, from + span);
}

/** @param {number} pixels */
export function pan(pixels) {
  setRange(timeAt(GUTTER + pixels), timeAt(GUTTER + view.width + pixels));
}

/** @param {number} x */
export function timeAt(x) {
  return view.from + (x - GUTTER) / view.width * (view.to - view.from);
}

/** @param {number} time */
export function xOf(time) {
  return GUTTER + (time - view.from) / (view.to - view.from) * view.width;
}

/** @param {Slot} slot */
export function yOf(slot) {
  return AXIS + slot.top - view.scroll;
}

/** The window that fills most of the view, if one does. */
export function windowInView() {
  return [view.chosen, ...windows].find((entry) => entry &&
    Math.min(entry.to, view.to) - Math.max(entry.from, view.from) > (view.to - view.from) / 2);
}

/** Whether the view lies within what the page has of a window in full. */
export function isInFullDetail() {
  const slack = (view.to - view.from) / 4;
  return windows.some(({from, heldTo}) => from <= view.from + slack && view.to - slack <= heldTo);
}

/** Whether closed lanes are drawn from their strips: the cells are still narrow, and the calls
 * are too sparse on this page, or too many for one frame. */
export function isCoarse() {
  if (isInFullDetail() && view.to - view.from < duration / 2) return false;
  const {cells, callsInTrace, resolution} = data.timeline;
  const pixel = (view.to - view.from) / view.width, cellWidth = duration / cells / pixel;
  return resolution > pixel ? cellWidth < 12 : callsInTrace > 2e5 && cellWidth < 2.5;
}

/** @param {Lane} lane */
export function openHeight(lane) {
  return Math.max(lane.source.depth, 1) * LEVEL + 7;
}

/** @param {Slot} slot Its height without the gap below it. */
export function barHeight({lane, height}) {
  return height - (lane.open ? 5 : height >= 14 ? 3 : height >= 4 ? 1 : 0);
}

const CLOSED = 26;
const inOrder = [...lanes]
  .sort(({source: a}, {source: b}) => a.rank - b.rank || a.thread - b.thread);

/** Closed lanes share the room that the open ones leave, down to one pixel each. One that has a
 * spot keeps its height, and has room for a tag above it. */
export function layOut() {
  const shown = inOrder.filter((lane) => view.shows(lane.source.rank));
  const tagged = new Set(view.spots.map(({lane}) => lane));
  const ownHeight = (/** @type {Lane} */ lane) =>
    lane.open ? openHeight(lane) : tagged.has(lane) ? CLOSED : 0;
  const room = TALLEST - shown.reduce((sum, lane) => sum + ownHeight(lane), 0);
  const sharing = shown.filter((lane) => !ownHeight(lane)).length;
  const each = Math.max(1, Math.min(Math.floor(Math.max(room, 240) / (sharing || 1)), CLOSED));
  view.height = 0;
  view.slots = shown.map((lane) => {
    const top = view.height + (tagged.has(lane) ? TAG : 0), height = ownHeight(lane) || each;
    view.height = top + height;
    return {lane, top, height};
  });
  const slots = new Map(view.slots.map((slot) => [slot.lane, slot]));
  view.slotOf = lanes.map((lane) => slots.get(lane));
}
