/* The findings, with which the page begins. */
import {data} from "./data.js";
import {find, make} from "./dom.js";
import {sourceLink} from "./source.js";
import {hasTimeline, openFinding} from "./timeline.js";

/** @typedef {import("./dom.js").Content} Content */

/** So that the timeline is not far away. */
const MOST_UNFOLDED = 5;
const {summary, findings} = data;

/** @type {Record<string, string>} */
const ENDINGS = {
  died: "The program died.",
  killed: "The program was killed.",
};

/** @param {string} kind Classes. @param {string} sign @param {Content[]} content */
function makeRow(kind, sign, ...content) {
  return make(`div.finding.${kind}`, make("i", sign), make("div", ...content));
}

/** @param {string} kind @param {string} text */
const line = (kind, text) => text ? make(kind, text) : "";

/** @param {import("./data.js").Finding} finding @param {number} index */
function makeFinding(finding, index) {
  const {headline, detail, listing, change, advice, evidence, region} = finding;
  const row = makeRow(finding.ending ? "ending" : "loss", String(index + 1),
    make("h3", headline), line("p", detail), line("pre", listing.join("\n")),
    line("p.change", change), line("p", advice),
    line("p.note", evidence && `Evidence: ${evidence}`));
  const actions = row.appendChild(make("span.actions", region === null ? "" : sourceLink(region)));
  if (hasTimeline) {
    const show = actions.appendChild(make("button.show", "Show in timeline"));
    show.setAttribute("aria-label", `Show in timeline: finding ${index + 1}`);
    show.addEventListener("click", () => openFinding(finding));
  }
  return row;
}

/** A tick is for a whole run in which nothing was found. */
function makeVerdict() {
  const whole = !summary || summary.complete;
  if (findings.some(({ending}) => ending) || (whole && findings.length)) return "";
  if (whole && data.tooShort)
    return makeRow("remark", "!", make("h3", "The run is too short to judge."));
  if (whole) return makeRow("healthy", "✓", make("h3", "Nothing stands out."));
  if (summary.state === "snapshot")
    return makeRow("remark", "!", make("h3", "This is a snapshot: the program was still running."));
  return makeRow("ending", "!", make("h3", ENDINGS[summary.state] || "The trace is incomplete."));
}

export function showFindings() {
  const rows = findings.map(makeFinding), rest = rows.splice(MOST_UNFOLDED);
  find("#findings").append(makeVerdict(), ...rows,
    rest.length ? make("details", make("summary", `${rest.length} more`), ...rest) : "");
}
