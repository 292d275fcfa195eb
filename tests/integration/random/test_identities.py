"""Whatever a random program does and however it is traced, the numbers agree with each other."""
import collections
import json
import math
import pathlib
import random
import re

import pytest

import views
from generator import LEVELS, Features, Program
from harness import CLANG, TRACEFIT, build, mpirun, record, run, tracefit
from reports import json_report
from trial import HERE, seeds
from views import FIGURES, of_entries, summed

RECURSIVE, SAMPLED = 1, 64
PARENTS = {"parallel": ["mpi_parallel", "openmp_parallel"],
           "mpi_parallel": ["mpi_communication", "mpi_load_balance"],
           "openmp_parallel": ["openmp_serialisation", "openmp_load_balance", "openmp_scheduling"]}

# Each seed takes the next of these.
VARIANTS = ["hooks openmp", "hooks throttled gcc", "hooks throttled sampled mpi openmp",
            "sampled mpi openmp gcc", "hooks sampled mpi gcc", "sampled"]

DRIVER = r"""
#undef main
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

__attribute__((noinline)) static void exchange(void)
{
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    __asm__ volatile("");
}

int main(int count, char **arguments)
{
    int rank = 0;
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    rounds = atol(arguments[count - 1]) * (rank + 1);
    for (hash step = 0; step < 10; step++) {
        hash results[2] = {step, step + 1};
        pthread_t thread;
        pthread_create(&thread, NULL, work, &results[1]);
#pragma omp parallel num_threads(2) firstprivate(results)
        work(results);
        pthread_join(thread, NULL);
        usleep(2000);
        for (int i = 0; i < 100; i++)
            exchange();
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
"""


def traced(seed, variant):
    program = Program(random.Random(seed), Features(cxx=False, vectors=["v128"], threads=True,
                                                    conventions=["sysv_abi"], attributes=["hot"]))
    pathlib.Path("program.h").write_text(program.header())
    source = pathlib.Path("program.c").resolve()
    source.write_text("#define main unused_main\n" + program.source(range(LEVELS)) + DRIVER)
    compiler = "gcc" if "gcc" in variant else CLANG
    flags = ["-w", "-O1", f"-I{HERE}", "-pthread", "-lm", *["-fopenmp"] * ("openmp" in variant)]
    if "mpi" in variant:
        flags += ["-DWITH_MPI", *run("mpicc.openmpi", "--showme").stdout.split()[1:]]
    command = [*mpirun(2) * ("mpi" in variant), TRACEFIT, "run",
               build(source, *flags, compiler=compiler, traced="hooks" in variant)]
    settings = {"sample_period": "1ms" if "sampled" in variant else "off", "buffer_size": "2M"}
    if "throttled" in variant:
        settings.update(overhead="1000%", throttle_calls=random.Random(seed).choice([300, 3000]),
                        throttle_below="1ms")
    return record(*command, 500 if "hooks" in variant else 5000, OMP_WAIT_POLICY="passive",
                  **settings)


def check_rows(rows):
    """They are (parent or -1, inclusive, exclusive)."""
    beneath = collections.Counter()
    for parent, inclusive, _ in rows:
        beneath[parent] += inclusive
    for position, (_, inclusive, exclusive) in enumerate(rows):
        assert exclusive + beneath[position] <= inclusive


def check_threads(ranks):
    """Gives the time of all threads."""
    whole = 0
    for thread in (one for rank in ranks for one in rank["threads"] if one["kind"] != "metrics"):
        tree = thread.get("tree", thread)
        time = tree["outside_ns"] + sum(row[4] for row in tree["paths"])
        whole += time
        if thread["kind"] == "program":
            # Each path's time is rounded down to a nanosecond.
            wall = thread["end_ns"] - thread["start_ns"] - thread["vacant_ns"]
            assert time == pytest.approx(wall, abs=len(tree["paths"]) + 10), thread["name"]
        assert not any(calls for _, _, calls, _, _, flags in tree["paths"] if flags & SAMPLED)
        if "tree" in thread:
            check_rows([(row[0], row[3], row[4]) for row in tree["paths"]])
    return whole


def check_exact_figures(summary, ranks):
    """What is not marked as an estimate is what was measured."""
    measured = summed((region, calls, inclusive * (not flags & RECURSIVE), exclusive)
                      for rank in ranks for thread in rank["threads"] if thread["kind"] == "program"
                      for _, region, calls, inclusive, exclusive, flags in thread["paths"])
    for entry in summary["functions"]:
        for figure, value in zip(FIGURES, measured.get(entry["region"], (0, 0, 0))):
            assert figure in entry["estimated"] or entry[figure] == value, entry


