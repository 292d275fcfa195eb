"""What an OpenMP construct costs, beside a tool that only reads the clock in each callback."""
import statistics

from harness import (BENCH, CLANG, TRACEFIT, Variant, build, median_ratio, report,
                     scratch_directory, take_turns)


def main() -> None:
    source = BENCH / "openmp" / "constructs.c"
    plain = build("plain", CLANG, "-fopenmp", source)
    floor = build("floor", CLANG, "-fopenmp", source, BENCH / "openmp" / "clock_tool.c")
    for kind in "parallel", "for", "task", "critical":
        times = take_turns({"plain": Variant([plain, kind]), "floor": Variant([floor, kind]),
                            "traced": Variant([TRACEFIT, "run", "--", plain, kind],
                                              {"buffer_size": "4M", "output": kind})}, rounds=40)
        added = statistics.median(a - b for a, b in zip(times["traced"], times["plain"]))
        report(f"omp {kind}: added to {statistics.median(times['plain']):.0f} ns", added, "ns")
        report("    traced / clock-only tool", median_ratio(times["traced"], times["floor"]), "x")


if __name__ == "__main__":
    with scratch_directory():
        main()
