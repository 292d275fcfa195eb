/* Figures and names as text. */

/** @type {[number, string][]} */
const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

/** @param {number} value */
function threeDigits(value) {
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

/** @param {number} ns */
export function time(ns) {
  if (ns < 999.5) return `${Math.round(ns)} ns`;
  if (ns < 999.5e3) return `${threeDigits(ns / 1e3)} µs`;
  if (ns < 999.5e6) return `${threeDigits(ns / 1e6)} ms`;
  if (ns < 600e9) return `${threeDigits(ns / 1e9)} s`;
  return ns < 3600e9 ? `${threeDigits(ns / 60e9)} min` : `${threeDigits(ns / 3600e9)} h`;
}

/** A point in time, with the digits that tell it from one `step` later.
 * @param {number} ns @param {number} step */
export function moment(ns, step) {
  if (ns === 0) return "0";
  if (ns >= 600e9) {
    const digits = Math.max(0, Math.min(9, Math.ceil(9 - Math.log10(step) - 1e-9)));
    const seconds = Number((ns / 1e9).toFixed(digits));
    const minutes = Math.floor(seconds / 60);
    const rest = (seconds % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
    return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
  }
  const [scale, unit] = TIME_UNITS.find(([least]) => ns >= least) || [1, "ns"];
  const digits = Math.max(0, Math.ceil(Math.log10(scale / Math.max(step, 1)) - 1e-9));
  return `${(ns / scale).toFixed(digits)} ${unit}`;
}

/** The least of 1, 2, 5, 10, 20 ... times a power of ten that reaches `least`.
 * @param {number} least */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
}

/** Round times to mark on an axis.
 * @param {number} from @param {number} to @param {number} width In pixels. */
export function timeTicks(from, to, width) {
  const least = Math.max(1, (to - from) * 95 / Math.max(width, 95));
  const clock = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
  const seconds = least > 10e9 && to >= 600e9 && clock.find((step) => step * 1e9 >= least);
  const step = seconds ? seconds * 1e9 : roundStep(least);
  const ticks = [];
  for (let index = Math.ceil(from / step); index * step <= to && ticks.length < 200; index++)
    ticks.push({at: index * step, label: moment(index * step, step)});
  return ticks;
}

/** @param {number} bytes */
export function size(bytes) {
  const unit = Math.min(5, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const value = bytes / 1024 ** unit;
  const digits = unit && !Number.isInteger(value) ? threeDigits(value) : Math.round(value);
  return `${digits} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][unit]}`;
}

/** @param {number} value */
export function count(value) {
  return Math.round(value).toLocaleString("en-US");
}

/** "41.0 M".
 * @param {number} value */
export function roughly(value) {
  if (value < 1e5) return count(value);
  const unit = Math.min(4, Math.floor(Math.log10(value * 1.0005) / 3));
  return `${threeDigits(value / 1000 ** unit)} ${" kMGT"[unit]}`;
}

/** @param {number} value @param {string} noun */
export function plural(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(share * 100).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

/** The class that colours an efficiency.
 * @param {number} share */
export function grade(share) {
  return share >= 0.795 ? "good" : share >= 0.595 ? "fair" : "poor";
}

/** A C++ name without its parameters.
 * @param {string} name */
export function shortName(name) {
  const close = name.lastIndexOf(")");
  if (close < 0 || name.includes("::", close)) return name;
  for (let at = close, depth = 0; at > 0; at--) {
    depth += Number(name[at] === ")") - Number(name[at] === "(");
    if (depth === 0) return name.slice(0, at);
  }
  return name;
}

/** Reads a list such as "0-3, 8".
 * @param {string} text @returns {((rank: number) => boolean) | null} Null if it is no list. */
export function parseRanks(text) {
  const words = text.replace(/\s*-\s*/g, "-").split(/[\s,]+/).filter(Boolean);
  if (!words.every((word) => /^\d+(-\d*)?$/.test(word))) return null;
  const ranges = words.map((word) => word.split("-").map((end) => end ? Number(end) : Infinity));
  return (rank) => !ranges.length ||
    ranges.some(([low, high = low]) => low <= rank && rank <= high);
}

/** Writes such a list.
 * @param {number[]} numbers Rising. */
export function listRanges(numbers) {
  return numbers.map((number, at) => {
    const follows = numbers[at - 1] === number - 1, isFollowed = numbers[at + 1] === number + 1;
    return follows ? (isFollowed ? "" : `-${number}`) : `${at ? "," : ""}${number}`;
  }).join("");
}

/** The ranks of a row that stands for `block` of them.
 * @param {number} row @param {number} block @param {number} ranks */
export function rankRange(row, block, ranks) {
  const first = row * block, last = Math.min(first + block, ranks) - 1;
  return last > first ? `ranks ${first}-${last}` : `rank ${first}`;
}
