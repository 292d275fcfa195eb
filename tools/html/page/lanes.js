/* The calls of the timeline, unpacked on first use, and the ways to look them up by time. */
import {data, Unpacker} from "./data.js";

/** Stretches of time that are in order and do not overlap.
 * @typedef {{start: Float64Array, end: Float64Array, region: Uint16Array}} Row */

/** What a lane did in each column of pixels: for how much of it it computed and waited, and
 * mostly in which regions.
 * @typedef {{useful: Float32Array, waiting: Float32Array, usefulRegion: Uint16Array,
 *            waitingRegion: Uint16Array, usefulLead: Float32Array,
 *            waitingLead: Float32Array}} Columns */

const {timeline} = data;
const waits = Uint8Array.from(data.regions, ({activity}) => Number(activity !== "useful"));

/** @param {number} length @returns {Row} */
function newRow(length) {
  return {start: new Float64Array(length), end: new Float64Array(length),
    region: new Uint16Array(length)};
}

/** @param {number} width @returns {Columns} */
export function newColumns(width) {
  return {useful: new Float32Array(width), waiting: new Float32Array(width),
    usefulRegion: new Uint16Array(width), waitingRegion: new Uint16Array(width),
    usefulLead: new Float32Array(width), waitingLead: new Float32Array(width)};
}

/** The first index from `low` on whose value is above `value`.
 * @param {ArrayLike<number>} sorted @param {number} value */
export function firstAbove(sorted, value, low = 0) {
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The index of the stretch at `time`, or of one within `slack` of it, or -1.
 * @param {Row} row @param {number} time @param {number} slack */
export function stretchAt(row, time, slack) {
  const index = firstAbove(row.end, time);
  if (row.start[index] <= time + slack) return index;
  return row.end[index - 1] >= time - slack ? index - 1 : -1;
}

/** The innermost call at each time.
 * @param {Row[]} levels @returns {Row} */
function flatten(levels) {
  const flat = newRow(2 * levels.reduce((sum, row) => sum + row.start.length, 0));
  const next = levels.map(() => 0);
  let length = 0;

  /** @param {number} start @param {number} end @param {number} region */
  function add(start, end, region) {
    if (end <= start) return;
    flat.start[length] = start;
    flat.end[length] = end;
    flat.region[length++] = region;
  }

  /** Adds the next call of a level, with all beneath it.
   * @param {number} level */
  function descend(level) {
    const row = levels[level], below = levels[level + 1], index = next[level]++;
    let time = row.start[index];
    while (below && below.end[next[level + 1]] <= row.end[index]) {
      const child = next[level + 1];
      add(time, below.start[child], row.region[index]);
      descend(level + 1);
      time = Math.max(time, below.end[child]);
    }
    add(time, row.end[index], row.region[index]);
  }

  while (levels.length && next[0] < levels[0].start.length) descend(0);
  return {start: flat.start.slice(0, length), end: flat.end.slice(0, length),
    region: flat.region.slice(0, length)};
}

/** A running majority vote, so that a column needs no table of regions.
 * @param {Uint16Array} leader @param {Float32Array} lead @param {number} x
 * @param {number} region @param {number} weight */
function vote(leader, lead, x, region, weight) {
  if (leader[x] === region) {
    lead[x] += weight;
  } else if ((lead[x] -= weight) < 0) {
    leader[x] = region;
    lead[x] = -lead[x];
  }
}

/** Counts `share` of the stretch from column `left` to `right` for a region.
 * @param {Columns} columns @param {number} left @param {number} right @param {number} region
 * @param {number} share */
function spread(columns, left, right, region, share) {
  const end = Math.min(right, columns.useful.length);
  for (let x = Math.max(0, Math.floor(left)); x < end; x++) {
    const weight = (Math.min(end, x + 1) - Math.max(left, x)) * share;
    if (waits[region]) {
      columns.waiting[x] += weight;
      vote(columns.waitingRegion, columns.waitingLead, x, region, weight);
    } else {
      columns.useful[x] += weight;
      vote(columns.usefulRegion, columns.usefulLead, x, region, weight);
    }
  }
}

/** One thread of one rank. */
export class Lane {
  /** @param {import("./data.js").LaneData} source */
  constructor(source) {
    this.source = source;
    this.open = false;
    /** @private @type {{levels?: Row[], innermost?: Row, strip?: Uint16Array}} */
    this.unpacked = {};
  }

  get title() {
    const {rank, thread, name} = this.source;
    return thread ? `rank ${rank}, ${name || `thread ${thread}`}` : `rank ${rank}`;
  }

  /** The calls of each stack level. */
  get levels() {
    if (!this.unpacked.levels) {
      const packed = new Unpacker(this.source.calls);
      this.unpacked.levels = Array.from({length: this.source.depth}, () => {
        const row = newRow(packed.next());
        for (let index = 0, time = 0; index < row.start.length; index++) {
          row.start[index] = time += packed.next() * timeline.unit;
          row.end[index] = time += packed.next() * timeline.unit;
          row.region[index] = packed.next();
        }
        return row;
      });
    }
    return this.unpacked.levels;
  }

  get innermost() {
    return this.unpacked.innermost || (this.unpacked.innermost = flatten(this.levels));
  }

  /** For each cell: the share of useful time, its region, and the same for waiting. */
  get strip() {
    if (!this.unpacked.strip) {
      const packed = new Unpacker(this.source.strip);
      this.unpacked.strip = new Uint16Array(4 * timeline.cells).map(() => packed.next());
    }
    return this.unpacked.strip;
  }

  /** Fills `columns` for a stretch of time.
   * @param {Columns} columns @param {number} from @param {number} to
   * @param {boolean} coarse Use the strip, which also knows the calls that the page lacks. */
  summarize(columns, from, to, coarse) {
    const scale = columns.useful.length / (to - from);
    for (const values of Object.values(columns)) values.fill(0);
    if (coarse) {
      const {strip} = this, cell = timeline.stripLength / timeline.cells;
      for (let at = Math.floor(from / cell); at < timeline.cells && at * cell < to; at++) {
        const left = (at * cell - from) * scale, right = left + cell * scale;
        for (let part = 4 * at; part < 4 * at + 4; part += 2)
          if (strip[part]) spread(columns, left, right, strip[part + 1], strip[part] / 100);
      }
    } else {
      const {start, end, region} = this.innermost;
      for (let at = firstAbove(end, from); at < start.length && start[at] < to; at++)
        spread(columns, (start[at] - from) * scale, (end[at] - from) * scale, region[at], 1);
    }
  }
}

export const lanes = timeline.lanes.map((source) => new Lane(source));

const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** The messages, by the time of sending. Their `lot` is evenly spread from 0 to 1. */
export const arrows = (() => {
  const packed = new Unpacker(timeline.arrows);
  const all = [];
  for (let sent = 0; !packed.done;) {
    sent += packed.next() * timeline.unit;
    all.push({sent, received: sent + packed.nextSigned() * timeline.unit,
      sender: packed.next(), receiver: packed.next(), tag: packed.next(), bytes: packed.next(),
      band: packed.next(), lot: all.length * GOLDEN_RATIO % 1});
  }
  return all;
})();

/** @typedef {typeof arrows[0]} Arrow */
