/* Runs before the page. textContrasts() then gives [ratio, where, text] for all text that is shown,
 * with the ratio of WCAG 2. Text on a canvas is judged by the pixels that it was drawn over. */
(() => {
  const numbers = (color) => color.startsWith("#") ?
    [...color.slice(1).match(/../g).map((hex) => parseInt(hex, 16)), 255].slice(0, 4)
      .map((value, at) => at === 3 ? value / 255 : value) :
    [...color.match(/[\d.]+/g).map(Number), 1].slice(0, 4);
  const over = (top, below, opacity = 1) =>
    [0, 1, 2].map((at) => below[at] + (top[at] - below[at]) * top[3] * opacity).concat(1);
  const luminance = (color) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
    const value = color[at] / 255;
    return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  }, 0);
  const ratio = (a, b) => {
    const [low, high] = [a, b].map(luminance).sort((x, y) => x - y);
    return (high + 0.05) / (low + 0.05);
  };

  /* What the screen shows where `color` is painted in an element. */
  function shown(element, color = [0, 0, 0, 0]) {
    if (!element) return over(color, [255, 255, 255]);
    const style = getComputedStyle(element), below = shown(element.parentElement);
    return over(over(color, over(numbers(style.backgroundColor), below)), below, style.opacity);
  }

  window.contrastOn = (element, color) => ratio(shown(element, numbers(color)), shown(element));

  const drawn = new Map(), context = CanvasRenderingContext2D.prototype;
  const {fillText, clearRect} = context;
  context.clearRect = function (...place) {
    drawn.set(this.canvas, []);
    clearRect.apply(this, place);
  };
  context.fillText = function (text, x, y) {
    const size = this.measureText(text), matrix = this.getTransform();
    const [a, b] = [{x: x - size.actualBoundingBoxLeft, y: y - size.actualBoundingBoxAscent},
      {x: x + size.actualBoundingBoxRight, y: y + size.actualBoundingBoxDescent}]
      .map((corner) => matrix.transformPoint(corner));
    if (Math.abs(b.x - a.x) >= 1 && Math.abs(b.y - a.y) >= 1) {
      drawn.get(this.canvas).push({text, color: numbers(this.fillStyle), alpha: this.globalAlpha,
        pixels: this.getImageData(a.x, a.y, b.x - a.x, b.y - a.y).data});
    }
    fillText.call(this, text, x, y);
  };

  /* The worst tenth of the pixels does not count: a line may cross the text. */
  function onCanvas(canvas, {color, alpha, pixels}) {
    const ground = shown(canvas), ratios = [];
    for (let at = 0; at < pixels.length; at += 4) {
      const below = over([...pixels.subarray(at, at + 3), pixels[at + 3] / 255], ground);
      ratios.push(ratio(over(color, below, alpha), below));
    }
    return ratios.sort((a, b) => a - b)[Math.floor(ratios.length / 10)];
  }

  const where = (element) => `${element.closest("[id]")?.id} ${element.localName}`;

  window.textContrasts = () => [
    ...[...document.body.querySelectorAll("*")].filter((it) => it.checkVisibility()).flatMap((it) => [
      [null, it.value || [...it.childNodes].map((node) => node.data || "").join("").trim()],
      ["::placeholder", it.placeholder],
      ["::before", getComputedStyle(it, "::before").content.replace("none", "")],
    ].filter(([, text]) => text)
      .map(([part, text]) => [contrastOn(it, getComputedStyle(it, part).color), where(it), text])),
    ...[...drawn].flatMap(([canvas, texts]) =>
      texts.map((one) => [onCanvas(canvas, one), where(canvas), one.text]))];
})();
