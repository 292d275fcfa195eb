/* Draws the timeline. A frame costs about as much as it has pixels, however many calls there are:
 * rectangles are written straight into an image, and calls within one pixel are skipped. */
import {blend, pixel, regionColors, theme} from "./colors.js";
import {data} from "./data.js";
import {fitted, stretch, surface} from "./dom.js";
import {shortName, timeTicks} from "./format.js";
import {arrows, firstAbove, newColumns, stretchAt} from "./lanes.js";
import {search} from "./search.js";
import {paintSelected, paintSpots} from "./spots.js";
import {AXIS, barHeight, GUTTER, isCoarse, isInFullDetail, LEVEL, view, xOf, yOf} from "./view.js";

/** @typedef {import("./view.js").Slot} Slot */
/** @typedef {import("./lanes.js").Row} Row */
/** @typedef {CanvasRenderingContext2D} Context */
/** @typedef {ReturnType<typeof theme>} Theme */
/** @typedef {{region: number, x: number, y: number, width: number}} Label */
/** @typedef {{pixels: Int32Array, width: number, height: number, colors: Int32Array,
 *             ground: number, labels: Label[]}} Raster */

const MOST_ARROWS = 700, MOST_ARROWS_IN_A_WINDOW = 5000, NARROWEST_LABEL = 34;
const names = data.regions.map(({name}) => shortName(name));
const regionPixels = Int32Array.from(regionColors, pixel);

/** The arrows of the last frame, for the tooltip and the note. */
export const drawn = {
  /** @type {{arrow: import("./lanes.js").Arrow, x0: number, y0: number, x1: number,
   *          y1: number}[]} */
  arrows: [],
  oneIn: 1,
};

/** Copies the line at `y` to the lines below it.
 * @param {Raster} raster @param {number} y @param {number} end */
function repeatLine({pixels, width}, y, end) {
  for (let line = y + 1; line < end; line++)
    pixels.copyWithin(line * width, y * width, (y + 1) * width);
}

/** @param {Raster} raster @param {Row} row @param {number} top */
function rasterLevel(raster, {start, end, region}, top) {
  const {pixels, width, colors, ground} = raster;
  const y = Math.max(top, 0), bottom = Math.min(top + LEVEL - 1, raster.height);
  if (y >= bottom) return;
  const scale = width / (view.to - view.from);
  for (let at = firstAbove(end, view.from); at < start.length && start[at] < view.to;) {
    const left = Math.max(0, Math.floor((start[at] - view.from) * scale));
    const reach = Math.floor((end[at] - view.from) * scale);
    const right = Math.min(width, Math.max(left + 1, reach));
    pixels.fill(colors[region[at]], y * width + left, y * width + right);
    if (right - left > 4 && right < width)
      pixels[y * width + right - 1] = blend(colors[region[at]], ground, 0.75);
    if (right - left > NARROWEST_LABEL)
      raster.labels.push({region: region[at], x: left, y: top + LEVEL / 2, width: right - left});
    // The next column goes to the call that covers its middle, or else to the first in it.
    const middle = view.from + (right + 0.5) / scale;
    const covering = firstAbove(end, middle, at + 1);
    at = start[covering] <= middle ? covering : firstAbove(end, view.from + right / scale, at + 1);
  }
  repeatLine(raster, y, bottom);
}

/** A closed lane. Each column is divided, from the bottom up, into waiting, useful and idle time.
 * @param {Raster} raster @param {import("./lanes.js").Columns} columns @param {number} top
 * @param {number} height */
function rasterSummary({pixels, width, colors, ground, height: limit}, columns, top, height) {
  const [{share: useful, region: usefulIn}, {share: waiting, region: waitingIn}] = columns;
  for (let y = Math.max(top, 0), end = Math.min(top + height, limit); y < end; y++) {
    const below = top + height - 1 - y, line = y * width;
    for (let x = 0; x < width; x++) {
      const wait = waiting[x] * height - below, reach = wait + useful[x] * height;
      if (reach <= 0) continue;
      const busy = reach < 1 ? reach : 1;
      const color = wait <= 0 ? colors[usefulIn[x]] : wait >= busy ? colors[waitingIn[x]] :
        blend(colors[usefulIn[x]], colors[waitingIn[x]], wait / busy);
      pixels[line + x] = busy < 0.99 ? blend(ground, color, busy) : color;
    }
  }
}

