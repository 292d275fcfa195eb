/* The whole run in one strip above the timeline, with the part that is in view. */
import {activityColor, theme} from "./colors.js";
import {data} from "./data.js";
import {findCanvas, surface} from "./dom.js";
import {lanes} from "./lanes.js";
import {GUTTER, setRange, view} from "./view.js";

const {cells, duration, stripLength} = data.timeline;
const canvas = findCanvas("#overview");

/** The mean shares of all lanes in each cell, stacked from the bottom. */
function stackShares() {
  const layers = ["mpi", "openmp-wait", "useful"].map((name) => ({
    color: activityColor(name), tops: new Float32Array(cells)}));
  for (const {strip} of lanes) {
    for (let cell = 0; cell < cells; cell++) {
      const waiting = strip[4 * cell + 2];
      if (waiting && data.regions[strip[4 * cell + 3]].activity === "mpi")
        layers[0].tops[cell] += waiting;
      layers[1].tops[cell] += waiting;
      layers[2].tops[cell] += waiting + strip[4 * cell];
    }
  }
  const step = Math.ceil(cells / 400);
  return layers.reverse().map(({color, tops}) => {
    const outline = new Path2D("M0 1");
    for (let cell = 0; cell < cells; cell += step) {
      const part = tops.subarray(cell, cell + step);
      const y = 1 - part.reduce((a, b) => a + b) / part.length / lanes.length / 100;
      outline.lineTo(cell / cells, y);
      outline.lineTo((cell + part.length) / cells, y);
    }
    outline.lineTo(1, 1);
    return {color, outline};
  });
}

const layers = stackShares();

/** Flags the findings that begin during the run with their numbers.
 * @param {CanvasRenderingContext2D} context @param {ReturnType<typeof theme>} colors */
function paintFindings(context, colors) {
  context.textAlign = "center";
  for (const [index, {from}] of [...data.findings.entries()].reverse()) {
    if (from === 0) continue;
    const x = Math.round(Math.min(from / duration * view.width, view.width - 16));
    context.fillStyle = colors.text;
    context.fill(new Path2D(`M${x} 0h16v15h-15v${canvas.clientHeight}h-1z`));
    context.fillStyle = colors.card;
    context.fillText(String(index + 1), x + 8, 8);
  }
}

export function paintOverview() {
  const {context, height} = surface(canvas), colors = theme(), {width} = view;
  context.fillStyle = colors.muted;
  context.fillText("whole run", 12, height / 2);
  context.translate(GUTTER, 0);
  context.fillStyle = colors.well;
  context.fillRect(0, 0, width, height);
  context.save();
  context.scale(width * stripLength / duration, height);
  for (const {color, outline} of layers) {
    context.fillStyle = color;
    context.fill(outline);
  }
  context.restore();
  if (view.to - view.from < duration) paintView(context, height, colors);
  paintFindings(context, colors);
}

/** @param {CanvasRenderingContext2D} context @param {number} height
 * @param {ReturnType<typeof theme>} colors */
function paintView(context, height, colors) {
  const {width} = view;
  const left = view.from / duration * width, right = Math.max(view.to / duration * width, left + 2);
  context.fillStyle = `${colors.card}80`;
  context.fillRect(0, 0, left, height);
  context.fillRect(right, 0, width, height);
  context.strokeStyle = colors.text;
  context.lineWidth = 1.5;
  context.strokeRect(left, 0.75, right - left, height - 1.5);
}

/** A drag moves the view if it starts inside, and else selects a new one; a click centres it.
 * @param {() => void} repaint */
export function steerByOverview(repaint) {
  /** @param {PointerEvent} event */
  const timeOf = ({offsetX: x}) => Math.max(0, Math.min((x - GUTTER) / view.width, 1)) * duration;
  canvas.addEventListener("pointerdown", (down) => {
    const {from, to} = view, first = timeOf(down), slack = 3 * duration / view.width;
    const moves = to - from < duration && first >= from - slack && first <= to + slack;
    if (!moves) setRange(first - (to - from) / 2, first + (to - from) / 2);
    repaint();
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => {
      const now = timeOf(event);
      if (moves) setRange(from + now - first, to + now - first);
      else if (Math.abs(now - first) > slack) setRange(Math.min(first, now), Math.max(first, now));
      repaint();
    };
  });
  canvas.addEventListener("lostpointercapture", () => canvas.onpointermove = null);
}
