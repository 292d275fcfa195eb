/* The table of call paths or functions. */
import {remember, rememberOneOf} from "./address.js";
import {regionColors} from "./colors.js";
import {data} from "./data.js";
import {choice, find, make, meter, sayEmpty, styled, swatch} from "./dom.js";
import {count, grade, listRanges, parseRanks, percent, plural, time} from "./format.js";
import {onKeys, rove} from "./keys.js";
import {about, CALLS, describeNode, nodes, roots, SELF, TOTAL, wholeTime} from "./paths.js";
import {onSearch, search} from "./search.js";
import {sourceLink} from "./source.js";
import {explain, tell} from "./tooltip.js";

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
  /** Those that the user has opened or closed.
   * @type {Set<TreeNode>} */
  turned: new Set(),
  /** @type {TreeNode | undefined} */
  selected: undefined,
  /** The matches of the search and their callers.
   * @type {Set<TreeNode>} */
  found: new Set(),
};

const body = find("#tree tbody");
/** By row.
 * @type {Map<Element | null, TreeNode>} */
const nodeOf = new Map();
const offer = rove(body, "tr", (row) => select(nodeOf.get(row)));

/** @param {TreeNode} node */
const isOpen = (node) => state.open.has(node) !== state.turned.has(node);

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
    if (isOpen(row.node)) {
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
  const twist = make("i.twist");
  const name = styled(make("td", state.flat ? "" : twist, swatch(regionColors[node.region]),
    sourceLink(node.region), ...highlighted(data.regions[node.region].name)),
  {paddingLeft: `${state.flat ? 10 : Math.min(depth, DEEPEST_INDENT) * 14}px`});
  name.querySelector("button")?.setAttribute("tabindex", "-1");
  const row = make("tr", name, ...columns.slice(1).map((column) => {
    const value = column.value(node);
    return make("td", ...value === undefined ? [] : column.show(value, node));
  }));
  row.setAttribute("aria-level", String(depth + 1));
  if (node.children.length) row.setAttribute("aria-expanded", String(isOpen(node)));
  nodeOf.set(row, node);
  return row;
}

/** @param {TreeNode | undefined} node @returns {HTMLElement | undefined} Its row. */
function select(node) {
  state.selected = node;
  let selected;
  for (const [row, own] of nodeOf) {
    if (!(row instanceof HTMLElement)) continue;
    row.setAttribute("aria-selected", String(own === node));
    if (own === node) selected = row;
  }
  tell(find("#tree .selected"), selected && node && describeNode(node));
  return selected;
}

function render() {
  const rows = listRows(), all = state.flat ? functions : nodes;
  const focused = body.contains(document.activeElement);
  state.limit = Math.max(state.limit, rows.findIndex(({node}) => node === state.selected) + 1);
  nodeOf.clear();
  body.replaceChildren(...rows.slice(0, state.limit).map(makeRow));
  if (rows.length > state.limit) {
    const more = make("button", `Show more of ${plural(rows.length, "row")}`);
    more.tabIndex = -1;
    body.append(make("tr.more", make("td", more)));
  }
  const selected = select(state.selected);
  offer(selected);
  if (focused && selected) selected.focus({preventScroll: true});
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
  state.turned = new Set();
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
  return target instanceof Element ? nodeOf.get(target.closest("tr")) : undefined;
}

/** Opens or closes a row, or shows more rows if it is the last.
 * @param {Event} event */
function turn(event) {
  const node = nodeUnder(event);
  if (!node) {
    state.selected = listRows()[state.limit].node;
    state.limit *= 2;
  } else {
    state.selected = node;
    if (node.children.length && !state.turned.delete(node)) state.turned.add(node);
  }
  render();
}

/** @type {import("./keys.js").Keys} */
const KEYS = {
  " ": turn,
  enter(event) {
    const link = event.target instanceof Element && event.target.querySelector(".to-source");
    if (link instanceof HTMLElement) link.click();
    else turn(event);
  },
  arrowright(event) {
    const node = nodeUnder(event);
    if (node && !isOpen(node)) turn(event);
  },
  arrowleft(event) {
    const node = nodeUnder(event);
    if (node && node.children.length && isOpen(node)) return turn(event);
    const caller = node && node.parent && select(node.parent);
    if (!caller) return;
    offer(caller);
    caller.focus();
  },
};

function rememberTree() {
  const press = choice(["show-paths", "show-functions"], (index) => {
    state.flat = index === 1;
    render();
  });
  remember("list", () => state.flat ? "functions" : "paths",
    (text) => press(Number(text === "functions")));
  remember("sort", () => `${state.column.title}.${state.rising ? "up" : "down"}`, (text) => {
    const [title, way] = text.split("."), column = columns.find((one) => one.title === title);
    if (column) Object.assign(state, {column, rising: way === "up"});
    render();
  });
  remember("turned",
    () => listRanges(nodes.flatMap((node, at) => state.turned.has(node) ? [at] : [])), (text) => {
      const isTurned = text && parseRanks(text);
      state.turned = new Set(nodes.filter((_, at) => isTurned && isTurned(at)));
      render();
    });
  rememberOneOf("row", () => state.flat ? functions : nodes, () => state.selected, (node) => {
    state.selected = node;
    render();
    const row = select(node), box = find("#tree .scroll");
    if (row) box.scrollTop = row.offsetTop - box.clientHeight / 2;
  });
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
  find("#tree thead").append(make("tr", ...columns.map(makeHeading)));
  body.addEventListener("click", (event) => {
    const cell = event.target instanceof Element && !event.target.matches(".to-source") &&
      event.target.closest("td:first-child");
    if (cell && !String(getSelection())) turn(event);
  });
  onKeys(body, KEYS);
  explain(body, (event) => {
    const node = event.target instanceof Element && event.target.closest("td:first-child") &&
      nodeUnder(event);
    return node ? describeNode(node) : null;
  });
  find("#tree-note").textContent = [
    "Sums over all ranks and threads" + (data.summary ? ", dropped calls included." : "."),
    [...nodes, ...functions].some(({estimated}) => estimated) ?
      "≈ marks an estimate, from samples or for a throttled function." : "",
    data.pathsLeftOut ? `Left out: the ${plural(data.pathsLeftOut, "lightest path")}.` : "",
  ].join(" ");
  onSearch(openWhatMatters);
  openWhatMatters();
  rememberTree();
}
