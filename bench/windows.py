"""How full a reduced trace is, and what windows cost in resolution.

usage: windows.py [BUFFER_SIZE]"""
import shutil
import subprocess
import sys
from typing import Any

from harness import BENCH, CLANG, TRACEFIT, build, environment, report, scratch_directory, summary

BUFFER = sys.argv[1] if len(sys.argv) > 1 else "1M"
OVERFLOWS = [1.2, 1.5, 2, 3, 5, 8, 12, 20, 50, 100, 300, 1000]
STEPS = 20000


def record(program: str, shape: str, calls: float, **settings: str) -> Any:
    shutil.rmtree("trace", ignore_errors=True)
    subprocess.run([program, shape, str(int(calls))], check=True, env=environment(
        {"overhead": "off", "buffer_size": BUFFER, "output": "trace", **settings}))
    return summary("trace")


def calls_that_fit(program: str, shape: str) -> int:
    """The most that a run without windows can make and lose none, to within 1 %."""
    def fits(calls: float) -> bool:
        return not record(program, shape, calls, windows="off")["reductions"]

    low = 20000.0
    while fits(2 * low):
        low *= 2
    for factor in (2 ** 0.5 ** i for i in range(1, 8)):
        low *= factor if fits(low * factor) else 1
    return int(low)


def coarser(traced: Any, plain: Any) -> float:
    return round(float(traced["resolution_ns"] / plain["resolution_ns"]), 1)


def overflows(program: str, shape: str) -> None:
    fit = calls_that_fit(program, shape)
    kept, without, ratios = [], [], []
    for overflow in OVERFLOWS:
        traced = record(program, shape, fit * overflow)
        plain = record(program, shape, fit * overflow, windows="off")
        kept.append(100 * traced["calls_kept"] / fit)
        without.append(100 * plain["calls_kept"] / fit)
        ratios.append(coarser(traced, plain))
    for what, row in (("overflow", OVERFLOWS), ("kept, %", kept), ("without windows", without),
                      ("resolution", ratios)):
        print(f"{shape + ': ' + what:<26}" + "".join(f"{value:7.4g}" for value in row))
    report(f"{shape}: the least of calls kept over calls that fit", min(kept), "%", at_least=75)
    report(f"{shape}: the most that the resolution is coarser", max(ratios), "x", at_most=2)


def steps(program: str) -> None:
    fit = calls_that_fit(program, "steps")
    traced = record(program, "steps", 50 * fit)
    samples = [window for window in traced["windows"] if window["reason"] == "sample"]
    whole = sum(window["steps"] for window in samples) * traced["calls_seen"] / STEPS
    tenths = {window["from_ns"] * 10 // traced["duration_ns"] for window in samples}
    slow = [window for window in traced["windows"] if window.get("slowest_ns", 0) > 20e6]
    report("room for 2 %: calls in whole steps over calls that fit", 100 * whole / fit, "%",
           at_least=50)
    report("room for 2 %: tenths of the run with a window", len(tenths), at_least=10)
    report("room for 2 %: slow steps kept, of 3", len(slow), at_least=3)
    report("room for 2 %: the resolution is coarser by",
           coarser(traced, record(program, "steps", 50 * fit, windows="off")), "x", at_most=2)


if __name__ == "__main__":
    with scratch_directory():
        shapes = build("shapes", TRACEFIT, "cc", CLANG, BENCH / "windows" / "shapes.c")
        steps(shapes)
        for name in ("flat", "peaked", "deep"):
            overflows(shapes, name)
