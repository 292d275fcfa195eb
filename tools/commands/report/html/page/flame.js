/* The flame graph, with callers on top as in the timeline. */
import {rememberOneOf} from "./address.js";
import {NEUTRAL, regionColors} from "./colors.js";
import {data} from "./data.js";
import {find, make, sayEmpty, styled} from "./dom.js";
import {percent, shortName, time} from "./format.js";
import {onKeys} from "./keys.js";
import {describeNode, nodes, roots, TOTAL} from "./paths.js";
import {onSearch, search} from "./search.js";
import {explain, hideTip, tell} from "./tooltip.js";

/** @typedef {import("./paths.js").TreeNode} TreeNode */

const ROW = 22, NARROWEST = 0.001, DEEPEST = 60;
const area = find("#flames");
/** @typedef {{element: HTMLElement, node: TreeNode | null, row: number, left: number}} Frame */

/** Those of a row are in order.
 * @type {Frame[]} */
let frames = [];
/** @type {TreeNode | null} */
let focus = null;

/** @param {Event} event */
const frameOf = ({target}) => frames.find(({element}) => element === target);

/** Not `total`, which also has the callees that are on flat paths.
 * @param {TreeNode} node */
function widthOf({self, beneath}) {
  return self + beneath;
}

const allRoots = Math.max(1, roots.reduce((sum, node) => sum + widthOf(node), 0));

/** @param {TreeNode | null} node @param {number} row @param {number} left @param {number} width */
function addFrame(node, row, left, width) {
  const name = node ? shortName(data.regions[node.region].name) : "all ranks and threads";
  const frame = styled(make("div", width > 0.015 ? name : ""), {
    top: `${row * ROW}px`, left: `${left * 100}%`, width: `${width * 100}%`,
    backgroundColor: node ? regionColors[node.region] : NEUTRAL});
  frames.push({element: frame, node, row, left});
  frame.tabIndex = node === focus ? 0 : -1;
  frame.setAttribute("role", "button");
  frame.setAttribute("aria-label", name);
  if (node && node.estimated & TOTAL) frame.classList.add("estimated");
  if (node && !search.matches[node.region]) frame.classList.add("faded");
  return area.appendChild(frame);
}

/** @param {TreeNode[]} list @param {number} row @param {number} left @param {number} whole
 * @param {number} limit @returns {number} The rows used. */
function addFrames(list, row, left, whole, limit) {
  let rows = row;
  for (const node of [...list].sort((a, b) => widthOf(b) - widthOf(a))) {
    const width = widthOf(node) / whole;
    if (width < NARROWEST || row >= limit) break;
    addFrame(node, row, left, width);
    rows = Math.max(rows, addFrames(node.children, row + 1, left, whole, limit));
    left += width;
  }
  return rows;
}

/** The time in and beneath the functions that match the search. */
function matchedTime() {
  const inside = new Set();
  let sum = 0;
  for (const node of nodes) {
    if (!inside.has(node.parent) && !search.matches[node.region]) continue;
    if (!inside.has(node.parent)) sum += widthOf(node);
    inside.add(node);
  }
  return sum;
}

function render() {
  area.replaceChildren();
  tell(find("#flame .selected"), null);
  frames = [];
  /** @type {(TreeNode | null)[]} */
  const above = [];
  for (let node = focus; node && above.length < DEEPEST; node = node.parent) above.unshift(node);
  above.unshift(null);
  above.forEach((node, row) => addFrame(node, row, 0, 1).classList.toggle("above", node !== focus));
  const whole = Math.max(1, focus ? widthOf(focus) : allRoots);
  const rows = addFrames(focus ? focus.children : roots, above.length, 0, whole,
    above.length + DEEPEST);
  area.style.height = `${rows * ROW}px`;
  find("#flame-note").textContent = search.text ?
    `${percent(matchedTime() / allRoots)} of the time matches` :
    `${time(whole)} over all threads · click a frame to zoom` +
    (area.querySelector(".estimated") ? " · hatched widths are estimates" : "");
}

/** @param {Frame | undefined} frame */
function select(frame) {
  if (!frame) return;
  for (const {element} of frames) element.tabIndex = element === frame.element ? 0 : -1;
  frame.element.focus();
  tell(find("#flame .selected"), frame.node && describeNode(frame.node));
}

/** @param {TreeNode | null} node */
function zoomTo(node) {
  focus = node;
  hideTip();
  render();
  select(frames.find((frame) => frame.node === node));
}

/** @param {Event} event */
function zoomIn(event) {
  const frame = frameOf(event);
  if (frame) zoomTo(frame.node);
}

/** @param {number} rows Downwards.
 * @param {(row: Frame[], from: Frame) => Frame | undefined} choose
 * @returns {(event: Event) => void} */
const move = (rows, choose) => (event) => {
  const from = frameOf(event);
  if (from) select(choose(frames.filter(({row}) => row === from.row + rows), from));
};

export function showFlames() {
  if (!nodes.length) {
    sayEmpty("flame", "The trace has no calls.");
    return;
  }
  area.addEventListener("click", zoomIn);
  onKeys(area, {
    enter: zoomIn,
    " ": zoomIn,
    escape: () => zoomTo(null),
    arrowup: move(-1, (row, {left}) => row.filter((one) => one.left <= left).pop()),
    arrowdown: move(1, (row, {left}) => row.find((one) => one.left === left)),
    arrowleft: move(0, (row, frame) => row[row.indexOf(frame) - 1]),
    arrowright: move(0, (row, frame) => row[row.indexOf(frame) + 1]),
  });
  explain(area, (event) => {
    const frame = frameOf(event);
    return frame && frame.node ? describeNode(frame.node) : null;
  });
  rememberOneOf("frame", () => nodes, () => focus, (node) => {
    focus = node || null;
    render();
  });
  onSearch(render);
  render();
}
