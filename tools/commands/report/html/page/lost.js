/* Where the time of the job and of each rank went, what causes waiting, and the critical path. */
import {goTo} from "./address.js";
import {regionColors} from "./colors.js";
import {data} from "./data.js";
import {find, legend, make, meter, sayEmpty, styled, swatch} from "./dom.js";
import {percent, shortName, time} from "./format.js";
import {leadFromRows} from "./keys.js";
import {seek} from "./search.js";
import {hasTimeline, revealRanks} from "./timeline.js";
import {explain, tell} from "./tooltip.js";

/** @typedef {import("./data.js").Spent} Spent */
/** @typedef {import("./data.js").PathTimes} PathTimes */

/** Less is in no legend and no tip. */
const LEAST_NAMED = 0.0005, LEAST_LABELLED = 0.12;
const {lost} = data;

/** @type {Record<string, string>} */
const COLORS = {useful: "#6f9ff5", late_sender: "#f9865f", late_receiver: "#fdc4a6",
  collective: "#f2637b", openmp_barrier: "#f7c14b", lock: "#c79a3a", idle_threads: "#efe2b0",
  transfer: "#ab97f2", runtime: "#dba59e", io: "#4fc9b3", machine: "#aab2c4"};

/** @param {Spent} spent */
function partsOf(spent) {
  return lost.kinds.map(({name, words}, at) => ({words, color: COLORS[name] || COLORS.runtime,
    ns: spent[at], share: spent[at] / lost.elapsed})).filter(({share}) => share >= LEAST_NAMED);
}

/** @param {string} title @param {Spent} spent */
function describe(title, spent) {
  return {title,
    rows: partsOf(spent).map(({words, ns, share}) => [words, `≈ ${time(ns)} (${percent(share)})`])};
}

/** @param {string} title @param {Spent} spent @param {boolean} labelled */
function makeBar(title, spent, labelled) {
  const bar = make("div.spent", ...partsOf(spent).map(({words, color, share}) =>
    styled(make("i", labelled && share >= LEAST_LABELLED ? `${percent(share)} ${words}` : ""),
      {flexGrow: String(share * 1000), background: color})));
  explain(bar, () => describe(title, spent));
  return bar;
}

function showRanks() {
  const body = find("#lost-ranks tbody");
  find("#lost-ranks").hidden = lost.bars.length < 2;
  body.append(...lost.bars.map(({first, last, why, spent}) => {
    const title = (why && `${why}: `) + (first < last ? `ranks ${first}-${last}` : `rank ${first}`);
    const row = make("tr", make("td", title), make("td", makeBar(title, spent, false)),
      make("td", percent(spent[0] / lost.elapsed)));
    row.addEventListener("focus", () => tell(find("#lost .selected"), describe(title, spent)));
    return row;
  }));
  leadFromRows(body, (index) => {
    const {first, last} = lost.bars[index];
    if (hasTimeline) revealRanks(Array.from({length: last - first + 1}, (_, at) => first + at));
  });
}

/** @param {PathTimes} path */
function nameCell({regions}) {
  const [name = "code in no region", ...callers] =
    regions.map((region) => shortName(data.regions[region].name));
  const cell = make("td", regions.length ? swatch(regionColors[regions[0]]) : "", name,
    make("span", callers.map((caller) => ` ← ${caller}`).join("")));
  cell.title = String(cell.textContent);
  return cell;
}

/** @param {string} id @param {PathTimes[]} paths @param {(path: PathTimes) => number} main
 * @param {(path: PathTimes) => string[]} more */
function showTable(id, paths, main, more) {
  const body = find(`#${id} tbody`);
  find(`#${id}`).hidden = !paths.length;
  body.append(...paths.map((path) => make("tr", nameCell(path),
    make("td", about(main(path)), meter(main(path) / lost.elapsed, "share")),
    ...more(path).map((text) => make("td", text)))));
  leadFromRows(body, (index) => {
    const [region] = paths[index].regions;
    if (region === undefined) return;
    seek(data.regions[region].name);
    goTo("tree");
  });
}

/** @param {number} ns */
const about = (ns) => `≈ ${time(ns)}`;

export function showLostTime() {
  if (!lost.elapsed) {
    sayEmpty("lost", "There are no calls to account for between MPI_Init and MPI_Finalize.");
    return;
  }
  find("#lost-total").textContent = `≈ ${percent(1 - lost.job[0] / lost.elapsed)} of ` +
    `${time(lost.elapsed)} went to other things than useful work`;
  find("#lost-job").append(makeBar("The whole job", lost.job, true), make("div.legend",
    ...legend(partsOf(lost.job).map(({words, color, share}) =>
      ({name: `${words} ${percent(share)}`, color})))));
  showRanks();
  showTable("lost-causes", lost.causes, ({caused}) => caused, ({caused, indirect, delay}) => [
    percent(indirect / caused),
    delay ? `in ${shortName(data.regions[delay.call].name)}, for rank ${delay.rank}` : ""]);
  showTable("lost-critical", lost.critical, ({critical}) => critical, ({mean}) => [about(mean)]);
  find("#lost-paths").hidden = !lost.causes.length && !lost.critical.length;
  find("#lost .keys").hidden = find("#lost-paths").hidden && find("#lost-ranks").hidden;
  find("#lost-ranks").classList.toggle("few", lost.bars.length <= 4);
  find("#lost-note").textContent = [
    "How the time is divided is an estimate.",
    lost.traced ? `The tables rest on ${lost.traced}.` : "",
    lost.causes.length ? "Indirect waiting is for a rank that was itself held up." : "",
    lost.critical.length ?
      "The critical path is the chain of work without waits that decides when the run ends." : "",
    !lost.traced && data.ranks > 1 ?
      "No waits were traced to their causes: ranks hardly wait, or no step was kept in full." : "",
  ].filter(Boolean).join(" ");
}
