/* The windows, the stretches that the trace has in full detail: the controls that lead to them, and
 * the note on the one in view. */
import {rememberOneOf} from "./address.js";
import {data} from "./data.js";
import {find, make, styled} from "./dom.js";
import {count, moment, time} from "./format.js";
import {rove} from "./keys.js";
import {explain} from "./tooltip.js";
import {setRange, view, windowInView} from "./view.js";

/** @typedef {import("./data.js").DetailWindow} DetailWindow */

const {windows, duration} = data.timeline;
const SLOW_BUTTONS = 8, TYPICAL_BUTTONS = 5, STEPS_IN_VIEW = 3;

/** @type {Map<HTMLElement, DetailWindow>} */
const buttons = new Map();

/** @param {DetailWindow} entry */
const isHeld = ({from, heldTo}) => heldTo > from;

/** @param {DetailWindow} entry */
const startOf = ({from}) => moment(from, duration / 1000);

/** As the flags of tracefit take it.
 * @param {number} ns */
function exactly(ns) {
  return `${Math.floor(ns / 1e9)}.${String(ns % 1e9).padStart(9, "0")}s`;
}

/** Of a typical window with many steps the first few, so that their calls can be told apart.
 * @param {DetailWindow} entry */
function zoomTo(entry) {
  const {from, to, heldTo, slow, steps} = entry;
  const end = slow || !steps ? to : from + (to - from) * STEPS_IN_VIEW / steps;
  setRange(from, Math.min(end, isHeld(entry) ? heldTo : to));
  view.chosen = entry;
}

/** @param {DetailWindow} entry */
function describeDetail({from, to, heldTo}) {
  if (heldTo >= to) return "in full";
  return heldTo > from ? `the first ${time(heldTo - from)} in full` : "only its longer calls";
}

/** @param {DetailWindow} entry @returns {import("./dom.js").Content[]} */
function describe(entry) {
  const {from, to, heldTo, text, ranks} = entry;
  const words = [`The window at ${startOf(entry)} has ${text}.`];
  if (ranks !== null) {
    words.push(`Only ${count(ranks)} of ${count(data.timeline.ranksPresent)} ranks kept it,`,
      "so the others lack short calls here, and the arrows to them are missing.");
  }
  if (heldTo >= to) return [[...words, "The page has it in full."].join(" ")];
  words.push(heldTo > from ? `The page has only its first ${time(heldTo - from)} in full.` :
    "The page had no room for its short calls and all its arrows.");
  words.push("For all of it, make a page of a slice, if need be of fewer --ranks: ");
  return [words.join(" "),
    make("code", `tracefit slice --from ${exactly(from)} --to ${exactly(to)} -o part DIR`)];
}

/** @type {DetailWindow | undefined} */
let described;

/** Follows the view. */
export function paintWindows() {
  const entry = windowInView();
  if (entry === described) return;
  described = entry;
  for (const [button, own] of buttons) button.setAttribute("aria-pressed", String(own === entry));
  find("#window-note").replaceChildren(...entry ? describe(entry) : []);
}

/** @param {DetailWindow} entry @param {string} label @param {() => void} repaint */
function buttonFor(entry, label, repaint) {
  const button = make(entry.slow ? "button.slow" : "button.typical", label);
  button.classList.toggle("reduced", !isHeld(entry));
  button.setAttribute("aria-pressed", "false");
  button.addEventListener("click", () => {
    zoomTo(entry);
    repaint();
  });
  explain(button, () => ({title: `Window with ${entry.text}`,
    rows: [["At", startOf(entry)], ["On this page", describeDetail(entry)]]}));
  buttons.set(button, entry);
  return button;
}

/** @param {DetailWindow} entry @param {() => void} repaint */
function markFor(entry, repaint) {
  const mark = buttonFor(entry, "", repaint);
  mark.setAttribute("aria-label", `At ${startOf(entry)}: ${entry.text}`);
  // The more interesting lies on top.
  mark.style.zIndex = String(windows.length - windows.indexOf(entry));
  return styled(mark, {left: `min(${entry.from / duration * 100}%, 100% - 5px)`,
    width: `${(entry.to - entry.from) / duration * 100}%`});
}

/** @param {() => void} repaint */
export function showWindows(repaint) {
  if (!windows.length) return;
  const slow = windows.filter((entry) => entry.slow);
  // In a program that has steps, a window without any is its start-up or the like.
  const stepped = windows.some((entry) => !entry.slow && entry.steps);
  const typical = windows.filter((entry) => !entry.slow && (entry.steps || !stepped));
  const offered = (typical.some(isHeld) ? typical.filter(isHeld) : typical)
    .slice(0, TYPICAL_BUTTONS).sort((a, b) => a.from - b.from);
  find("#window-buttons").append(
    ...slow.slice(0, SLOW_BUTTONS).map((entry) => buttonFor(entry,
      entry.slowest ? `Slow step: ${time(entry.slowest)}` : "Slow step", repaint)),
    ...offered.map((entry) => buttonFor(entry, `Typical at ${startOf(entry)}`, repaint)));
  find("#window-marks").append(...[...windows].sort((a, b) => a.from - b.from)
    .map((entry) => markFor(entry, repaint)));
  rove(find("#window-marks"), "button", undefined, ["arrowleft", "arrowright"]);
  rememberOneOf("window", () => windows, () => view.chosen === windowInView() ? view.chosen : null,
    (entry) => {
      view.chosen = entry;
      repaint();
    });
  for (const id of ["window-buttons", "window-row", "window-note"]) find(`#${id}`).hidden = false;
}
