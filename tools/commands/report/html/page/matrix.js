/* The communication matrix, and the pairs of ranks that exchange most. */
import {remember} from "./address.js";
import {HEAT, heatScale, pixel, theme} from "./colors.js";
import {data} from "./data.js";
import {choice, find, findCanvas, make, meter, painter, sayEmpty, stretch, styled, surface}
  from "./dom.js";
import {count, plural, rankRange, size} from "./format.js";
import {leadFromRows, onKeys, PAGE, within} from "./keys.js";
import {between, bothWays, pairs, sumOfAll} from "./pairs.js";
import {hasTimeline, revealRanks} from "./timeline.js";
import {explain, tell} from "./tooltip.js";

/** @typedef {import("./pairs.js").Pair} Pair */

const MARGIN = 44, LISTED = data.matrix.size > 16 ? 18 : 12;
const {size: side, block, exact, wholeRun} = data.matrix;
const canvas = findCanvas("#matrix canvas");
/** @type {"bytes" | "messages"} */
let measure = "bytes";
/** @type {Pair | null} */
let selected = null;

/** Each direction of the two ranks that exchange most, then of the next two, and so on. */
function busiestPairs() {
  return [...pairs.values()]
    .filter(({sender, receiver}) => sender <= receiver || !pairs.has(receiver * side + sender))
    .map((pair) => ({pair, total: bothWays(pair, measure)})).sort((a, b) => b.total - a.total)
    .slice(0, LISTED / 2).flatMap(({pair}) => {
      const back = between(pair.receiver, pair.sender);
      return back.messages && back !== pair ? [pair, back] : [pair];
    });
}

/** @param {number} row */
const ranksOf = (row) => rankRange(row, block, data.ranks);

/** @param {CanvasRenderingContext2D} context @param {number} extent */
function paintAxes(context, extent) {
  const cell = extent / side, every = 2 ** Math.max(0, Math.ceil(Math.log2(26 / cell)));
  Object.assign(context, {fillStyle: theme().muted, textAlign: "center"});
  context.fillText("receiver", MARGIN + extent / 2, 14);
  for (let at = 0; at < side; at += every) {
    context.fillText(String(at * block), MARGIN + (at + 0.5) * cell, MARGIN - 10);
    context.fillText(String(at * block), MARGIN - 15, MARGIN + (at + 0.5) * cell);
  }
  context.fillStyle = theme().card;
  for (let at = 1; at < side && cell >= 8; at++) {
    context.fillRect(Math.round(MARGIN + at * cell) - 1, MARGIN, cell >= 24 ? 2 : 1, extent);
    context.fillRect(MARGIN, Math.round(MARGIN + at * cell) - 1, extent, cell >= 24 ? 2 : 1);
  }
  context.fillStyle = theme().muted;
  context.rotate(-Math.PI / 2);
  context.fillText("sender", -MARGIN - extent / 2, 7);
}

/** @param {Pair | null} pair */
function showInTimeline(pair) {
  if (!pair || !hasTimeline) return;
  revealRanks([pair.sender, pair.receiver].flatMap((row) =>
    Array.from({length: Math.min(block, data.ranks - row * block)}, (_, at) => row * block + at)));
}

const offer = leadFromRows(find("#pairs tbody"), (index) => showInTimeline(busiestPairs()[index]));

function listPairs() {
  const busiest = busiestPairs();
  const show = measure === "bytes" ? size : count, most = bothWays(busiest[0], measure);
  find("#pairs tbody").replaceChildren(...busiest.map((pair) => make("tr", ...[
    ranksOf(pair.sender), ranksOf(pair.receiver), count(pair.messages),
    size(pair.bytes / pair.messages), size(pair.bytes), show(bothWays(pair, measure)),
    meter(pair[measure] / Math.max(1, most), "share"),
  ].map((cell) => make("td", cell)))));
  offer();
}

/** @param {Pair} pair @returns {import("./tooltip.js").Tip} */
function describe(pair) {
  const {sender, receiver} = pair, back = between(receiver, sender);
  const amounts = (/** @type {number} */ messages, /** @type {number} */ bytes) =>
    `${plural(messages, "message")}, ${size(bytes)}`;
  return {title: `From ${ranksOf(sender)} to ${ranksOf(receiver)}`,
    rows: [["Messages", count(pair.messages)], ["Bytes", size(pair.bytes)],
      ...sender === receiver || !back.messages ? [] : [
        ["The other way", amounts(back.messages, back.bytes)],
        ["Both ways", amounts(bothWays(pair, "messages"), bothWays(pair, "bytes"))]]]};
}

/** @param {MouseEvent} event */
function pairUnder({offsetX, offsetY}) {
  const [receiver, sender] = [offsetX, offsetY].map((at) =>
    Math.floor((at - MARGIN) / (canvas.clientWidth - MARGIN) * side));
  const outside = Math.min(sender, receiver) < 0 || Math.max(sender, receiver) >= side;
  return outside ? null : between(sender, receiver);
}

