"""What sampling at 1 kHz and the process's metrics cost programs that were not rebuilt."""
import shutil
import statistics

from harness import (BENCH, BUILD, CLANG, CLANGXX, TRACEFIT, Variant, build, median_ratio,
                     report, run_together, scratch_directory, summary, take_turns)

REPEATS = 3


def measure_sampling(name: str, program: str) -> None:
    ratios, rates = [], []
    for _ in range(REPEATS):
        settings = {"sample_period": "1ms", "output": "trace"}
        plain, sampled = run_together([Variant([program]),
                                       Variant([TRACEFIT, "run", "--", program], settings)])
        ratios.append(sampled.cpu_seconds / plain.cpu_seconds)
        samples = sum(function["samples"] for function in summary("trace")["functions"])
        rates.append(samples / sampled.cpu_seconds)
        shutil.rmtree("trace")
    print(f"{name}: {plain.cpu_seconds:.1f} s, with start-up and writing the trace")
    report("    sampled at 1 kHz / plain", statistics.median(ratios), "x", at_most=1.01)
    report("    samples in a second of CPU time", statistics.median(rates), at_least=950)


def measure_steady_cost() -> None:
    program = build("steady", CLANG, BENCH / "sampling" / "steady.c")
    floor = ["env", f"LD_PRELOAD={BUILD / 'bench' / 'libsampling_floor.so'}", program]
    command = [TRACEFIT, "run", "--", program]
    times = take_turns({"plain": Variant([program]), "floor": Variant(floor),
                        "sampled": Variant(command, {"sample_period": "1ms"})}, rounds=150)
    print("a loop 30 calls deep, while it runs")
    report("    sampled at 1 kHz / plain", median_ratio(times["sampled"], times["plain"]), "x",
           at_most=1.01)
    # In a virtual machine the interrupts alone can cost more than the target.
    report("    the same signals, with an empty handler / plain",
           median_ratio(times["floor"], times["plain"]), "x")
    report("    sampled / empty handler", median_ratio(times["sampled"], times["floor"]), "x")

    # The monitor thread's other work is the same in both, and the program only sleeps.
    traced = build("traced", TRACEFIT, "cc", CLANG, BENCH / "sampling" / "steady.c")
    runs = run_together([Variant([traced, "10"], {"metric_period": period, "output": period})
                         for period in ("10ms", "off")])
    share = (runs[0].cpu_seconds - runs[1].cpu_seconds) / 10
    report("metrics every 100 ms, as a share of one core", 100 * share / 10, "%", at_most=0.1)


if __name__ == "__main__":
    with scratch_directory():
        measure_steady_cost()
        for compiler, source in (CLANG, "short_calls.c"), (CLANGXX, "templates.cpp"):
            measure_sampling(source, build("plain", compiler, BENCH / "overhead" / source, "-lm"))
