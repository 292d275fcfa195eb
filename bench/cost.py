"""What the summary says that tracing cost, beside what it did cost.

Arguments choose the cases whose names contain one of them.
"""
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from harness import (BENCH, CLANG, CLANGXX, TRACEFIT, Variant, build, run_together,
                     scratch_directory, summary)

OFF = {"overhead": "off"}
SOURCES = {"patterns": "cost/patterns.cpp", "messages": "cost/messages.c",
           "short_calls": "overhead/short_calls.c", "templates": "overhead/templates.cpp"}
COMPILERS = {"clang": (CLANG, CLANGXX), "gcc": ("gcc", "g++"), "mpich": ("mpicc.mpich", "")}
FILTER = """SCOREP_REGION_NAMES_BEGIN
EXCLUDE force* accelerate* *Grid::at*
SCOREP_REGION_NAMES_END
"""


class Run(NamedTuple):
    """One way to trace a program. Without `flags` for `tracefit cc`, it is not rebuilt."""

    name: str
    settings: Mapping[str, str] = {}
    flags: tuple[str, ...] | None = ()


class Case(NamedTuple):
    compiler: str
    command: str  # a key of SOURCES, and the arguments
    runs: Sequence[Run]


DEFAULT, UNTHROTTLED = Run("default"), Run("throttling off", OFF)
PRELOADED = Run("tracefit run", {}, None)
FILTERED = Run("filtered", {"filter": "filter"})
OLD_HOOKS = ("--hook", "instrument-functions")
CASES = [
    Case("clang", "patterns few_calls 600000", [DEFAULT]),
    Case("clang", "short_calls 2000", [
        DEFAULT, FILTERED, UNTHROTTLED, Run("sampled at 1 kHz", {"sample_period": "1ms"}, None),
        Run("sampled at 10 kHz", {"sample_period": "100us"}, None)]),
    Case("gcc", "short_calls 2000", [DEFAULT, FILTERED, UNTHROTTLED]),
    Case("gcc", "patterns accessors 100000", [
        DEFAULT, Run("instrument-functions", {}, OLD_HOOKS),
        Run("the same, filtered", FILTERED.settings, OLD_HOOKS)]),
    Case("clang", "templates", [DEFAULT, UNTHROTTLED]),
    Case("clang", "patterns bursts 40", [DEFAULT, UNTHROTTLED]),
    Case("clang", "patterns short_calls 20000000", [DEFAULT, UNTHROTTLED]),
    Case("clang", "patterns parallel_threads 10000000", [DEFAULT]),
    Case("clang", "patterns serial_threads 80", [DEFAULT]),
    Case("clang", "patterns short_threads 12000", [DEFAULT]),
    Case("clang", "patterns exceptions 200000", [DEFAULT, UNTHROTTLED]),
    Case("clang", "patterns jumps 10000000", [DEFAULT]),
    Case("clang", "patterns fibers 600000", [DEFAULT, UNTHROTTLED]),
    Case("clang", "patterns deep_fibers 400000", [UNTHROTTLED]),
    Case("mpich", "messages blocking 2000000 100", [PRELOADED]),
    Case("mpich", "messages requests 200000 2000", [PRELOADED]),
    Case("mpich", "messages polls 7 0", [PRELOADED]),
]


@cache
def program(compiler: str, name: str, flags: tuple[str, ...] | None) -> str:
    source = BENCH / SOURCES[name]
    wrapper = [] if flags is None else [TRACEFIT, "cc", *flags]
    return build(f"{name}-{program.cache_info().currsize}", *wrapper,
                 COMPILERS[compiler][source.suffix == ".cpp"], source, "-lm", "-pthread")


def verdict(measured: float, stated: float, lower_bound: bool) -> str:
    tolerance = max(abs(measured) / 4, 0.005)
    if lower_bound:
        return "a lower bound: " + ("met" if stated <= measured + tolerance else "MISSED")
    return "met" if abs(stated - measured) <= tolerance else "MISSED"


def compare(title: str, plain: Sequence[str], traced: Mapping[str, Variant]) -> None:
    variants = [Variant(variant.command, {**variant.settings, "output": f"trace{i}"})
                for i, variant in enumerate(traced.values())]
    base, *usages = run_together([Variant(plain), *variants])
    print(f"{title}: {base.cpu_seconds:.1f} s")
    for i, (name, usage) in enumerate(zip(traced, usages)):
        cost = summary(f"trace{i}")["overhead"]
        measured = usage.cpu_seconds / base.cpu_seconds - 1
        print(f"    {name:<24} measured {100 * measured:6.1f} %   "
              f"stated {100 * cost['estimated']:6.1f} %   "
              + verdict(measured, cost["estimated"], cost["lower_bound"]), flush=True)
        shutil.rmtree(f"trace{i}")


def measure(title: str, case: Case) -> None:
    name, *arguments = case.command.split()
    plain = [program(case.compiler, name, None), *arguments]
    compare(title, plain, {
        run.name: Variant([TRACEFIT, "run", "--", *plain] if run.flags is None else
                          [program(case.compiler, name, run.flags), *arguments], run.settings)
        for run in case.runs})


def main(words: Sequence[str]) -> None:
    os.environ["UCX_TLS"] = "self,sm"
    with open("filter", "w", encoding="ascii") as file:
        file.write(FILTER)
    print("The target: stated within a quarter of measured, or within 0.5 points.")
    for case in CASES:
        title = f"{case.compiler} {case.command}"
        if not shutil.which(COMPILERS[case.compiler][0]):
            print(f"{title}: the compiler is not installed")
        elif not words or any(word in title for word in words):
            measure(title, case)


if __name__ == "__main__":
    with scratch_directory():
        main(sys.argv[1:])
