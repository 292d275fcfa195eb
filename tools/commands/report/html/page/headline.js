/* The top of the page: the run and its main figures. */
import {data, held} from "./data.js";
import {find, make, meter} from "./dom.js";
import {count, grade, percent, plural, roughly, size, time} from "./format.js";

const {summary} = data;

const EFFICIENCIES = [
  ["parallel", "Parallel efficiency", "The share of all CPUs' time that was useful"],
  ["mpi_load_balance", "Load balance", "Mean time outside MPI, over that of the busiest rank"],
  ["mpi_communication", "Communication", "The share of the busiest rank's time outside MPI"],
  ["openmp_parallel", "OpenMP efficiency", "What serial parts, imbalance and scheduling leave"],
];

/** @param {string} name @param {string} value @param {import("./dom.js").Content} detail */
function figure(name, value, detail) {
  return make("div.figure", make("span", name), make("strong", value),
    typeof detail === "string" ? make("small", detail) : detail);
}

function showFigures() {
  const figures = find("#figures");
  figures.append(figure(data.part ? "Time of the part" : "Run time", time(held.to - held.from),
    (data.ranksHeld < data.ranks ? `${count(data.ranksHeld)} of ` : "") +
    `${plural(data.ranks, "rank")}, ${plural(data.threads, "thread")}`));
  for (const [key, name, meaning] of EFFICIENCIES) {
    const value = data.efficiency[key];
    if (value === undefined) continue;
    figures.appendChild(figure(name, percent(value), meter(value, grade(value)))).title = meaning;
  }
  if (data.part) return;
  if (!summary) {
    figures.append(figure("Calls", roughly(data.calls), "in the trace"));
    return;
  }
  const {calls: seen, callsKept: kept} = data, resolution = summary.resolution_ns;
  const used = summary.buffer_used ? `${percent(summary.buffer_used)} of ` : "";
  figures.append(
    figure("Calls counted", roughly(seen), kept < seen ? `${roughly(kept)} kept` : "all kept"),
    figure("Resolution", resolution ? time(resolution) : kept < seen ? "partial" : "full",
      `in ${used}${size(summary.budget_bytes)} per rank`));
}

export function showHeadline() {
  const more = data.hostCount - data.hosts.length, hosts = data.hosts.filter(Boolean).join(", ");
  document.title = `${data.program} · tracefit report`;
  find("#program").textContent = data.program;
  find("#command").textContent = find("#command").title = summary ? summary.command : "";
  find("#whereabouts").textContent = [
    hosts && `on ${hosts}${more ? ` and ${plural(more, "more host")}` : ""}`,
    data.cost,
  ].filter(Boolean).join(" · ");
  find("#version").textContent = `Made by tracefit ${data.version}`;
  if (data.part) {
    find("#alerts").append(make("p.alert", `${data.part.what} ${data.part.source} The timeline, ` +
      "the counters, what was kept, and the shares of a function's lines are the whole run's."));
  }
  if (data.faults) {
    find("#alerts").append(make("p.alert", `The trace has ${plural(data.faults, "fault")}, ` +
      "so parts of this page may be wrong. tracefit check lists them."));
  }
  showFigures();
}
