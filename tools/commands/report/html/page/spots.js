/* Draws over the timeline's calls: a finding's cause and wait, joined by an arrow, and the selected
 * call. */
import {selectedCall} from "./cursor.js";
import {fitted} from "./dom.js";
import {lanes} from "./lanes.js";
import {barHeight, GUTTER, LEVEL, TAG, view, xOf, yOf} from "./view.js";

/** @typedef {CanvasRenderingContext2D} Context */
/** @typedef {ReturnType<typeof import("./colors.js").theme>} Theme */
/** @typedef {{left: number, right: number, top: number, bottom: number}} Box */

const NARROWEST = 6, WIDEST_TAG = 320;

/** Null if the lane is hidden.
 * @param {import("./lanes.js").Lane} lane @param {number} from @param {number} to
 * @returns {Box | null} */
function boxOf(lane, from, to) {
  const slot = view.slotOf[lanes.indexOf(lane)];
  if (!slot) return null;
  const [left, right] = [from, to].map((time) => Math.max(-1e4, Math.min(xOf(time), 1e5)));
  const more = Math.max(0, NARROWEST - (right - left)) / 2, top = yOf(slot);
  return {left: left - more, right: right + more, top, bottom: top + barHeight(slot)};
}

/** With a rim, so that it stands out on any call.
 * @param {Context} context @param {Path2D} path @param {string} color @param {Theme} colors */
function strokeOnRim(context, path, color, colors) {
  Object.assign(context, {strokeStyle: colors.card, lineWidth: 5, lineJoin: "round"});
  context.stroke(path);
  Object.assign(context, {strokeStyle: color, lineWidth: 2.5});
  context.stroke(path);
}

/** @param {Box} box */
function outline({left, right, top, bottom}) {
  return new Path2D(`M${left - 1} ${top - 1}H${right + 1}V${bottom + 1}H${left - 1}z`);
}

/** From the end of the cause to the end of the wait, which it let go on.
 * @param {Box} cause @param {Box} wait */
function joint(cause, wait) {
  const inset = (/** @type {Box} */ {left, right}) => right - Math.min(14, (right - left) / 2);
  const [x0, x1] = [cause, wait].map(inset), down = wait.top > cause.top ? 1 : -1;
  const y0 = down > 0 ? cause.bottom : cause.top;
  const y1 = wait.top === cause.top ? wait.top : down > 0 ? wait.top - 2 : wait.bottom + 2;
  const bend = (y0 + y1) / 2 - (wait.top === cause.top ? TAG : 0);
  const back = y1 > bend ? -7 : 7;
  return new Path2D(`M${x0} ${y0}C${x0} ${bend} ${x1} ${bend} ${x1} ${y1}` +
    `m-5 ${back}l5 ${-back}l5 ${back}`);
}

/** @param {Context} context @param {Theme} colors */
export function paintSpots(context, colors) {
  const shown = view.spots.flatMap((spot) => {
    const box = boxOf(spot.lane, spot.from, spot.to);
    return box ? [{...spot, box, color: spot.waits ? colors.accent : colors.poor}] : [];
  });
  for (const {box, color} of shown) strokeOnRim(context, outline(box), color, colors);
  if (shown.length === 2)
    strokeOnRim(context, joint(shown[0].box, shown[1].box), colors.text, colors);
  /** @type {Box | undefined} */
  let taken;
  for (const {box, color, label, from, to} of shown) {
    if (to < view.from || from > view.to) continue;
    const text = fitted(context, label, WIDEST_TAG), width = context.measureText(text).width + 12;
    // Clear of the arrow, which meets the box near its right end.
    let left = Math.min(Math.max(box.left - 1, GUTTER), box.right - 24 - width);
    if (left < GUTTER) left = box.right + 8;
    left = Math.min(left, GUTTER + view.width - width);
    if (taken && taken.top === box.top && left < taken.right && left + width > taken.left)
      left = taken.left - width - 4 > GUTTER ? taken.left - width - 4 : taken.right + 4;
    taken = {...box, left, right: left + width};
    context.fillStyle = color;
    context.fillRect(left, box.top - TAG + 3, width, TAG - 4);
    context.fillStyle = colors.card;
    context.fillText(text, left + 6, box.top - TAG / 2 + 1.5);
  }
}

/** Where the selected call is, or the place in its lane if there is no call. */
export function selectedBox() {
  if (!view.cursor) return null;
  const {lane, time} = view.cursor, call = selectedCall();
  const box = boxOf(lane, call ? call.start : time, call ? call.end : time);
  if (!box || !call || !lane.open) return box;
  const top = box.top + call.level * LEVEL;
  return {...box, top, bottom: top + LEVEL - 1};
}

/** @param {Context} context @param {Theme} colors */
export function paintSelected(context, colors) {
  const box = selectedBox();
  if (box) strokeOnRim(context, outline(box), colors.text, colors);
}
