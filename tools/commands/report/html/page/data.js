/* What the tool wrote into the page. Times are nanoseconds from the start of the run. */
import {find} from "./dom.js";

/** By the names of flush/job/efficiency.h. One that does not apply is absent.
 * @typedef {Record<string, number | undefined>} Efficiency */

/** Sums over ranks and threads. `estimated` has a bit for each figure that is: see paths.js.
 * @typedef {{calls: number, total: number, self: number, estimated: number,
 *            efficiency: Efficiency}} Totals */

/** One that was throttled has `errors`, as has one whose `self` lacks a throttled callee's time.
 * The activity `outside` marks the name of a path that is the time in no function.
 * @typedef {Totals & {name: string, source: string, class: string, activity: string,
 *                     throttled: boolean,
 *                     errors?: {time: number, calls: number},
 *                     stalls?: {count: number, time: number}}} Region */

/** `parent` is an earlier path, or -1. `beneath` is the time of all paths below, left out or not.
 * @typedef {Totals & {parent: number, region: number, beneath: number}} Path */

/** `calls` and `strip` are encoded: see calls.h and strip.h.
 * @typedef {{rank: number, thread: number, name: string, host: string, depth: number,
 *            calls: string, strip: string}} LaneData */

/** A stretch that the trace has in full detail. The page has that up to `heldTo`. `slowest` is the
 * length of a slow one's step, or 0; `ranks` is null unless only so many kept it.
 * @typedef {{from: number, to: number, heldTo: number, slow: boolean, text: string, steps: number,
 *            slowest: number, ranks: number | null}} DetailWindow */

/**
 * @typedef {object} Timeline
 * @property {number} duration
 * @property {number} unit Encoded times are multiples of it.
 * @property {number} resolution No call this long was dropped from the page.
 * @property {number} callsInTrace
 * @property {number} callsOnPage
 * @property {number} tooDeep
 * @property {number} threads In the trace; `lanes` may have fewer.
 * @property {number} ranksPresent Those that left an image.
 * @property {number} cells In each strip.
 * @property {number} stripLength Less than `duration` only if the archive misstates its length.
 * @property {LaneData[]} lanes
 * @property {DetailWindow[]} windows The slow ones first; any first few typical ones are spread.
 * @property {string} arrows Encoded: see arrows.h.
 * @property {[number, string, number, number, number][]} histogram For a depth, a class and a
 *   band of duration: the calls in the trace, and on the page.
 */

/** A value for each of equally long intervals; null where nothing was measured.
 * @typedef {(number | null)[]} Values */

/**
 * @typedef {object} Series
 * @property {number} intervals 0 if there are none.
 * @property {{region: number, values: Values}[]} functions Shares of the threads' time.
 * @property {Efficiency[]} efficiency
 * @property {number} block How many ranks make a row of `useful`.
 * @property {Values[]} useful Shares of the main threads' time.
 */

/** @typedef {{name: string, unit: string, mean: Values, most: Values}} Counter */

/** `cells` is encoded: see matrix.h.
 * @typedef {{size: number, block: number, exact: boolean, wholeRun: boolean,
 *            cells: string}} Matrix */

/** The part of the run that the totals are of. `ranks` is encoded: a varint for each.
 * @typedef {{from: number, to: number, ranks: string, what: string, source: string}} Part */

/** A stretch of one thread.
 * @typedef {{rank: number, thread: number, from: number, to: number}} Spot */

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {boolean} ending It says how the job ended.
 * @property {string} headline
 * @property {string} detail This and the other texts may be empty.
 * @property {string[]} listing
 * @property {string} change
 * @property {string} advice
 * @property {string} evidence
 * @property {number} from When it began.
 * @property {number | null} rank The worst.
 * @property {number} thread
 * @property {number | null} region The one to change.
 * @property {number | null} waitsIn A region.
 * @property {Spot | null} cause
 * @property {Spot | null} wait
 * @property {{from: number, to: number, ranks: number[]}} closeup See closeups.h.
 */

/** A time for each of `Lost.kinds`, on the mean CPU. The first is the useful one.
 * @typedef {number[]} Spent */

/** See tf_traced_path. `regions` is the function and then its callers.
 * @typedef {{regions: number[], critical: number, mean: number, caused: number, indirect: number,
 *            delay?: {rank: number, call: number}}} PathTimes */

/**
 * @typedef {object} Lost
 * @property {{name: string, words: string}[]} kinds
 * @property {number} elapsed What each Spent adds up to.
 * @property {Spent} job
 * @property {{first: number, last: number, why: string, spent: Spent}[]} bars By ranks.
 * @property {string} traced How many waits the two lists rest on, in words; or "".
 * @property {PathTimes[]} causes
 * @property {PathTimes[]} critical
 */

/** The text of a function, or of one that was `inlined` into it. A row is a line's number, time and
 * text; a loop is its first line, last line and time.
 * @typedef {{name: string, inlined: boolean, file: string, warning: string, time: number,
 *            rows: [number, number, string][], loops: [number, number, number][]}} Listing */

/** The heaviest function first. `gaps` say why some time has no lines or no text.
 * @typedef {{samples: number, functions: {region: number, listings: Listing[]}[], leftOut: number,
 *            gaps: {time: number, lack: string, advice: string}[]}} Source */

/** Fields of summary.json.
 * @typedef {{command: string, state: string, complete: boolean, budget_bytes: number,
 *            buffer_used: number, resolution_ns: number,
 *            classes: {name: string, seen: number}[]}} Summary */

/**
 * @typedef {object} Data
 * @property {string} version
 * @property {string} program
 * @property {number} duration
 * @property {number} ranks
 * @property {number} ranksHeld Those that the totals are of.
 * @property {Part | null} part
 * @property {number} threads
 * @property {number} hostCount
 * @property {string[]} hosts The first few.
 * @property {number} faults
 * @property {number} calls That were counted.
 * @property {number} callsKept Of those, in the trace.
 * @property {boolean} tooShort Time was lost, but too little for a finding.
 * @property {string} cost Of tracing, in words; or "".
 * @property {Summary | null} summary
 * @property {Efficiency} efficiency
 * @property {Finding[]} findings
 * @property {Lost} lost
 * @property {{lack: string, advice: string}[]} lacks
 * @property {{time: number, text: string}[]} marks
 * @property {number} wholeTime Of all threads.
 * @property {Region[]} regions
 * @property {Path[]} paths
 * @property {number} pathsLeftOut
 * @property {number[]} seenByDepth Empty if that is not known.
 * @property {Source} source
 * @property {Timeline} timeline
 * @property {Series} series
 * @property {Counter[]} counters
 * @property {Matrix} matrix
 */

/** @type {Data} */
export const data = JSON.parse(find("#data").textContent || "");
data.marks.sort((a, b) => a.time - b.time);

/** The stretch of the run that the totals are of. */
export const held = data.part || {from: 0, to: data.duration};

/** Reads what values.h wrote: varints, in Base64. */
export class VarintReader {
  /** @param {string} text */
  constructor(text) {
    this.bytes = atob(text);
    this.at = 0;
  }

  get done() {
    return this.at >= this.bytes.length;
  }

  next() {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes.charCodeAt(this.at++);
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  nextSigned() {
    const value = this.next();
    return value % 2 ? -(value + 1) / 2 : value / 2;
  }
}
