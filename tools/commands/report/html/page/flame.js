/* The flame graph, with callers on top as in the timeline. */
import {NEUTRAL, regionColors} from "./colors.js";
import {data} from "./data.js";
import {find, make, sayEmpty, styled} from "./dom.js";
import {percent, shortName, time} from "./format.js";
import {describeNode, nodes, roots, TOTAL} from "./paths.js";
import {onSearch, search} from "./search.js";
import {explain, hideTip} from "./tooltip.js";

/** @typedef {import("./paths.js").TreeNode} TreeNode */

const ROW = 22, NARROWEST = 0.001, DEEPEST = 60;
const area = find("#flames");
/** @type {Map<EventTarget | null, TreeNode>} */
const nodeOf = new Map();
/** @type {TreeNode | null} */
let focus = null;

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
  if (node) nodeOf.set(frame, node);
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
  nodeOf.clear();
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

export function showFlames() {
  if (!nodes.length) {
    sayEmpty("flame", "The trace has no calls.");
    return;
  }
  area.addEventListener("click", ({target}) => {
    if (target === area) return;
    focus = nodeOf.get(target) || null;
    hideTip();
    render();
  });
  explain(area, ({target}) => {
    const node = nodeOf.get(target);
    return node ? describeNode(node) : null;
  });
  onSearch(render);
  render();
}
