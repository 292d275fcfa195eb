/* Colours. Cool ones compute and warm ones wait; a function has the same one in every view. */
import {data} from "./data.js";

/** @type {Record<string, string[]>} */
const PALETTES = {
  useful: ["#6f9ff5", "#4fc9b3", "#ab97f2", "#8fd07a", "#66c6ec", "#c2cf6b", "#8b93e8", "#7dbd9e",
    "#c9aee8", "#9dc0e8", "#58b5c4", "#b0dcb4"],
  "mpi-p2p": ["#f9865f", "#fba47c", "#f07448"],
  "mpi-collective": ["#f2637b", "#f78ba0", "#e8709f"],
  "mpi-other": ["#dba59e", "#cf968f"],
  "openmp-wait": ["#f7c14b", "#f0ae35"],
  "openmp-runtime": ["#dcc99a", "#cfb983"],
  outside: ["#e3e6ee"],
  frame: ["#c3cbdc", "#aebbd6", "#c9d6e4", "#b7c0e2"],
};

export const NEUTRAL = "#d3d8e4";

/** @param {string} name Of a palette, or "mpi". */
export function activityColor(name) {
  return (PALETTES[name === "mpi" ? "mpi-collective" : name] || [NEUTRAL])[0];
}

/** The regions, those with the most time of their own first. */
export const byWeight = data.regions.map((_, index) => index)
  .sort((a, b) => data.regions[b].self - data.regions[a].self);

export const regionColors = data.regions.map(() => NEUTRAL);

const longest = Math.max(...data.regions.map(({total}) => total));

/** Functions that only hold the rest of the program are grey, so that they recede.
 * @param {import("./data.js").Region} region */
function paletteOf({activity, class: kind, self, total}) {
  if (activity !== "useful") return activity === "mpi" ? kind : activity;
  return total > longest * 0.8 && self < total / 50 ? "frame" : activity;
}

/** @type {Record<string, number>} */
const handedOut = {};
for (const index of byWeight) {
  const kind = paletteOf(data.regions[index]);
  const palette = PALETTES[kind] || PALETTES["mpi-other"];
  const turn = handedOut[kind] || 0;
  handedOut[kind] = turn + 1;
  regionColors[index] = palette[turn % palette.length];
}

/** What a colour such as "var(--accent)" is now, since a canvas cannot look that up.
 * @param {string} color */
export function resolve(color) {
  const [, name] = /^var\((.*)\)$/.exec(color) || [];
  return name ? getComputedStyle(document.documentElement).getPropertyValue(name).trim() : color;
}

/** The colours of the style sheet, as they are now. */
export function theme() {
  const get = (/** @type {string} */ name) => resolve(`var(--${name})`);
  return {card: get("card"), well: get("well"), line: get("line"), text: get("text"),
    muted: get("muted"), accent: get("accent"), arrow: get("arrow"), fair: get("fair"),
    poor: get("poor"), ink: get("ink")};
}

/** A colour as it lies in an ImageData.
 * @param {string} color As "#rrggbb". */
export function pixel(color) {
  const value = parseInt(color.slice(1), 16);
  return 0xff000000 | (value & 0xff) << 16 | value & 0xff00 | value >> 16;
}

/** @param {number} from @param {number} to @param {number} share Of `to`. */
export function blend(from, to, share) {
  const more = share * 256 + 0.5 | 0, less = 256 - more;
  const blueAndRed = Math.imul(from & 0xff00ff, less) + Math.imul(to & 0xff00ff, more) | 0;
  const green = Math.imul(from & 0xff00, less) + Math.imul(to & 0xff00, more) | 0;
  return 0xff << 24 | blueAndRed >> 8 & 0xff00ff | green >> 8 & 0xff00;
}

/** From little to much. */
export const HEAT = [0, 1, 2, 3, 4].map((step) => `var(--heat-${step})`);

/** @returns {(share: number) => number} The pixel for a share from 0 to 1, as it is now. */
export function heatScale() {
  const pixels = HEAT.map(resolve).map(pixel);
  return (share) => {
    const place = Math.max(0, Math.min(share, 0.9999)) * (HEAT.length - 1);
    return blend(pixels[Math.floor(place)], pixels[Math.floor(place) + 1], place % 1);
  };
}
