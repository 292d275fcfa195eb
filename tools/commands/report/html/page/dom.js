/* Builds elements. Names only ever become text nodes, so no name can turn into markup. */

/** @typedef {Node | string} Content */

/** @param {string} selector @returns {HTMLElement} */
export function find(selector) {
  const found = document.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`The page has no ${selector}`);
  return found;
}

/** @param {string} selector */
export function findCanvas(selector) {
  return /** @type {HTMLCanvasElement} */ (find(selector));
}

/** @param {string} kind A tag and classes, as in "p.note". @param {Content[]} children */
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children);
  return element;
}

/** @param {HTMLElement} element @param {Partial<CSSStyleDeclaration>} style */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** @param {string} color */
export function swatch(color) {
  return styled(make("i.swatch"), {background: color});
}

/** @param {{name: string, color: string}[]} entries */
export function legend(entries) {
  return entries.map(({name, color}) => make("span", swatch(color), name));
}

/** @param {number} share From 0 to 1. @param {string} kind A class. */
export function meter(share, kind) {
  return make(`div.meter.${kind}`, styled(make("i"), {width: `${Math.min(share, 1) * 100}%`}));
}

/** Leaves only the heading of a section, and why.
 * @param {string} id @param {string} reason */
export function sayEmpty(id, reason) {
  find(`#${id} .bar`).replaceChildren(find(`#${id} h2`));
  find(`#${id} .body`).replaceWith(make("p.empty", reason));
}

/** Makes buttons a choice of one.
 * @param {string[]} ids @param {(index: number) => void} choose
 * @returns {(index: number) => void} Does as a click on one. */
export function choice(ids, choose) {
  const buttons = ids.map((id) => find(`#${id}`));
  const press = (/** @type {number} */ index) => {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", String(at === index)));
    choose(index);
  };
  buttons.forEach((button, index) => button.addEventListener("click", () => press(index)));
  return press;
}

/** Setting a size allocates, even if it is the same.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
function resize(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
}

/** Sizes a canvas for the screen and clears it. Its context then counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas */
export function surface(canvas) {
  const {clientWidth: width, clientHeight: height} = canvas;
  const ratio = window.devicePixelRatio;
  resize(canvas, Math.round(width * ratio), Math.round(height * ratio));
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  context.textAlign = "left";
  return {context, width, height};
}

/** As much of a text as fits.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {number} width */
export function fitted(context, text, width) {
  let kept = text.slice(0, Math.ceil(width / 3));
  const needed = context.measureText(kept).width;
  if (needed <= width && kept === text) return text;
  kept = kept.slice(0, Math.max(0, Math.floor(kept.length * (width - 10) / needed)));
  while (kept && context.measureText(`${kept}…`).width > width) kept = kept.slice(0, -1);
  return kept.length > 1 ? `${kept}…` : "";
}

const scratch = document.createElement("canvas");

/** Stretches pixels over a rectangle without blurring them.
 * @param {CanvasRenderingContext2D} context @param {ImageData} image
 * @param {number} x @param {number} y @param {number} width @param {number} height */
export function stretch(context, image, x, y, width, height) {
  resize(scratch, image.width, image.height);
  /** @type {CanvasRenderingContext2D} */ (scratch.getContext("2d")).putImageData(image, 0, 0);
  context.imageSmoothingEnabled = image.width > width || image.height > height;
  context.drawImage(scratch, x, y, width, height);
}

/** Calls `paint` at most once a frame: when the result is called, or the look changes.
 * @param {HTMLElement} element @param {() => void} paint */
export function painter(element, paint) {
  let pending = false;
  const request = () => {
    if (pending) return;
    pending = true;
    requestAnimationFrame(() => {
      pending = false;
      paint();
    });
  };
  new ResizeObserver(request).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", request);
  request();
  return request;
}
