"""The commands that read a trace: their memory must not grow with its events, and the page of 200
million calls must take under 15 s. It takes a few minutes and 6 GB under TMPDIR.

usage: analysis.py [EVENTS [MPI]]. With 0 events it makes only the page, and without an MPI none."""
import shutil
import subprocess
import sys
import time

from harness import (BENCH, BUILD, TRACEFIT, Usage, Variant, build, environment, report,
                     run_together, scratch_directory, summary)
from one_rank import LAUNCH

PAGE_CALLS = 200_000_000

COMMANDS = {
    "check": ["check"],
    "report": ["report"],
    "report --html": ["report", "--html", "-"],
    "export callgrind": ["export", "--format=callgrind", "-o", "-"],
    "export perfetto": ["export", "--format=perfetto", "-o", "-"],
    "slice": ["slice", "--from=1ms", "--min-duration=10ns", "-o", "trace/part"],
}


def measure(events: int) -> dict[str, Usage]:
    subprocess.run([BUILD / "bench" / "analysis_ring", "trace", str(events)], check=True)
    usages = {name: run_together([Variant([TRACEFIT, *arguments, "trace"])])[0]
              for name, arguments in COMMANDS.items()}
    shutil.rmtree("trace")
    return usages


def measure_page(mpi: str) -> None:
    """The buffer is a little too small, so the trace has windows, which are more work."""
    program = build("steps", TRACEFIT, "cc", f"mpicc.{mpi}", BENCH / "analysis" / "steps.c")
    settings = {"output": "trace", "overhead": "off", "buffer_size": "512M", "trace_size": "off"}
    subprocess.run([f"mpirun.{mpi}", "-n", "1", program, str(PAGE_CALLS * 3 // 2)], check=True,
                   env=environment(settings) | LAUNCH)
    kept = summary("trace")["calls_kept"]
    floor, = run_together([Variant([str(BUILD / "bench" / "analysis_floor"), "trace/traces.otf2"])])
    start = time.monotonic()
    page, = run_together([Variant([TRACEFIT, "report", "--html", "page.html", "trace"])])
    report("page: time", time.monotonic() - start, "s", at_most=15)
    report("page: calls in the timeline", kept / 1e6, "M", at_least=PAGE_CALLS / 1e6)
    report("page: windows", len(summary("trace")["windows"]), at_least=1)
    report("page: CPU time", page.cpu_seconds, "s")
    report("page: CPU time of one pass of OTF2's bare reader", floor.cpu_seconds, "s")
    shutil.rmtree("trace")


def measure_memory(events: int) -> None:
    few, many = measure(events // 10), measure(events)
    for name, usage in many.items():
        report(f"{name}: peak memory at {events:,} events", usage.peak_bytes / 2**20, "MiB",
               at_most=256)
        report(f"{name}: against a tenth of the events", usage.peak_bytes / few[name].peak_bytes,
               "x", at_most=1.1)
        report(f"{name}: CPU time for an event", usage.cpu_seconds / events * 1e9, "ns")
        report(f"{name}: against that in a tenth of them",
               usage.cpu_seconds / few[name].cpu_seconds / 10, "x", at_most=1.25)


def main() -> None:
    events = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000_000
    with scratch_directory():
        if events:
            measure_memory(events)
        if len(sys.argv) > 2:
            measure_page(sys.argv[2])


main()
