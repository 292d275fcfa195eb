/* The one tooltip of the page. */
import {find, make, swatch} from "./dom.js";

/** @typedef {{title: string, color?: string, rows: string[][]}} Tip */

const box = find("#tooltip");

export function hideTip() {
  box.hidden = true;
}

/** @param {MouseEvent} event @param {Tip} tip */
function showTip(event, {title, color, rows}) {
  box.replaceChildren(
    make("b", color ? swatch(color) : "", title),
    make("dl", ...rows.flatMap(([name, value]) => [make("dt", name), make("dd", value)])));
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

window.addEventListener("scroll", hideTip, true);
