"""Whole programs with every function instrumented, against their plain builds.

With arguments, it measures a program of yours instead: overhead.py PLAIN TRACED [ARGUMENT...]
"""
import os
import shutil
import statistics
import sys
from collections.abc import Sequence

from harness import (BENCH, CLANG, CLANGXX, TRACEFIT, XRAY, Variant, build, report,
                     run_together, scratch_directory, summary)

REPEATS = 3
PROGRAMS = [(CLANG, "short_calls.c"), ("gcc", "short_calls.c"), (CLANGXX, "templates.cpp"),
            ("g++", "templates.cpp"), ("g++", "accessors.cpp"), ("gfortran", "procedures.f90")]


def over_plain(plain: Sequence[str], variant: Variant) -> tuple[float, float]:
    """The ratio, and the plain build's seconds. With more than two on a core, the monitor thread
    would wake several times as often for each second of the program's work."""
    first, second = run_together([Variant(plain), variant])
    return second.cpu_seconds / first.cpu_seconds, first.cpu_seconds


def measure(name: str, plain: str, traced: str, arguments: Sequence[str] = ()) -> None:
    ratios: dict[str, list[float]] = {"default": [], "off": [], "filter": [], "estimate": []}
    variants = {"default": {"output": "trace"}, "off": {"level": "off"},
                "filter": {"filter": "trace/suggested.filter"}}
    for _ in range(REPEATS):
        for kind, settings in variants.items():
            variant = Variant([traced, *arguments], settings)
            ratio, seconds = over_plain([plain, *arguments], variant)
            ratios[kind].append(ratio)
        result = summary("trace")
        ratios["estimate"].append(1 + result["overhead"]["estimated"])
        shutil.rmtree("trace")
    throttled = sum(function["throttled"] for function in result["functions"])
    print(f"{name}: {seconds:.1f} s, {len(result['functions'])} functions, "
          f"{throttled} throttled")
    report("    default settings / plain", statistics.median(ratios["default"]), "x", at_most=1.03)
    report("    as the summary estimates it", statistics.median(ratios["estimate"]), "x")
    report("    the suggested filter / plain", statistics.median(ratios["filter"]), "x",
           at_most=1.01)
    report("    TRACEFIT_LEVEL=off / plain", statistics.median(ratios["off"]), "x", at_most=1.005)


def measure_sleds(plain: str, unlinked: str) -> None:
    ratios = [over_plain([plain], Variant([unlinked]))[0] for _ in range(REPEATS)]
    report("    XRay's sleds without tracefit / plain", statistics.median(ratios), "x")


def main() -> None:
    for compiler, source in PROGRAMS:
        command = [compiler, str(BENCH / "overhead" / source), "-lm"]
        plain, traced = build("plain", *command), build("traced", TRACEFIT, "cc", *command)
        measure(f"{source}, {compiler}", plain, traced)
        if compiler in (CLANG, CLANGXX):
            measure_sleds(plain, build("unlinked", *command, *XRAY, "-fno-xray-link-deps"))


if __name__ == "__main__":
    programs = [os.path.abspath(path) for path in sys.argv[1:3]]
    with scratch_directory():
        if programs:
            measure(os.path.basename(programs[1]), programs[0], programs[1], sys.argv[3:])
        else:
            main()
