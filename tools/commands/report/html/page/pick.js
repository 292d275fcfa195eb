/* What lies under the pointer in the timeline, and what is selected there. */
import {regionColors} from "./colors.js";
import {selectedCall} from "./cursor.js";
import {data} from "./data.js";
import {count, moment, percent, shortName, size, time} from "./format.js";
import {arrows, lanes, newColumns, stretchAt} from "./lanes.js";
import {drawn} from "./paint.js";
import {AXIS, GUTTER, isCoarse, LEVEL, timeAt, view, xOf, yOf} from "./view.js";

/** @typedef {import("./tooltip.js").Tip} Tip */
/** @typedef {import("./view.js").Slot} Slot */

/** @param {number} y */
export function slotAt(y) {
  return y < AXIS ? undefined : view.slots.find((slot) => y < yOf(slot) + slot.height);
}

/** In a closed lane, the innermost call.
 * @param {number} x @param {number} y */
export function callAt(x, y) {
  const slot = slotAt(y);
  if (!slot || x < GUTTER || (!slot.lane.open && isCoarse())) return null;
  const {levels, open} = slot.lane;
  const pointed = Math.floor((y - yOf(slot)) / LEVEL), slack = open ? timeAt(x + 1) - timeAt(x) : 0;
  for (let level = levels.length - 1; level >= 0; level--) {
    const row = levels[level];
    const at = open && level !== pointed ? -1 : stretchAt(row, timeAt(x), slack);
    if (at >= 0) return {level, start: row.start[at], end: row.end[at], region: row.region[at]};
  }
  return null;
}

/** @param {number} x @param {number} y @returns {Tip | null} */
function describeArrow(x, y) {
  const hit = drawn.arrows.find(({x0, y0, x1, y1}) => {
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = Math.max(0, Math.min(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 1));
    return Math.hypot(x - x0 - along * dx, y - y0 - along * dy) < 2;
  });
  if (!hit) return null;
  const {sender, receiver, sent, received, bytes, tag} = hit.arrow;
  return {title: `Message from ${lanes[sender].title} to ${lanes[receiver].title}`,
    rows: [["Size", size(bytes)], ["Tag", String(tag)], ["Sent at", precisely(sent)],
      ["Received after", time(Math.max(0, received - sent))]]};
}

/** @param {number} ns */
function precisely(ns) {
  return moment(ns, (view.to - view.from) / view.width);
}

/** @param {Slot} slot @param {number} x @returns {Tip} */
function describeColumn({lane}, x) {
  const column = newColumns(1);
  lane.summarize(column, timeAt(x), timeAt(x + 1), true);
  const rows = [["At", precisely(timeAt(x))]];
  column.forEach(({share: [share], region: [region]}, waits) => {
    if (!share) return;
    rows.push([waits ? "In MPI or OpenMP" : "Computing",
      `${percent(share)}, mostly in ${shortName(data.regions[region].name)}`]);
  });
  return {title: lane.title, rows};
}

/** @param {number} x @param {number} y @returns {Tip | null} */
export function describe(x, y) {
  const slot = slotAt(y);
  if (y < AXIS) {
    const near = data.marks.filter((mark) => Math.abs(xOf(mark.time) - x) < 6).slice(0, 12);
    const rows = near.map((mark) => [precisely(mark.time), mark.text]);
    return rows.length ? {title: "To keep within the budgets", rows} : null;
  }
  if (!slot) return null;
  const {title, source} = slot.lane;
  if (x < GUTTER) return {title, rows: [["Host", source.host], ["Levels", count(source.depth)]]};
  const arrow = drawn.oneIn === 1 && describeArrow(x, y);
  if (arrow) return arrow;
  if (!slot.lane.open && isCoarse()) return describeColumn(slot, x);
  const call = callAt(x, y);
  return call && describeCall(slot.lane, call);
}

/** With its first few messages, since keys cannot point at an arrow.
 * @returns {Tip | null} */
export function describeSelected() {
  if (!view.cursor) return null;
  const {lane, time: at} = view.cursor, call = selectedCall(), index = lanes.indexOf(lane);
  if (!call) return {title: lane.title, rows: [["No call at", precisely(at)]]};
  const tip = describeCall(lane, call), inside = (/** @type {number} */ when) =>
    when >= call.start && when <= call.end && data.regions[call.region].activity === "mpi";
  const messages = arrows.filter(({sender, sent, receiver, received}) =>
    (sender === index && inside(sent)) || (receiver === index && inside(received)));
  for (const {sender, receiver, bytes, tag} of messages.slice(0, 4)) {
    tip.rows.push([sender === index ? `To ${lanes[receiver].title}` : `From ${lanes[sender].title}`,
      `${size(bytes)}, tag ${tag}`]);
  }
  return tip;
}

/** @param {import("./lanes.js").Lane} lane @param {NonNullable<ReturnType<typeof callAt>>} call
 * @returns {Tip} */
function describeCall({title, source}, call) {
  const {name, stalls} = data.regions[call.region];
  const rows = [["Duration", time(call.end - call.start)], ["Start", precisely(call.start)],
    ["On", source.host ? `${title} (${source.host})` : title], ["Level", count(call.level)]];
  if (source.name.startsWith("Samples of "))
    rows.push(["Estimated", "from samples; it may be many calls"]);
  else if (stalls && call.end - call.start > 1e6)
    rows.push(["Estimated", "unless the function was patched at the time"]);
  return {title: name, color: regionColors[call.region], rows};
}
