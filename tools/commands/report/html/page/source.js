/* A function's source, with the time of each line in the margin. */
import {goTo, rememberOneOf} from "./address.js";
import {data} from "./data.js";
import {find, make, meter, sayEmpty, styled} from "./dom.js";
import {percent, plural, shortName, time} from "./format.js";
import {wholeTime} from "./paths.js";

/** @typedef {import("./data.js").Listing} Listing */

const LEAST_GAP = 0.01, LEAST_OPEN = 0.1;
const {functions, gaps, leftOut, samples} = data.source;
const places = new Map(functions.map(({region}, place) => [region, place]));
const picker = /** @type {HTMLSelectElement} */ (find("#source select"));

/** A loop that was inlined at several places is one loop of the text.
 * @param {Listing} listing @returns {Map<number, {last: number, spent: number}>} By first line. */
function loopsOf(listing) {
  const loops = new Map();
  for (const [first, last, spent] of listing.loops) {
    const known = loops.get(first) || {last, spent: 0};
    loops.set(first, {last: Math.max(last, known.last), spent: known.spent + spent});
  }
  return loops;
}

/** @param {number} spent @param {number} whole @param {number} most */
function margin(spent, whole, most) {
  return spent ? [make("td", `≈ ${time(spent)}`),
    make("td", percent(spent / whole), meter(spent / most, "share"))] : [make("td"), make("td")];
}

/** @param {Listing} listing @param {number} whole The function's own time. */
function makeRows(listing, whole) {
  const loops = loopsOf(listing), rows = [];
  const most = Math.max(1, ...listing.rows.map(([, spent]) => spent));
  let previous = 0, rest = listing.time;
  for (const [line, spent, text] of listing.rows) {
    const loop = loops.get(line), code = make("td.code", make("code", text));
    if (loop) {
      code.append(make("small", (loop.last > line ? `loop to line ${loop.last}` : "loop") +
        `: ≈ ${time(loop.spent)}, ${percent(loop.spent / whole)}`));
    }
    if (previous && line > previous + 1)
      rows.push(make("tr", ...margin(0, 1, 1), make("td.number", "⋮"), make("td")));
    const row = make("tr", ...margin(spent, whole, most), make("td.number", String(line)), code);
    if (spent) styled(row, {background: `rgba(244, 116, 94, ${0.04 + 0.2 * spent / most})`});
    row.classList.toggle("hottest", spent === most);
    rows.push(row);
    previous = line;
    rest -= spent;
  }
  if (rest > 0) {
    rows.push(make("tr", ...margin(rest, whole, most), make("td"),
      make("td.code", make("i", "at no line, or at lines that are not shown"))));
  }
  return rows;
}

/** @param {Listing} listing @param {number} whole */
function makeListing(listing, whole) {
  const title = make("summary", make("b", (listing.inlined ? "Inlined: " : "") + listing.name),
    make("span", `≈ ${time(listing.time)}, ${percent(listing.time / whole)}`),
    make("code.path", listing.file));
  const box = make("div.scroll", make("table", make("tbody", ...makeRows(listing, whole))));
  box.tabIndex = 0;
  box.setAttribute("role", "group");
  box.setAttribute("aria-label", `The lines of ${shortName(listing.name)}`);
  const block = make("details", title, listing.warning ? make("p.note", listing.warning) : "", box);
  block.addEventListener("toggle", () => {
    const row = box.querySelector(".hottest");
    if (row instanceof HTMLElement) box.scrollTop = row.offsetTop - box.clientHeight / 2;
  });
  block.toggleAttribute("open", !listing.inlined || listing.time >= LEAST_OPEN * whole);
  return block;
}

function render() {
  const {region, listings} = functions[picker.selectedIndex];
  const {self} = data.regions[region];
  find("#listings").replaceChildren(...listings.map((listing) => makeListing(listing, self)));
  find("#source-total").textContent = `≈ ${time(self)} in its own code, ` +
    `${percent(self / wholeTime)} of all time`;
}

/** @param {Listing} listing */
const hasText = ({rows}) => rows.some(([, , text]) => text);

/** A button that leads to the source of a region, or nothing if the page lacks that.
 * @param {number} region @returns {import("./dom.js").Content} */
export function sourceLink(region) {
  const place = places.get(region);
  if (place === undefined || !functions[place].listings.some(hasText)) return "";
  const button = make("button.to-source");
  button.setAttribute("aria-label", "Show its source");
  button.addEventListener("click", () => {
    picker.selectedIndex = place;
    render();
    goTo("source", picker);
  });
  return button;
}

export function showSource() {
  const reasons = gaps.filter((gap) => !functions.length || gap.time >= LEAST_GAP * wholeTime)
    .map((gap) => (gap.time ? `For ${percent(gap.time / wholeTime)} of the time. ` : "") +
      `${gap.lack} ${gap.advice}`);
  if (!functions.length) {
    sayEmpty("source", reasons[0] || "This page was made without source.");
    find("#source").append(...reasons.slice(1, 3).map((reason) => make("p.empty", reason)));
    return;
  }
  picker.append(...functions.map(({region}) => make("option",
    `${percent(data.regions[region].self / wholeTime)} ${shortName(data.regions[region].name)}`)));
  picker.addEventListener("change", render);
  rememberOneOf("function", () => functions, () => functions[picker.selectedIndex], (entry) => {
    picker.selectedIndex = entry ? functions.indexOf(entry) : 0;
    render();
  });
  find("#source-notes").append(...[
    `Estimated from ${plural(samples, "sample")} of all ranks and threads. A line has the time ` +
      "of what was inlined at it, but not of the calls that it makes. Shares are of the function." +
      (leftOut ? ` Left out: ${plural(leftOut, "lighter function")}.` : ""),
    ...reasons].map((text) => make("p.note", text)));
  render();
}
