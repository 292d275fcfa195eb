/* The calls of the timeline, decoded on first use, and the ways to look them up by time. */
import {data, VarintReader} from "./data.js";

/** Stretches of time that are in order and do not overlap.
 * @typedef {{start: Float64Array, end: Float64Array, region: Uint16Array}} Row */

/** For each column of pixels: the share of it that a lane spent on one kind of work, and the
 * region with most of that, which is `lead` ahead of the others.
 * @typedef {{share: Float32Array, region: Uint16Array, lead: Float32Array}} Shares */

/** Useful work, and waiting in MPI or OpenMP.
 * @typedef {[Shares, Shares]} Columns */

const {timeline} = data;
const waits = Uint8Array.from(data.regions, ({activity}) => Number(activity !== "useful"));

/** @param {number} length @returns {Row} */
function newRow(length) {
  return {start: new Float64Array(length), end: new Float64Array(length),
    region: new Uint16Array(length)};
}

/** @param {number} width @returns {Columns} */
export function newColumns(width) {
  const newShares = () => ({share: new Float32Array(width), region: new Uint16Array(width),
    lead: new Float32Array(width)});
  return [newShares(), newShares()];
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

/** Adds to a column. Its region is found by a running majority vote, which needs no table.
 * @param {Shares} shares @param {number} x @param {number} voted @param {number} weight */
function vote({share, region, lead}, x, voted, weight) {
  share[x] += weight;
  if (region[x] === voted) {
    lead[x] += weight;
  } else if ((lead[x] -= weight) < 0) {
    region[x] = voted;
    lead[x] = -lead[x];
  }
}

/** Counts `part` of the stretch from column `left` to `right` for a region.
 * @param {Shares} shares @param {number} left @param {number} right @param {number} region
 * @param {number} part */
function spread(shares, left, right, region, part) {
  const width = shares.share.length;
  const start = left > 0 ? left : 0, end = right < width ? right : width;
  const first = start | 0, last = end | 0;
  if (first >= width) return;
  vote(shares, first, region, ((first === last ? end : first + 1) - start) * part);
  for (let x = first + 1; x < last; x++) {
    shares.share[x] = part;
    shares.region[x] = region;
  }
  if (last > first && last < width) vote(shares, last, region, (end - last) * part);
}

/** One thread of one rank. */
export class Lane {
  /** @param {import("./data.js").LaneData} source */
  constructor(source) {
    this.source = source;
    this.open = false;
    /** @private @type {{levels?: Row[], innermost?: Row, strip?: Uint16Array}} */
    this.decoded = {};
  }

  get label() {
    const {rank, thread, name} = this.source;
    if (!thread) return `rank ${rank}`;
    return name.replace(/^Samples of (thread|tid)/, "samples").replace(/^Thread/, "thread") ||
      `thread ${thread}`;
  }

  get title() {
    return this.source.thread ? `rank ${this.source.rank}, ${this.label}` : this.label;
  }

  /** The calls of each stack level. */
  get levels() {
    if (!this.decoded.levels) {
      const encoded = new VarintReader(this.source.calls);
      this.decoded.levels = Array.from({length: this.source.depth}, () => {
        const row = newRow(encoded.next());
        for (let index = 0, time = 0; index < row.start.length; index++) {
          row.start[index] = time += encoded.next() * timeline.unit;
          row.end[index] = time += encoded.next() * timeline.unit;
          row.region[index] = encoded.next();
        }
        return row;
      });
    }
    return this.decoded.levels;
  }

  get innermost() {
    return this.decoded.innermost || (this.decoded.innermost = flatten(this.levels));
  }

  /** For each cell: the share of useful time, its region, and the same for waiting. */
  get strip() {
    if (!this.decoded.strip) {
      const encoded = new VarintReader(this.source.strip);
      this.decoded.strip = new Uint16Array(4 * timeline.cells).map(() => encoded.next());
    }
    return this.decoded.strip;
  }

  /** Fills `columns` for a stretch of time.
   * @param {Columns} columns @param {number} from @param {number} to
   * @param {boolean} coarse Use the strip, which also knows the calls that the page lacks. */
  summarize(columns, from, to, coarse) {
    const width = columns[0].share.length, scale = width / (to - from);
    const {cells, stripLength} = timeline, cell = stripLength / cells;
    for (const {share, lead} of columns) {
      share.fill(0);
      lead.fill(0);
    }
    if (!coarse) {
      const {start, end, region} = this.innermost;
      for (let at = firstAbove(end, from); at < start.length && start[at] < to; at++) {
        spread(columns[waits[region[at]]], (start[at] - from) * scale, (end[at] - from) * scale,
          region[at], 1);
      }
      return;
    }
    const {strip} = this, first = from / cell, step = 1 / (scale * cell);
    columns.forEach((shares, kind) => {
      if (step <= 1) {
        const {share, region} = shares;
        for (let x = 0, at; x < width && (at = first + (x + 0.5) * step | 0) < cells; x++) {
          share[x] = strip[4 * at + 2 * kind] * 0.01;
          region[x] = strip[4 * at + 2 * kind + 1];
        }
        return;
      }
      for (let at = first | 0; at < cells && at * cell < to; at++) {
        spread(shares, (at - first) / step, (at + 1 - first) / step, strip[4 * at + 2 * kind + 1],
          strip[4 * at + 2 * kind] * 0.01);
      }
    });
  }
}

export const lanes = timeline.lanes.map((source) => new Lane(source));

const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** The messages, by the time of sending. Their `lot` is evenly spread from 0 to 1. */
export const arrows = (() => {
  const encoded = new VarintReader(timeline.arrows);
  const all = [];
  for (let sent = 0; !encoded.done;) {
    sent += encoded.next() * timeline.unit;
    all.push({sent, received: sent + encoded.nextSigned() * timeline.unit,
      sender: encoded.next(), receiver: encoded.next(), tag: encoded.next(), bytes: encoded.next(),
      band: encoded.next(), lot: all.length * GOLDEN_RATIO % 1});
  }
  return all;
})();

/** @typedef {typeof arrows[0]} Arrow */
