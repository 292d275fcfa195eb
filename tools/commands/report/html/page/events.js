/* Calls by level, class and duration: how many the page has, the trace has, and neither has. */
import {data} from "./data.js";
import {find, legend, make, sayEmpty, styled} from "./dom.js";
import {count, percent, plural, roughly, time} from "./format.js";
import {rove} from "./keys.js";
import {explain, tell} from "./tooltip.js";

/** @typedef {{name: string, onPage: number, inTrace: number, seen: number}} Bar */
/** @typedef {typeof cells[0]} Cell */

const MOST_LEVELS = 16;
const {summary} = data;
const cells = data.timeline.histogram.map(([level, kind, band, inTrace, onPage]) =>
  ({level, class: kind, band, inTrace, onPage}));
const dropped = data.calls - data.callsKept;
const PARTS = [
  {name: "on this page", color: "var(--accent)"},
  {name: "in the trace only", color: "var(--good)"},
  {name: "dropped while recording, but counted", color: "var(--fair)"},
];

/** @param {string} name @param {(cell: Cell) => boolean} belongs @param {number} seen
 * @returns {Bar} */
function barOf(name, belongs, seen) {
  const own = cells.filter(belongs);
  const inTrace = own.reduce((sum, cell) => sum + cell.inTrace, 0);
  return {name, inTrace, onPage: own.reduce((sum, cell) => sum + cell.onPage, 0),
    seen: dropped ? Math.max(seen, inTrace) : inTrace};
}

/** For the dropped calls where it is not known which bars they belong to. */
function droppedBar() {
  return dropped ? [barOf("dropped", () => false, dropped)] : [];
}

function byLevel() {
  const known = dropped && !data.part ? data.seenByDepth.length : 0;
  const levels = Math.max(known, ...cells.map(({level}) => level + 1));
  const bars = Array.from({length: Math.min(levels, MOST_LEVELS)}, (_, first) => {
    const last = first === MOST_LEVELS - 1 ? Infinity : first;
    return barOf(`level ${first}${last > first && levels > MOST_LEVELS ? "+" : ""}`,
      (cell) => cell.level >= first && cell.level <= last && cell.class !== "sample",
      data.seenByDepth.slice(first, last + 1).reduce((a, b) => a + b, 0));
  });
  return known ? bars : [...droppedBar(), ...bars];
}

function byClass() {
  const seen = new Map(cells.map((cell) => [cell.class, 0]));
  for (const entry of summary ? summary.classes : []) seen.set(entry.name, entry.seen);
  return [...seen].map(([name, calls]) => barOf(name, (cell) => cell.class === name, calls))
    .sort((a, b) => b.seen - a.seen);
}

/** Band b holds the calls from 2^b ns on. A dropped call leaves no duration behind. */
function byDuration() {
  const bands = cells.map(({band}) => band);
  const [low, high] = [Math.min(...bands), Math.max(...bands)];
  const step = Math.max(1, Math.ceil((high - low + 1) / MOST_LEVELS));
  const bars = droppedBar();
  for (let first = low; first <= high; first += step) {
    bars.push(barOf(`from ${time(first && 2 ** first)}`,
      ({band, class: kind}) => band >= first && band < first + step && kind !== "sample", 0));
  }
  return bars;
}

/** A bar's length is logarithmic, or one kind of call would hide all others. Its parts are in
 * proportion.
 * @param {string} title @param {Bar[]} bars */
function histogram(title, bars) {
  const most = Math.log(1 + Math.max(1, ...bars.map(({seen}) => seen)));
  return make("div", make("h3", title), make("div.histogram", ...bars.flatMap((bar) => {
    const parts = [bar.onPage, bar.inTrace - bar.onPage, bar.seen - bar.inTrace];
    const length = Math.log(1 + bar.seen) / most * 100;
    const stack = make("div.stack", ...parts.flatMap((calls, at) => !calls ? [] : [styled(make("i"),
      {width: `max(2px, ${calls / bar.seen * length}%)`, background: PARTS[at].color})]));
    const tip = {title: bar.name, rows: parts.map((calls, at) => [PARTS[at].name, count(calls)])};
    explain(stack, () => tip);
    stack.addEventListener("focus", () => tell(find("#events .selected"), tip));
    return [make("span", bar.name), stack, make("span", roughly(bar.seen))];
  })));
}

/** @param {string} title @param {string[]} lines */
function addList(title, lines) {
  const list = make("details", make("summary", title),
    make("ul", ...lines.map((line) => make("li", line))));
  list.toggleAttribute("open", lines.length <= 6);
  if (lines.length) find("#losses").append(list);
}

export function showEvents() {
  const {inTrace, onPage} = barOf("", (cell) => cell.class !== "sample", 0);
  const seen = inTrace + dropped;
  if (!seen && !data.lacks.length) {
    sayEmpty("events", "The trace has no calls.");
    return;
  }
  find("#events-total").textContent = `${plural(seen, "call")}: ` +
    `${percent(inTrace / (seen || 1))} in the trace, ` +
    `${percent(onPage / (seen || 1))} on this page`;
  find("#histograms").append(histogram("By level", byLevel()), histogram("By class", byClass()),
    histogram("By duration", byDuration()));
  rove(find("#histograms"), ".stack");
  find("#events-legend").append(...legend(PARTS),
    make("span", "Lengths are logarithmic."));
  addList("What the trace lacks", data.lacks.map(({lack, advice}) => `${lack} ${advice}`));
  addList(plural(data.marks.length, "step") + " to keep within the budgets",
    data.marks.map((mark) => `At ${time(mark.time)}: ${mark.text}`));
}
