"""What sampling and the process's metrics cost programs that were not rebuilt."""
import os
import pathlib
import shutil
import statistics

from harness import (BENCH, BUILD, CLANG, CLANGXX, TRACEFIT, Variant, build, median_ratio,
                     report, run_together, scratch_directory, summary, take_turns)

REPEATS = 3


def measure_whole_run(name: str, command: list[str]) -> None:
    ratios, periods = [], []
    for _ in range(REPEATS):
        settings = {"sample_period": "auto", "output": "trace"}
        plain, sampled = run_together([Variant(command),
                                       Variant([TRACEFIT, "run", "--", *command], settings)])
        ratios.append(sampled.cpu_seconds / plain.cpu_seconds)
        periods.append(summary("trace")["sampling"]["period_ns"] / 1e6)
        shutil.rmtree("trace")
    print(f"{name}: {plain.cpu_seconds:.1f} s, with start-up and writing the trace")
    report("    tracefit run / plain", statistics.median(ratios), "x", at_most=1.02)
    report("    the period that it chose", statistics.median(periods), "ms")


def measure_lammps() -> None:
    """One rank without a launcher, and 32,000 atoms."""
    pathlib.Path("melt.in").write_text(
        "units lj\nlattice fcc 0.8442\nregion box block 0 20 0 20 0 20\ncreate_box 1 box\n"
        "create_atoms 1 box\nmass 1 1.0\nvelocity all create 1.44 87287\npair_style lj/cut 2.5\n"
        "pair_coeff 1 1 1.0 1.0\nneigh_modify delay 0 every 20 check no\nfix 1 all nve\nrun 1500\n")
    os.environ.update(OMPI_MCA_ess_singleton_isolated="1", OMPI_MCA_btl="self", OMPI_MCA_pml="ob1")
    measure_whole_run("LAMMPS", ["lmp", "-in", "melt.in", "-log", "none"])


def measure_steady_cost() -> None:
    program = build("steady", CLANG, BENCH / "sampling" / "steady.c")
    floor = ["env", f"LD_PRELOAD={BUILD / 'bench' / 'libsampling_floor.so'}", program]
    command = [TRACEFIT, "run", "--", program]
    times = take_turns({"plain": Variant([program]), "floor": Variant(floor),
                        "sampled": Variant(command, {"sample_period": "1ms"}),
                        "auto": Variant(command, {"sample_period": "auto"})}, rounds=150)
    print("a loop 30 calls deep, while it runs")
    report("    auto / plain", median_ratio(times["auto"], times["plain"]), "x", at_most=1.01)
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
            plain = build("plain", compiler, BENCH / "overhead" / source, "-lm")
            measure_whole_run(source, [plain])
        measure_lammps()