/** @param {Raster} raster @param {Row} row @param {number} y */
function labelSummary(raster, {start, end, region}, y) {
  for (let at = firstAbove(end, view.from); at < start.length && start[at] < view.to; at++) {
    const x = Math.max(xOf(start[at]) - GUTTER, 0);
    const width = Math.min(xOf(end[at]) - GUTTER, raster.width) - x;
    if (width > NARROWEST_LABEL) raster.labels.push({region: region[at], x, y, width});
  }
}

/** @param {Context} context @param {Slot[]} slots @param {number} height @param {Theme} colors */
function paintCalls(context, slots, height, colors) {
  const image = new ImageData(view.width, height), ground = pixel(colors.well);
  /** @type {Raster} */
  const raster = {pixels: new Int32Array(image.data.buffer), width: view.width, height, ground,
    labels: [], colors: regionPixels.map((color, region) =>
      search.matches[region] ? color : blend(color, ground, 0.88))};
  const columns = newColumns(view.width), coarse = isCoarse();
  for (const slot of slots) {
    const {lane} = slot, top = yOf(slot) - AXIS;
    const used = barHeight(slot);
    raster.pixels.fill(ground, Math.max(top, 0) * view.width, Math.max(top + used, 0) * view.width);
    if (lane.open) {
      lane.levels.forEach((row, level) => rasterLevel(raster, row, top + level * LEVEL));
    } else {
      lane.summarize(columns, view.from, view.to, coarse);
      rasterSummary(raster, columns, top, used);
      if (used >= 12 && !coarse) labelSummary(raster, lane.innermost, top + used / 2 + 0.5);
    }
  }
  stretch(context, image, GUTTER, AXIS, view.width, height);
  for (const {region, x, y, width} of raster.labels) {
    context.fillStyle = search.matches[region] ? colors.ink : colors.text;
    context.fillText(fitted(context, names[region], width - 8), GUTTER + x + 4, AXIS + y);
  }
}

/** Where an arrow meets a lane: at the innermost call.
 * @param {Slot} slot @param {number} time */
function anchor(slot, time) {
  if (!slot.lane.open) return yOf(slot) + barHeight(slot) / 2;
  const {levels} = slot.lane;
  let level = 0;
  while (levels[level + 1] && stretchAt(levels[level + 1], time, 0) >= 0) level++;
  return yOf(slot) + (level + 0.5) * LEVEL;
}

/** The arrows in view, thinned until they leave the calls visible.
 * @param {number} height */
function chooseArrows(height) {
  const inView = !view.arrows ? [] : arrows.filter(({sent, received, sender, receiver}) => {
    if (sent > view.to || received < view.from) return false;
    const a = view.slotOf[sender], b = view.slotOf[receiver];
    return a && b && Math.min(a.top, b.top) < view.scroll + height &&
      Math.max(a.top + a.height, b.top + b.height) > view.scroll;
  });
  const most = isInFullDetail() ? MOST_ARROWS_IN_A_WINDOW : MOST_ARROWS;
  let chosen = inView;
  // By band, whole exchanges stay together. But with many lanes only one would be left.
  const enough = Math.max(most, 32 * view.slots.length);
  for (let band = 1; chosen.length > enough; band++)
    chosen = chosen.filter((arrow) => arrow.band >= band);
  for (let share = 0.5; chosen.length > most; share /= 2)
    chosen = chosen.filter(({lot}) => lot < share);
  drawn.oneIn = chosen.length ? inView.length / chosen.length : 1;
  drawn.arrows = chosen.map((arrow) => ({arrow, x0: xOf(arrow.sent), x1: xOf(arrow.received),
    y0: anchor(/** @type {Slot} */ (view.slotOf[arrow.sender]), arrow.sent + 0.5),
    y1: anchor(/** @type {Slot} */ (view.slotOf[arrow.receiver]), arrow.received - 0.5)}));
}

/** @param {Context} context @param {Theme} colors */
function paintArrows(context, colors) {
  const few = drawn.arrows.length <= 250;
  context.strokeStyle = context.fillStyle = colors.arrow;
  context.globalAlpha = few ? 0.7 : 0.28;
  context.lineWidth = few ? 0.9 : 0.7;
  for (const {x0, y0, x1, y1} of drawn.arrows) {
    // At a deep zoom an end can be further away than a canvas can draw.
    const [left, right] = [x0, x1].map((x) => Math.max(-1e4, Math.min(x, 1e5)));
    const slope = x1 === x0 ? 0 : (y1 - y0) / (x1 - x0);
    context.beginPath();
    context.moveTo(left, y0 + (left - x0) * slope);
    context.lineTo(right, y1 + (right - x1) * slope);
    context.stroke();
    if (!few) continue;
    const angle = Math.atan2(y1 - y0, x1 - x0);
    context.beginPath();
    context.moveTo(x1, y1);
    for (const side of [-0.4, 0.4])
      context.lineTo(x1 - 6 * Math.cos(angle + side), y1 - 6 * Math.sin(angle + side));
    context.fill();
  }
  context.globalAlpha = context.lineWidth = 1;
}

