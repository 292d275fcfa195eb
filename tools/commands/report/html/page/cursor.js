/* The selected call of the timeline, and the moves that keys make from it. */
import {within} from "./keys.js";
import {firstAbove, lanes, stretchAt} from "./lanes.js";
import {setRange, view} from "./view.js";

/** @typedef {import("./view.js").Cursor} Cursor */

/** @param {Cursor} cursor */
function rowOf({lane, level}) {
  return lane.open && lane.levels[level] || lane.innermost;
}

/** In a closed lane, the innermost call. */
export function selectedCall() {
  if (!view.cursor) return null;
  const {lane, level: wanted, time} = view.cursor;
  for (let level = lane.open ? wanted : lane.levels.length - 1; level >= 0; level--) {
    const row = lane.levels[level], at = row ? stretchAt(row, time, 0) : -1;
    if (at >= 0) return {level, start: row.start[at], end: row.end[at], region: row.region[at]};
  }
  return null;
}

/** The cursor, brought back to the middle of the view if that has left it. */
function cursorInView() {
  const {lane, level, time} = /** @type {Cursor} */ (view.cursor);
  const inView = time >= view.from && time <= view.to;
  return {lane, level, time: inView ? time : Math.round((view.from + view.to) / 2)};
}

/** Starts at the finding's first spot, or else in the middle of the top lane. */
function start() {
  const [spot] = view.spots, {from, to} = spot || view;
  const slot = view.slots.find(({lane}) => spot && lane === spot.lane) ||
    view.slots.find(({top}) => top >= view.scroll) || view.slots[0];
  const level = spot ? slot.lane.levels.length : 0;
  view.cursor = {lane: slot.lane, level, time: Math.round((from + to) / 2)};
  view.cursor = cursorInView();
}

/** @param {number} steps Downwards. */
export function moveByLanes(steps) {
  const slot = view.cursor && view.slotOf[lanes.indexOf(view.cursor.lane)];
  if (!slot) return start();
  const {lane} = view.slots[within(view.slots.indexOf(slot) + steps, view.slots.length)];
  if (lane === slot.lane) return;
  view.cursor = {...cursorInView(), lane, level: steps === -1 ? lane.levels.length : 0};
}

/** To the caller or the callee, or else to the next lane.
 * @param {number} step 1 or -1. */
export function moveByLevel(step) {
  if (!view.cursor) return start();
  const {lane, time} = view.cursor = cursorInView(), call = selectedCall();
  const row = lane.open && call && lane.levels[call.level + step];
  if (call && row && stretchAt(row, time, 0) >= 0) view.cursor.level = call.level + step;
  else moveByLanes(step);
}

/** To the next call of its level that is at least a pixel away. The view follows.
 * @param {number} step 1 or -1. */
export function moveByCall(step) {
  const cursor = view.cursor = cursorInView(), call = selectedCall();
  cursor.level = call ? call.level : 0;
  const {start: starts, end: ends} = rowOf(cursor), span = view.to - view.from;
  const away = cursor.time + step * span / view.width;
  const at = step > 0 ? Math.max(firstAbove(starts, cursor.time), firstAbove(ends, away)) :
    Math.min(firstAbove(ends, cursor.time), firstAbove(starts, away)) - 1;
  if (at < 0 || at >= starts.length) return;
  const edge = step > 0 ? starts[at] : ends[at];
  if (edge <= view.from || edge >= view.to) setRange(edge - span / 2, edge + span / 2);
  cursor.time = Math.floor((Math.max(starts[at], view.from) + Math.min(ends[at], view.to)) / 2);
}

/** As the URL has it: the lane, the level and the time. */
export function describeCursor() {
  const {cursor} = view;
  return cursor ? [lanes.indexOf(cursor.lane), cursor.level, cursor.time].join(".") : "";
}

/** @param {string} text */
export function restoreCursor(text) {
  const [, lane, level, time] = (/^(\d+)\.(\d\d?)\.(\d{1,16})$/.exec(text) || []).map(Number);
  view.cursor = lanes[lane] ? {lane: lanes[lane], level, time} : null;
}
