/* The call paths as a tree, for the flame graph and the table. */
import {regionColors} from "./colors.js";
import {data} from "./data.js";
import {count, percent, time} from "./format.js";

/** @typedef {import("./data.js").Totals & {region: number, beneath: number,
 *            parent: TreeNode | null, children: TreeNode[]}} TreeNode */

/** @type {TreeNode[]} Each comes after its parent. */
export const nodes = [];
/** @type {TreeNode[]} */
export const roots = [];
for (const path of data.paths) {
  const node = {...path, parent: nodes[path.parent] || null, children: []};
  (node.parent ? node.parent.children : roots).push(node);
  nodes.push(node);
}

export const wholeTime = Math.max(1, data.wholeTime);

/** The bits of `estimated`. */
export const CALLS = 1;
export const TOTAL = 2;
export const SELF = 4;

/** What to put before a figure of a node.
 * @param {TreeNode} node @param {number} figures */
export const about = ({estimated}, figures) => estimated & figures ? "≈ " : "";

/** @param {TreeNode} node @returns {import("./tooltip.js").Tip} */
export function describeNode(node) {
  const {region, calls, total, self, estimated, efficiency} = node;
  const {name, source, activity, throttled, stalls} = data.regions[region];
  const rows = [["Total", `${about(node, TOTAL)}${time(total)} (${percent(total / wholeTime)})`],
    ["Self", `${about(node, SELF)}${time(self)} (${percent(self / wholeTime)})`]];
  if (calls) {
    rows.push(["Calls", about(node, CALLS) + count(calls)],
      ["Per call", about(node, CALLS | TOTAL) + time(total / calls)]);
  } else if (estimated && !(estimated & CALLS) && activity !== "outside") {
    rows.push(["Calls", "not counted: only samples saw it"]);
  }
  if (efficiency.parallel !== undefined)
    rows.push(["Parallel efficiency", percent(efficiency.parallel)]);
  if (source) rows.push(["Source", source]);
  if (throttled) rows.push(["Throttled", "for some of the run"]);
  if (stalls) rows.push(["Stalls", `≈ ${count(stalls.count)}, for ${time(stalls.time)}`]);
  return {title: name, color: regionColors[region], rows};
}