/** The first key selects the busiest pair.
 * @param {number} down @param {number} right */
const move = (down, right) => () => {
  selected = !selected ? busiestPairs()[0] :
    between(within(selected.sender + down, side), within(selected.receiver + right, side));
};

/** To the next cell that has messages, row by row.
 * @param {number} step 1 or -1. */
const skip = (step) => () => {
  const cell = selected ? selected.sender * side + selected.receiver : -step * Infinity;
  const further = [...pairs].filter(([other]) => (other - cell) * step > 0);
  if (further.length) selected = further[step > 0 ? 0 : further.length - 1][1];
};

/** @type {import("./keys.js").Keys} */
const KEYS = {arrowup: move(-1, 0), arrowdown: move(1, 0), arrowleft: move(0, -1),
  arrowright: move(0, 1), pageup: move(-PAGE, 0), pagedown: move(PAGE, 0), n: skip(1), p: skip(-1),
  enter: () => showInTimeline(selected), escape: () => selected = null};

/** @param {CanvasRenderingContext2D} context @param {number} cell Its size. */
function paintSelected(context, cell) {
  tell(find("#matrix .selected"), selected && describe(selected));
  if (!selected) return;
  const reach = Math.max(cell / 2 - 2, 5), {card, text} = theme();
  const [x, y] = [selected.receiver, selected.sender].map((at) => MARGIN + (at + 0.5) * cell);
  for (const [strokeStyle, lineWidth] of [[card, 5], [text, 2.5]]) {
    Object.assign(context, {strokeStyle, lineWidth});
    context.strokeRect(x - reach, y - reach, 2 * reach, 2 * reach);
  }
}

function paint() {
  const {context, width} = surface(canvas), extent = Math.max(1, width - MARGIN);
  const ranked = [...pairs.values()].sort((a, b) => b[measure] - a[measure]);
  const most = ranked[0][measure], least = ranked[ranked.length - 1][measure];
  const logarithmic = most > 30 * Math.max(least, 1), low = logarithmic ? Math.max(least, 1) : 0;
  const image = new ImageData(side, side), pixels = new Int32Array(image.data.buffer);
  const heat = heatScale();
  pixels.fill(pixel(theme().well));
  for (const [cell, {[measure]: value}] of pairs) {
    const share = logarithmic ? Math.log(value / low) / Math.log(most / low) : value / (most || 1);
    pixels[cell] = heat(0.25 + 0.75 * Math.max(share, 0));
  }
  stretch(context, image, MARGIN, MARGIN, extent, extent);
  context.save();
  paintAxes(context, extent);
  context.restore();
  paintSelected(context, extent / side);
  const show = measure === "bytes" ? size : count;
  find("#matrix-scale").replaceChildren(show(low),
    styled(make("i"), {background: `linear-gradient(to right, ${HEAT.slice(1)})`}),
    show(most) + (logarithmic ? ", logarithmic" : ""));
}

export function showMatrix() {
  if (!pairs.size) {
    sayEmpty("matrix", "The trace has no point-to-point messages.");
    return;
  }
  if (side <= 16) find("#matrix .body").classList.add("small");
  const repaint = painter(canvas, paint);
  const press = choice(["show-bytes", "show-messages"], (index) => {
    measure = index ? "messages" : "bytes";
    listPairs();
    repaint();
  });
  listPairs();
  remember("measure", () => measure, (text) => press(Number(text === "messages")));
  remember("pair", () => selected ? `${selected.sender}.${selected.receiver}` : "", (text) => {
    const [, sender, receiver] = (/^(\d+)\.(\d+)$/.exec(text) || []).map(Number);
    selected = sender < side && receiver < side ? between(sender, receiver) : null;
    repaint();
  });
  explain(canvas, (event) => {
    const pair = pairUnder(event);
    return pair && describe(pair);
  });
  canvas.addEventListener("click", (event) => {
    selected = pairUnder(event);
    repaint();
  });
  canvas.addEventListener("dblclick", () => showInTimeline(selected));
  onKeys(canvas, KEYS, repaint);
  find("#matrix-total").textContent =
    `${plural(sumOfAll("messages"), "message")}, ${size(sumOfAll("bytes"))}`;
  find("#matrix-note").textContent = exact ?
    `Every point-to-point message${wholeRun ? " of the whole run" : ""} counts, dropped ones too.` +
    (data.summary && !data.summary.complete ? " It counts once sent, received or not." : "") +
    (!data.part && data.ranksHeld < data.ranks ? " What a missing rank sent is not known." : "") :
    "Only the point-to-point messages in the trace's timeline count.";
}
