"""The memory of the commands that read a trace must not grow with its events. It takes a few
minutes and 4 GB under TMPDIR."""
import shutil
import subprocess
import sys

from harness import BUILD, TRACEFIT, Usage, Variant, report, run_together, scratch_directory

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


def main() -> None:
    events = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000_000
    with scratch_directory():
        few, many = measure(events // 10), measure(events)
    for name, usage in many.items():
        report(f"{name}: peak memory at {events:,} events", usage.peak_bytes / 2**20, "MiB")
        report(f"{name}: against a tenth of the events", usage.peak_bytes / few[name].peak_bytes,
               "x", at_most=1.1)
        report(f"{name}: CPU time for an event", usage.cpu_seconds / events * 1e9, "ns")


main()