def check_marks(summary, report, page, rows):
    def marks(entries):
        return {(name, figure) for name, figures in entries for figure in figures}

    expected = marks((entry["name"], entry["estimated"]) for entry in summary["functions"]
                     if any(entry[figure] for figure in FIGURES))
    assert marks((entry["name"], entry["estimated"]) for entry in report["functions"]) == expected
    assert marks((region["name"], [figure for bit, figure in enumerate(FIGURES)
                                   if region["estimated"] >> bit & 1])
                 for region in page["regions"] if region["calls"] or region["total"]) == expected
    assert marks((row["function"], [figure for figure in FIGURES
                                    if row[figure.removesuffix("_ns") + "_estimated"] == "1"])
                 for row in rows) == expected


def check_factors(efficiency):
    for parent, factors in PARENTS.items():
        assert math.prod(efficiency[factor] for factor in factors) == pytest.approx(
            efficiency[parent], abs=1e-4), parent


def check_text(expected):
    text = tracefit("report", "--all", "trace").stdout
    shown = {name: int(calls.replace(",", "")) for calls, name in
             re.findall(r"^.* %.* ~?([\d,]+) +<?\d+ %.*  (fn\d+_)$", text, re.MULTILINE)}
    assert shown == {name: calls for name, (calls, _, _) in expected.items()
                     if calls and re.fullmatch(r"fn\d+_", name)}


def check_slice(summary):
    """Its totals come from the timeline, where samples lie beside the calls of their thread."""
    tracefit("slice", "-o", "part", "trace")
    report = json_report("part")
    check_rows([(node["parent"], node["inclusive_ns"], node["exclusive_ns"])
                for node in report["call_tree"]])
    sampled = {entry["name"] for entry in summary["functions"] if not entry["calls"]}
    assert not any(entry["calls"] for entry in report["functions"] if entry["name"] in sampled)
    times = collections.Counter()
    for line in tracefit("export", "-f", "folded", "--per-thread", "-o", "-",
                         "part").stdout.splitlines():
        times[tuple(line.split(";")[:2])] += int(line.split()[-1])
    assert times and max(times.values()) <= report["run"]["duration_ns"]
    return report


@pytest.mark.parametrize("seed", seeds(range(len(VARIANTS))))
def test_the_numbers_agree(seed):
    variant = VARIANTS[seed % len(VARIANTS)].split()
    summary = traced(seed, variant).summary
    _, _, *ranks = map(json.loads, pathlib.Path("trace/profile.jsonl").read_text().splitlines())
    ranks = [line for line in ranks if "threads" in line]
    report, page, rows = json_report(), views.page_data(), views.csv_rows()
    assert bool(summary["throttled"]) == ("throttled" in variant)
    assert any(entry["samples"] for entry in summary["functions"]) == ("sampled" in variant)

    expected = of_entries(summary["functions"])
    assert of_entries(report["functions"]) == expected
    assert summed((report["functions"][node["function"]]["name"], node["calls"],
                   node["inclusive_ns"] * (not node["recursive"]), node["exclusive_ns"])
                  for node in report["call_tree"]) == expected
    assert summed((region["name"], region["calls"], region["total"], region["self"])
                  for region in page["regions"]) == expected
    assert of_entries(rows, "function") == expected
    check_text(expected)
    check_marks(summary, report, page, rows)
    check_exact_figures(summary, ranks)

    whole = check_threads(ranks)
    outside = report["outside_regions"]["ns"] + report["idle"]["ns"]
    assert sum(exclusive for _, _, exclusive in expected.values()) + outside == whole
    assert sum(path["self"] for path in page["paths"]) == page["wholeTime"] == whole
    assert views.of_callgrind() == {**expected, **summed([("<all>", 0, 0, outside)])}
    folded = views.of_folded()
    assert sum(folded.pop(name, [0])[-1] for name in ("<outside all regions>", "<idle>")) == outside
    for name in {*folded, *expected}:
        _, inclusive, exclusive = folded.get(name, (0, 0, 0))
        assert exclusive == expected[name][2]
        assert inclusive == pytest.approx(expected[name][1], abs=10 * len(report["call_tree"]))

    check_rows([(path["parent"], path["total"], path["self"]) for path in page["paths"]])
    part = check_slice(summary)
    if "hooks" not in variant:
        assert any(node["calls"] is None and node["exclusive_ns"] for node in part["call_tree"])
    for rated in [summary, part, report, *report["functions"], *report["call_tree"]]:
        if rated["efficiency"]:
            check_factors(rated["efficiency"])
