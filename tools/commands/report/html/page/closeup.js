/* How the timeline shows a finding: which stretches it marks, and which stacks it opens. */
import {data} from "./data.js";
import {make} from "./dom.js";
import {shortName, time} from "./format.js";
import {lanes, stretchAt} from "./lanes.js";

/** @typedef {import("./data.js").Finding} Finding */

/** @param {{rank: number | null, thread: number} | null} place */
function laneOf(place) {
  return lanes.find(({source}) => place && source.rank === place.rank &&
    source.thread === place.thread);
}

/** @param {number | null} region */
const nameOf = (region) => region === null ? "" : `: ${shortName(data.regions[region].name)}`;

/** The cause, then the wait. A wait is named after the call that it lies in. A crash is a moment.
 * @param {Finding} finding @returns {import("./view.js").view["spots"]} */
export function spotsOf({kind, cause, wait, region}) {
  return [cause, wait].flatMap((spot) => {
    const lane = laneOf(spot), waits = spot === wait;
    if (!spot || !lane) return [];
    const {to} = spot, from = kind === "crash" ? to : spot.from;
    const {innermost} = lane, at = stretchAt(innermost, (from + to) / 2, 0);
    const call = at >= 0 && data.regions[innermost.region[at]].activity !== "useful" ?
      innermost.region[at] : null;
    const label = waits ? `wait${nameOf(call)}, ${time(to - from)}` :
      kind === "crash" ? `${lane.title} ended here` : `cause${nameOf(region)}`;
    return [{lane, from, to, label, waits}];
  });
}

/** A job that was stopped is shown from before its ranks entered their last calls.
 * @param {Finding} finding */
export function rangeOf({ending, cause, wait, closeup: {from, to}}) {
  if (!ending || cause || wait) return {from, to};
  const stuck = lanes.filter(({source}) => !source.thread)
    .reduce((first, {innermost: {start}}) => Math.min(first, start[start.length - 1] ?? first), to);
  return {from: Math.max(0, Math.min(from, stuck - (to - stuck) / 4)), to};
}

/** The most telling first. Without hooks, only the lane of samples has the function to change.
 * @param {Finding} finding */
export function lanesToOpen(finding) {
  const {cause, wait, region} = finding, first = laneOf(cause || finding);
  const holding = lanes.find((lane) => first && lane.source.rank === first.source.rank &&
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
    causing && waiting ? `Marked: the cause on ${causing}, and the wait on ${waiting}.` : "",
    absent ? `The timeline has no calls of rank ${rank}.` : ""].join(" ").trim())];
}
