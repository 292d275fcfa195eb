/* How the timeline shows a finding: which stretches it marks, and which stacks it opens. */
import {data} from "./data.js";
import {make} from "./dom.js";
import {shortName, time} from "./format.js";
import {lanes, stretchAt} from "./lanes.js";

/** @typedef {import("./data.js").Finding} Finding */

const MOST_TRIED = 5000;

/** @param {{rank: number | null, thread: number} | null} place */
function laneOf(place) {
  return lanes.find(({source}) => place && source.rank === place.rank &&
    source.thread === place.thread);
}

/** @param {number} region */
const nameOf = (region) => shortName(data.regions[region].name);

/** Only the length of a wait in MPI or OpenMP was measured.
 * @param {import("./lanes.js").Lane} lane @param {number} from @param {number} to */
function labelWait({innermost}, from, to) {
  const at = stretchAt(innermost, (from + to) / 2, 0), region = innermost.region[at];
  return at < 0 || data.regions[region].activity === "useful" ? "wait" :
    `wait of ${time(to - from)} in ${nameOf(region)}`;
}

/** The cause, then the wait. A crash is a moment.
 * @param {Finding} finding @returns {import("./view.js").view["spots"]} */
export function spotsOf({kind, cause, wait, region}) {
  return [cause, wait].flatMap((spot) => {
    const lane = laneOf(spot), waits = spot === wait;
    if (!spot || !lane) return [];
    const {to} = spot, from = kind === "crash" ? to : spot.from;
    const label = waits ? labelWait(lane, from, to) : kind === "crash" ?
      `${lane.title} ended here` : region === null ? "cause" : `cause: ${nameOf(region)}`;
    return [{lane, from, to, label, waits}];
  });
}

/** Around a call of a function in the middle of the run, in full detail if the page has that.
 * @param {number | null} region */
function typicalCall(region) {
  const row = lanes[0]?.levels.find((one) => region !== null && one.region.includes(region));
  if (!row) return null;
  const all = [...row.region.keys()].filter((at) => row.region[at] === region)
    .filter((_, number, {length}) => number % Math.ceil(length / MOST_TRIED) === 0);
  const whole = all.filter((at) => data.timeline.windows.some(({from, heldTo}) =>
    from <= row.start[at] && row.end[at] <= heldTo));
  const calls = whole.length ? whole : all, middle = calls[calls.length >> 1];
  const length = row.end[middle] - row.start[middle];
  return {from: row.start[middle] - length, to: row.end[middle] + length};
}

/** Transfers are alike all through the run, and are seen only from near. A job that was stopped is
 * shown from before its ranks entered their last calls.
 * @param {Finding} finding */
export function rangeOf({kind, ending, region, waitsIn, cause, wait, closeup: {from, to}}) {
  if (cause || wait) return {from, to};
  if (kind === "transfer" && !data.part)
    return typicalCall(region) || typicalCall(waitsIn) || {from, to};
  if (!ending) return {from, to};
  const stuck = lanes.filter(({source}) => !source.thread)
    .reduce((first, {innermost: {start}}) => Math.min(first, start[start.length - 1] ?? first), to);
  return {from: Math.max(0, Math.min(from, stuck - (to - stuck) / 4)), to};
}

/** The most telling first. Without hooks, only the lane of samples has the function to change.
 * @param {Finding} finding */
export function lanesToOpen(finding) {
  const {cause, wait, region} = finding, first = laneOf(cause || wait || finding);
  const holding = first && [first, ...lanes].find((lane) =>
    lane.source.rank === first.source.rank &&
    lane.levels.some((row) => region !== null && row.region.includes(region)));
  const telling = [first, laneOf(wait), holding].flatMap((lane) => lane ? [lane] : []);
  return telling.length ? telling : lanes.slice(0, 1);
}

/** @param {Finding} finding @returns {import("./dom.js").Content[]} */
export function captionFor(finding) {
  const {rank, headline, cause, wait} = finding;
  const [causing, waiting] = [cause, wait].map((spot) => laneOf(spot)?.title);
  const absent = rank !== null && !lanes.some(({source}) => source.rank === rank);
  return [make("b", `${data.findings.indexOf(finding) + 1}. ${headline}`), " ", make("span", [
    causing && waiting ? `The cause is on ${causing}; the wait on ${waiting}.` : "",
    absent ? `The timeline has no calls of rank ${rank}.` : ""].join(" ").trim())];
}
