/* The communication matrix, and the pairs of ranks that exchange most. */
import {HEAT, heat, pixel, theme} from "./colors.js";
import {data, VarintReader} from "./data.js";
import {choice, find, findCanvas, make, meter, painter, sayEmpty, stretch, styled, surface}
  from "./dom.js";
import {count, plural, rankRange, size} from "./format.js";
import {explain} from "./tooltip.js";

/** @typedef {{sender: number, receiver: number, messages: number, bytes: number}} Pair */

const MARGIN = 44, LISTED = data.matrix.size > 16 ? 18 : 12;
const {size: side, block, exact, wholeRun} = data.matrix;
const canvas = findCanvas("#matrix canvas");
/** @type {"bytes" | "messages"} */
let measure = "bytes";

/** By sender * side + receiver.
 * @type {Map<number, Pair>} */
const pairs = new Map();
for (let encoded = new VarintReader(data.matrix.cells), cell = 0; !encoded.done;) {
  cell += encoded.next();
  pairs.set(cell, {sender: Math.floor(cell / side), receiver: cell % side,
    messages: encoded.next(), bytes: encoded.next()});
}

/** @param {number} sender @param {number} receiver @returns {Pair} */
function between(sender, receiver) {
  return pairs.get(sender * side + receiver) || {sender, receiver, messages: 0, bytes: 0};
}

/** What two ranks sent each other, in both directions together.
 * @param {Pair} pair @param {"bytes" | "messages"} key */
function bothWays({sender, receiver}, key) {
  const back = sender === receiver ? 0 : between(receiver, sender)[key];
  return between(sender, receiver)[key] + back;
}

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

/** @param {"bytes" | "messages"} key */
export function sumOfAll(key) {
  return [...pairs.values()].reduce((total, pair) => total + pair[key], 0);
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

/** @param {Pair[]} busiest */
function listPairs(busiest) {
  const titles = ["Sender", "Receiver", "Messages", "Mean size", "Bytes", "Both ways", ""];
  const show = measure === "bytes" ? size : count, most = bothWays(busiest[0], measure);
  find("#pairs").replaceChildren(
    make("thead", make("tr", ...titles.map((title) => make("th", title)))),
    make("tbody", ...busiest.map((pair) => make("tr", ...[
      ranksOf(pair.sender), ranksOf(pair.receiver), count(pair.messages),
      size(pair.bytes / pair.messages), size(pair.bytes), show(bothWays(pair, measure)),
      meter(pair[measure] / Math.max(1, most), "share"),
    ].map((cell) => make("td", cell))))));
}

function paint() {
  const {context, width} = surface(canvas), extent = Math.max(1, width - MARGIN);
  const ranked = [...pairs.values()].sort((a, b) => b[measure] - a[measure]);
  const most = ranked[0][measure], least = ranked[ranked.length - 1][measure];
  const logarithmic = most > 30 * Math.max(least, 1), low = logarithmic ? Math.max(least, 1) : 0;
  const image = new ImageData(side, side), pixels = new Int32Array(image.data.buffer);
  pixels.fill(pixel(theme().well));
  for (const [cell, {[measure]: value}] of pairs) {
    const share = logarithmic ? Math.log(value / low) / Math.log(most / low) : value / (most || 1);
    pixels[cell] = heat(0.15 + 0.85 * Math.max(share, 0));
  }
  stretch(context, image, MARGIN, MARGIN, extent, extent);
  paintAxes(context, extent);
  const show = measure === "bytes" ? size : count;
  find("#matrix-scale").replaceChildren(show(low),
    styled(make("i"), {background: `linear-gradient(to right, ${HEAT[0]} -18%, ${HEAT.slice(1)})`}),
    show(most) + (logarithmic ? ", logarithmic" : ""));
  listPairs(busiestPairs());
}

export function showMatrix() {
  if (!pairs.size) {
    sayEmpty("matrix", "The trace has no point-to-point messages.");
    return;
  }
  if (side <= 16) find("#matrix .body").classList.add("small");
  const repaint = painter(canvas, paint);
  choice(["show-bytes", "show-messages"], (index) => {
    measure = index ? "messages" : "bytes";
    repaint();
  });
  explain(canvas, ({offsetX, offsetY}) => {
    const [receiver, sender] = [offsetX, offsetY].map((at) =>
      Math.floor((at - MARGIN) / (canvas.clientWidth - MARGIN) * side));
    if (Math.min(sender, receiver) < 0 || Math.max(sender, receiver) >= side) return null;
    const pair = between(sender, receiver), back = between(receiver, sender);
    const amounts = (/** @type {number} */ messages, /** @type {number} */ bytes) =>
      `${plural(messages, "message")}, ${size(bytes)}`;
    return {title: `From ${ranksOf(sender)} to ${ranksOf(receiver)}`,
      rows: [["Messages", count(pair.messages)], ["Bytes", size(pair.bytes)],
        ...sender === receiver || !back.messages ? [] : [
          ["The other way", amounts(back.messages, back.bytes)],
          ["Both ways", amounts(bothWays(pair, "messages"), bothWays(pair, "bytes"))]]]};
  });
  find("#matrix-total").textContent =
    `${plural(sumOfAll("messages"), "message")}, ${size(sumOfAll("bytes"))}`;
  find("#matrix-note").textContent = exact ?
    `Every point-to-point message${wholeRun ? " of the whole run" : ""} counts, dropped ones too.` :
    "Only the point-to-point messages in the trace's timeline count.";
}
