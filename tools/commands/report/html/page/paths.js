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

/** The time of all threads in any call. */
export const wholeTime = Math.max(1, data.regions.reduce((sum, {self}) => sum + self, 0));

/** @param {TreeNode} node @returns {import("./tooltip.js").Tip} */
export function describeNode({region, calls, total, self, efficiency}) {
  const {name, source, estimated, stalls} = data.regions[region];
  const rows = [["Total", `${time(total)} (${percent(total / wholeTime)})`],
    ["Self", `${time(self)} (${percent(self / wholeTime)})`]];
  if (calls) rows.push(["Calls", count(calls)], ["Per call", time(total / calls)]);
  if (efficiency.parallel !== undefined)
    rows.push(["Parallel efficiency", percent(efficiency.parallel)]);
  if (source) rows.push(["Source", source]);
  if (estimated) rows.push(["Estimated", "throttled or sampled"]);
  if (stalls) rows.push(["Stalls", `≈ ${count(stalls.count)}, for ${time(stalls.time)}`]);
  return {title: name, color: regionColors[region], rows};
}