/** @param {Context} context @param {Slot[]} slots @param {Theme} colors */
function paintGutter(context, slots, colors) {
  // Where lanes are too low for a name each, round ranks get one.
  const ranks = new Set(view.slots.map(({lane}) => lane.source.rank));
  const closed = view.slots.filter(({lane}) => !lane.open);
  const perRank = closed.reduce((sum, {height}) => sum + height, 0) / ranks.size;
  const every = ranks.size < data.ranks ? 1 : 2 ** Math.max(0, Math.ceil(Math.log2(14 / perRank)));
  let free = -Infinity;
  for (const slot of slots) {
    const {open, label, source: {rank, thread}} = slot.lane;
    const y = yOf(slot) + (open ? LEVEL : barHeight(slot)) / 2 + 0.5, roomy = slot.height >= 12;
    if (!roomy && (thread || y < free || rank % every)) continue;
    free = y + 13;
    context.fillStyle = colors.muted;
    if (roomy) context.fillText(open ? "▾" : "▸", thread ? 10 : 0, y);
    if (!thread && roomy) context.fillStyle = colors.text;
    const x = thread ? 22 : 12;
    context.fillText(fitted(context, label, GUTTER - x - 4), x, roomy ? y : y + 3);
  }
}

/** @param {Context} context @param {number} height @param {Theme} colors */
function paintAxis(context, height, colors) {
  for (const {from, to, slow} of data.timeline.windows) {
    if (to < view.from || from > view.to) continue;
    const left = xOf(Math.max(from, view.from)), right = xOf(Math.min(to, view.to));
    context.fillStyle = slow ? colors.poor : colors.accent;
    if (right - left > 5) context.fillRect(left, AXIS - 3, right - left, 2);
  }
  for (const {at, label} of timeTicks(view.from, view.to, view.width)) {
    const x = Math.round(xOf(at));
    context.fillStyle = colors.line;
    context.fillRect(x, 7, 1, AXIS - 7);
    context.fillStyle = colors.muted;
    if (x + 5 + context.measureText(label).width < GUTTER + view.width)
      context.fillText(label, x + 5, 13);
  }
  context.fillStyle = context.strokeStyle = colors.fair;
  context.setLineDash([3, 4]);
  for (const mark of data.marks) {
    if (mark.time < view.from || mark.time > view.to) continue;
    const x = Math.round(xOf(mark.time)) + 0.5;
    context.globalAlpha = data.marks.length > 12 ? 0.2 : 0.45;
    context.stroke(new Path2D(`M${x} ${AXIS}V${height}`));
    context.globalAlpha = 1;
    context.fill(new Path2D(`M${x} ${AXIS}l-4 -6h8z`));
  }
  context.setLineDash([]);
  if (view.selection) {
    const [left, right] = view.selection.map(xOf);
    context.fillStyle = `${colors.accent}44`;
    context.fillRect(left, 0, right - left, height);
  }
}

/** @param {Context} context @param {number} left @param {() => void} paint */
function belowAxis(context, left, paint) {
  context.save();
  context.clip(new Path2D(`M${left} ${AXIS}H1e5V1e5H${left}z`));
  paint();
  context.restore();
}

/** @param {HTMLCanvasElement} canvas */
export function paintTimeline(canvas) {
  const {context, width, height} = surface(canvas), colors = theme();
  view.width = Math.max(1, width - GUTTER);
  if (height <= AXIS) return;
  const slots = view.slots.filter((slot) => yOf(slot) < height && yOf(slot) + slot.height > AXIS);
  chooseArrows(height - AXIS);
  belowAxis(context, GUTTER, () => {
    paintCalls(context, slots, height - AXIS, colors);
    paintArrows(context, colors);
    paintSpots(context, colors);
    paintSelected(context, colors);
  });
  belowAxis(context, 0, () => paintGutter(context, slots, colors));
  paintAxis(context, height, colors);
}
