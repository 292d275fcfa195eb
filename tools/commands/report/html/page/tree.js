/* The table of call paths or functions. */
import {regionColors} from "./colors.js";
import {data} from "./data.js";
import {choice, find, make, meter, sayEmpty, styled, swatch} from "./dom.js";
import {count, grade, percent, plural, time} from "./format.js";
import {about, CALLS, describeNode, nodes, roots, SELF, TOTAL, wholeTime} from "./paths.js";
import {onSearch, search} from "./search.js";
import {sourceLink} from "./source.js";
import {explain} from "./tooltip.js";

/** @typedef {import("./paths.js").TreeNode} TreeNode */
/** @typedef {import("./dom.js").Content} Content */
/** @typedef {{title: string, value: (node: TreeNode) => number | undefined,
 *             show: (value: number, node: TreeNode) => Content[], rises?: boolean}} Column */

const ROWS_AT_ONCE = 300, DEEPEST_INDENT = 30;

/** @type {TreeNode[]} */
const functions = data.regions
  .map((totals, region) => ({...totals, region, beneath: 0, parent: null, children: []}))
  .filter(({calls, total}) => calls || total);

const alphabet = new Intl.Collator("en", {numeric: true});
const alphabetical = new Map(data.regions.map((_, region) => region)
  .sort((a, b) => alphabet.compare(data.regions[a].name, data.regions[b].name))
  .map((region, place) => [region, place]));

/** Only the totals of functions have errors.
 * @param {TreeNode} node */
const errorsOf = ({region}) => state.flat ? data.regions[region].errors : undefined;

/** @param {boolean} isSelf @returns {Column["show"]} */
const showTime = (isSelf) => (value, node) => {
  const {throttled} = data.regions[node.region];
  const errors = isSelf || throttled ? errorsOf(node) : undefined;
  return [about(node, isSelf ? SELF : TOTAL) + time(value) +
    (errors ? ` ± ${time(errors.time)}` : ""), meter(value / wholeTime, "share")];
};

/** @type {Column["show"]} */
function showCalls(value, node) {
  const {throttled} = data.regions[node.region], errors = throttled && errorsOf(node);
  return [about(node, CALLS) + count(value) +
    (errors ? ` ± ${Math.ceil(100 * errors.calls / value)} %` : "")];
}

/** @param {string} title @param {string} key @returns {Column[]} */
function efficiencyColumn(title, key) {
  return data.efficiency[key] === undefined ? [] : [{title, rises: true,
    value: ({efficiency}) => efficiency[key],
    show: (value) => [make(`span.${grade(value)}`, percent(value))]}];
}

/** @type {Column[]} */
const columns = [
  {title: "Name", rises: true, value: ({region}) => alphabetical.get(region), show: () => []},
  {title: "Total", value: ({total}) => total, show: showTime(false)},
  {title: "Self", value: ({self}) => self, show: showTime(true)},
  {title: "Calls", value: ({calls}) => calls || undefined, show: showCalls},
  {title: "Per call", value: ({calls, total}) => calls ? total / calls : undefined,
    show: (value, node) => [about(node, CALLS | TOTAL) + time(value)]},
  ...efficiencyColumn("Parallel", "parallel"),
  ...efficiencyColumn("Load balance", "mpi_load_balance"),
  ...efficiencyColumn("Communication", "mpi_communication"),
  ...efficiencyColumn("OpenMP", "openmp_parallel"),
];

const state = {
  flat: false,
  column: columns[1],
  rising: false,
  limit: ROWS_AT_ONCE,
  /** @type {Set<TreeNode>} */
  open: new Set(),
  /** The matches of the search and their callers.
   * @type {Set<TreeNode>} */
  found: new Set(),
};

/** @type {Map<Element | null, TreeNode>} */
const nodeOf = new Map();

/** Rows without a value come last either way.
 * @param {TreeNode} a @param {TreeNode} b */
function compare(a, b) {
  const [x, y] = [state.column.value(a), state.column.value(b)];
  if (x === undefined || y === undefined) return Number(x === undefined) - Number(y === undefined);
  return (state.rising ? x - y : y - x) || b.total - a.total;
}

function listRows() {
  const rows = [];
  /** @param {TreeNode[]} list @param {number} depth @param {boolean} all */
  const ordered = (list, depth, all) => list.filter((node) => all || state.found.has(node))
    .sort(compare).reverse().map((node) => ({node, depth, all}));
  const pending = ordered(state.flat ? functions : roots, 0, !search.text);
  for (let row; (row = pending.pop());) {
    rows.push(row);
    if (state.open.has(row.node)) {
      const all = row.all || search.matches[row.node.region];
      pending.push(...ordered(row.node.children, row.depth + 1, all));
    }
  }
  return rows;
}

