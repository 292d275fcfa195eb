/* Working the page by keyboard. Each view is one stop of Tab, and arrow keys move inside it. */

/** By the key's name in lower case.
 * @typedef {Record<string, (event: KeyboardEvent) => void>} Keys */

/** How far Page Up and Page Down move. */
export const PAGE = 10;

/** Does what the key is for, and says whether it is for something.
 * @param {Keys} keys @param {KeyboardEvent} event */
export function obey(keys, event) {
  const name = String(event.key).toLowerCase();
  if (!Object.keys(keys).includes(name) || event.defaultPrevented) return false;
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  event.preventDefault();
  keys[name](event);
  return true;
}

/** @param {HTMLElement} element @param {Keys} keys @param {() => void} after */
export function onKeys(element, keys, after = () => {}) {
  element.addEventListener("keydown", (event) => {
    if (obey(keys, event)) after();
  });
}

/** @param {number} value @param {number} length @returns {number} The nearest index. */
export function within(value, length) {
  return Math.max(0, Math.min(value, length - 1));
}

/** Lets the keys move the focus through a list of elements.
 * @param {HTMLElement} container @param {string} selector
 * @param {(item: HTMLElement) => void} pick Gets the one that was moved to, or clicked.
 * @returns {(item?: HTMLElement) => void} To call when the list is new, with its stop of Tab. */
export function rove(container, selector, pick = () => {}, [back, on] = ["arrowup", "arrowdown"]) {
  const items = () => /** @type {HTMLElement[]} */ ([...container.querySelectorAll(selector)]);
  const offer = (stop = items()[0]) =>
    items().forEach((item) => item.tabIndex = item === stop ? 0 : -1);
  /** @param {number} steps @returns {(event: Event) => void} */
  const move = (steps) => ({target}) => {
    const all = items(), at = all.findIndex((item) => item.contains(/** @type {Node} */ (target)));
    if (at < 0) return;
    const next = all[within(at + steps, all.length)];
    offer(next);
    next.focus({preventScroll: true});
    if (steps) next.scrollIntoView({block: "nearest"});
    pick(next);
  };
  onKeys(container, {[back]: move(-1), [on]: move(1), pageup: move(-PAGE), pagedown: move(PAGE),
    home: move(-Infinity), end: move(Infinity)});
  container.addEventListener("click", (event) => {
    // A link inside may have led elsewhere.
    if (container.contains(document.activeElement)) move(0)(event);
  });
  offer();
  return offer;
}

/** Makes the rows of a table lead somewhere, by a click or by Enter.
 * @param {HTMLElement} body @param {(index: number) => void} open */
export function leadFromRows(body, open) {
  const openRow = (/** @type {Event} */ {target}) => {
    const row = target instanceof Element && target.closest("tr");
    if (row && !String(getSelection())) open(row.sectionRowIndex);
  };
  const offer = rove(body, "tr");
  body.classList.add("leads");
  body.addEventListener("click", openRow);
  onKeys(body, {enter: openRow});
  return offer;
}
