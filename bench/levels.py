"""What an event costs at each detail level. overhead.py has whole runs at the level off."""
import pathlib
import statistics

from harness import (BENCH, CLANG, TRACEFIT, Variant, build, report, scratch_directory, summary,
                     take_turns)

TREE = BENCH / "calls" / "tree.c"
ROUNDS = 12
LEVELS = ["off", "count", "annotate", "burst", "full"]
BASE = {"overhead": "off", "buffer_size": "64M"}


def with_rules(name: str, level: str, rules: str) -> dict[str, str]:
    pathlib.Path(name + ".ini").write_text(rules)
    return {**BASE, "level": level, "config": name + ".ini", "output": name}


def report_added(what: str, plain: str, variants: dict[str, Variant]) -> None:
    times = take_turns({"plain": Variant([plain]), **variants}, ROUNDS)
    for name in variants:
        added = statistics.median(a - b for a, b in zip(times[name], times["plain"]))
        report(f"added to {what}: {name}", added, "ns")


def each_level(program: str) -> dict[str, Variant]:
    return {level: Variant([program], {**BASE, "level": level}) for level in LEVELS}


def functions() -> None:
    traced = build("traced", TRACEFIT, "cc", CLANG, TREE)
    report_added("a call, XRay", build("plain", CLANG, TREE), {
        **each_level(traced),
        "beneath a selected call": Variant([traced], with_rules("all", "count", "[region trunk]")),
        "with a rule, not selected": Variant(
            [traced], with_rules("none", "count", "[region *]\nfull = 1000000000")),
    })
    assert summary("all")["calls_kept"] == ROUNDS * 85000 and not summary("none")["calls_kept"]
    report_added("a call, -finstrument-functions", build("plain_gcc", "gcc", TREE),
                 each_level(build("by_gcc", TRACEFIT, "cc", "--hook=instrument-functions", "gcc",
                                  TREE)))


def mpi() -> None:
    source = BENCH / "levels" / "messages.c"
    report_added("MPI_Sendrecv", build("plain_mpi", "mpicc", source),
                 each_level(build("traced_mpi", TRACEFIT, "cc", "mpicc", source)))


if __name__ == "__main__":
    with scratch_directory():
        functions()
        mpi()