/** @param {string} name @returns {Content[]} */
function highlighted(name) {
  const at = search.text ? name.toLowerCase().indexOf(search.text) : -1;
  const end = at + search.text.length;
  return at < 0 ? [name] : [name.slice(0, at), make("mark", name.slice(at, end)), name.slice(end)];
}

/** @param {{node: TreeNode, depth: number}} row */
function makeRow({node, depth}) {
  const twist = make("button.twist");
  twist.toggleAttribute("disabled", node.children.length === 0);
  twist.setAttribute("aria-expanded", String(state.open.has(node)));
  twist.setAttribute("aria-label", "Callees");
  const name = styled(make("td", state.flat ? "" : twist, swatch(regionColors[node.region]),
    sourceLink(node.region), ...highlighted(data.regions[node.region].name)),
  {paddingLeft: `${state.flat ? 10 : Math.min(depth, DEEPEST_INDENT) * 14}px`});
  nodeOf.set(name, node);
  return make("tr", name, ...columns.slice(1).map((column) => {
    const value = column.value(node);
    return make("td", ...value === undefined ? [] : column.show(value, node));
  }));
}

function render() {
  const rows = listRows(), body = find("#tree tbody"), all = state.flat ? functions : nodes;
  nodeOf.clear();
  body.replaceChildren(...rows.slice(0, state.limit).map(makeRow));
  if (rows.length > state.limit) {
    const more = make("button", `Show more of ${plural(rows.length, "row")}`);
    more.addEventListener("click", () => {
      state.limit *= 2;
      render();
    });
    body.append(make("tr", make("td", more)));
  }
  document.querySelectorAll("#tree th").forEach((heading, at) => {
    if (columns[at] !== state.column) heading.removeAttribute("aria-sort");
    else heading.setAttribute("aria-sort", state.rising ? "ascending" : "descending");
  });
  const matches = all.filter(({region}) => search.matches[region]).length;
  find("#tree-count").textContent = (search.text ? `${count(matches)} of ` : "") +
    plural(all.length, state.flat ? "function" : "call path");
}

/** Opens the way to each match, or without a search the paths that matter most. */
function openWhatMatters() {
  state.found = new Set([...nodes, ...functions].filter(({region}) => search.matches[region]));
  state.open = new Set();
  state.limit = ROWS_AT_ONCE;
  if (search.text) {
    for (const node of state.found) {
      if (!node.parent) continue;
      state.open.add(node.parent);
      state.found.add(node.parent);
    }
  } else {
    let rows = roots.length;
    for (const node of [...nodes].sort((a, b) => b.total - a.total)) {
      if (rows > 20 && (node.total < wholeTime / 5 || state.open.size > 20)) break;
      state.open.add(node);
      rows += node.children.length;
    }
  }
  render();
}

/** @param {Event} event */
function nodeUnder({target}) {
  return target instanceof Element ? nodeOf.get(target.closest("td")) : undefined;
}

/** @param {Column} column */
function makeHeading(column) {
  const heading = make("th", make("button", column.title));
  heading.addEventListener("click", () => {
    state.rising = state.column === column ? !state.rising : Boolean(column.rises);
    state.column = column;
    render();
  });
  return heading;
}

export function showTree() {
  if (!functions.length) {
    sayEmpty("tree", "The trace has no calls.");
    return;
  }
  const body = find("#tree tbody");
  find("#tree thead").append(make("tr", ...columns.map(makeHeading)));
  body.addEventListener("click", (event) => {
    const node = nodeUnder(event);
    if (!node || !node.children.length || String(getSelection())) return;
    if (!state.open.delete(node)) state.open.add(node);
    render();
    for (const [cell, other] of nodeOf) {
      if (other === node && cell && cell.firstChild instanceof HTMLElement)
        cell.firstChild.focus({preventScroll: true});
    }
  });
  explain(body, (event) => {
    const node = nodeUnder(event);
    return node ? describeNode(node) : null;
  });
  choice(["show-paths", "show-functions"], (index) => {
    state.flat = index === 1;
    render();
  });
  find("#tree-note").textContent = [
    "Sums over all ranks and threads" + (data.summary ? ", dropped calls included." : "."),
    [...nodes, ...functions].some(({estimated}) => estimated) ?
      "≈ marks an estimate, from samples or for a throttled function." : "",
    data.pathsLeftOut ? `Left out: the ${plural(data.pathsLeftOut, "lightest path")}.` : "",
  ].join(" ");
  onSearch(openWhatMatters);
  openWhatMatters();
}
