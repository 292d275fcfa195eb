/* The one tooltip of the page, and the notes that say the same of what is selected. */
import {find, make, swatch} from "./dom.js";

/** @typedef {{title: string, color?: string, rows: string[][]}} Tip */

const box = find("#tooltip");

export function hideTip() {
  box.hidden = true;
}

/** @param {Tip} tip */
function titleOf({title, color}) {
  return make("b", color ? swatch(color) : "", title);
}

/** @param {MouseEvent} event @param {Tip} tip */
function showTip(event, tip) {
  box.replaceChildren(titleOf(tip),
    make("dl", ...tip.rows.flatMap(([name, value]) => [make("dt", name), make("dd", value)])));
  box.hidden = false;
  const {clientWidth, clientHeight} = document.documentElement;
  const below = event.clientY + 16;
  const fits = below + box.offsetHeight < clientHeight;
  const left = Math.min(event.clientX + 14, clientWidth - box.offsetWidth - 8);
  box.style.left = `${Math.max(0, left)}px`;
  box.style.top = `${Math.max(0, fits ? below : event.clientY - box.offsetHeight - 10)}px`;
}

/** @param {HTMLElement} element @param {(event: MouseEvent) => Tip | null} describe */
export function explain(element, describe) {
  element.addEventListener("mousemove", (event) => {
    const tip = event.buttons ? null : describe(event);
    if (tip) showTip(event, tip);
    else hideTip();
  });
  element.addEventListener("mouseleave", hideTip);
}

/** @param {HTMLElement} note @param {Tip | null | undefined} tip */
export function tell(note, tip) {
  const rest = tip ? tip.rows.map(([name, value]) => ` · ${name}: ${value}`).join("") : "";
  // The same text again would be read aloud again.
  if (note.textContent !== (tip ? tip.title + rest : ""))
    note.replaceChildren(...tip ? [titleOf(tip), rest] : []);
}

window.addEventListener("scroll", hideTip, true);
