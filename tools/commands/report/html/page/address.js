/* Keeps the view in the URL's fragment, as in #timeline&time=1000-2000&ranks=3-5, and in the
 * browser's history. Each view says what it has to remember. This file looks for changes after each
 * event, so no view needs to report one. */
import {find} from "./dom.js";

/** `set` leaves things as they are if the text makes no sense.
 * @typedef {{key: string, get: () => string, set: (text: string) => void, initial: string}} Part */

/** Browsers refuse a page that rewrites its URL all the time. */
const REWRITE_MS = 350;

/** @type {Part[]} In the order in which they are restored. */
const parts = [];
const sections = [...document.querySelectorAll("section")];
const tabs = [...document.querySelectorAll("nav a")];

let section = "", jumped = false;
/** What the history's entry has of the parts, and the gesture that may still change that entry. */
let recorded = "", gesture = "";
/** @type {{url: string, scroll: number} | null} */
let unwritten = null;

/** @param {string} key @param {Part["get"]} get @param {Part["set"]} set */
export function remember(key, get, set) {
  parts.push({key, get, set, initial: get()});
}

/** Remembers one of a list, or none.
 * @template T
 * @param {string} key @param {() => T[]} list @param {() => T | null | undefined} get
 * @param {(item: T | undefined) => void} set */
export function rememberOneOf(key, list, get, set) {
  remember(key, () => String(list().indexOf(/** @type {T} */ (get())) + 1 || ""),
    (text) => set(/^\d+$/.test(text) ? list()[Number(text) - 1] : undefined));
}

/** Scrolls to a section, as a step in the history.
 * @param {string} id Or "" for the top. @param {HTMLElement} focused */
export function goTo(id, focused = find(id ? `#${id}` : "main")) {
  section = id;
  jumped = true;
  scrollToSection();
  focused.focus({preventScroll: true});
}

function scrollToSection() {
  if (section) find(`#${section}`).scrollIntoView();
  else scrollTo(0, 0);
}

/** A section stays the current one for as long as a good part of it is in view. */
function sectionInView() {
  const inView = sections.filter((one) => {
    const {top, bottom, height} = one.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 60) > Math.min(height, innerHeight) / 3;
  }).map(({id}) => id);
  return inView.includes(section) ? section : (scrollY > 0 && inView[0]) || "";
}

function describeParts() {
  const fields = new URLSearchParams();
  for (const {key, get, initial} of parts) if (get() !== initial) fields.set(key, get());
  return String(fields).replace(/%2C/g, ",");
}

function markTab() {
  for (const tab of tabs)
    tab.setAttribute("aria-current", String(tab.getAttribute("href") === `#${section}`));
}

function newEntry() {
  recorded = describeParts();
  markTab();
  return {url: `#${[section, recorded].filter(Boolean).join("&")}`, scroll: scrollY};
}

/** @param {"pushState" | "replaceState"} how @param {ReturnType<typeof newEntry>} entry */
function write(how, {url, scroll}) {
  try {
    history[how]({scroll}, "", url === "#" ? location.href.split("#")[0] : url);
  } catch (error) {
    // In a sandboxed frame the page works without its history.
    if (!(error instanceof DOMException)) throw error;
  }
}

function flush() {
  if (unwritten) write("replaceState", unwritten);
  unwritten = null;
}

function rewriteSoon() {
  if (!unwritten) setTimeout(flush, REWRITE_MS);
  unwritten = newEntry();
}

/** A click or Enter is a step of its own. A drag is one, as is a run of wheel ticks or keys.
 * @param {Event} event */
function follow(event) {
  if (event instanceof PointerEvent && event.type === "pointermove" && !event.buttons) return;
  const inside = event.target instanceof Element && event.target.closest("section");
  const single = jumped || /click|change|capture/.test(event.type) ||
    (event instanceof KeyboardEvent && event.key === "Enter");
  const now = single ? "" : `${event.type} ${inside && inside.id}`;
  if (jumped || describeParts() !== recorded) {
    if (inside && !jumped) section = inside.id;
    if (now && now === gesture) {
      rewriteSoon();
    } else {
      flush();
      write("pushState", newEntry());
    }
    gesture = now;
  }
  if (single) gesture = "";
  jumped = false;
}

function restore() {
  const fields = new URLSearchParams(location.hash.slice(1));
  for (const {key, get, set, initial} of parts) {
    const wanted = fields.get(key) ?? initial;
    if (wanted === get()) continue;
    set(initial);
    if (wanted !== initial) set(wanted);
  }
  section = sections.map(({id}) => id).find((id) => fields.get(id) === "") || "";
  if (history.state) scrollTo(0, history.state.scroll);
  else scrollToSection();
  recorded = describeParts();
  gesture = "";
  unwritten = null;
  markTab();
}

/** Once all views are there. */
export function followAddress() {
  history.scrollRestoration = "manual";
  for (const tab of tabs) {
    tab.addEventListener("click", (event) => {
      if (event instanceof MouseEvent && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
      event.preventDefault();
      goTo(String(tab.getAttribute("href")).replace(/^#(top$)?/, ""));
    });
  }
  for (const element of [find("main"), ...sections]) element.tabIndex = -1;
  for (const type of ["click", "dblclick", "change", "input", "keydown", "wheel", "pointermove",
    "lostpointercapture"])
    addEventListener(type, follow, {passive: true});
  addEventListener("scroll", () => {
    section = sectionInView();
    rewriteSoon();
  }, true);
  addEventListener("popstate", restore);
  restore();
}
