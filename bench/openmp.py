"""What an OpenMP construct costs: on libomp beside a tool that only reads the clock in each
callback, and on libgomp beside libomp. And how far the efficiencies on the two lie apart."""
import statistics
import subprocess
import time

from harness import (BENCH, CLANG, TRACEFIT, Variant, build, environment, median_ratio, report,
                     scratch_directory, summary, take_turns)

FACTORS = ["parallel", "serialisation", "load_balance", "scheduling"]


def traced(program: str, kind: str) -> Variant:
    return Variant([TRACEFIT, "run", "--", program, kind],
                   {"buffer_size": "4M", "output": f"{program}.{kind}"})


def report_added(what: str, with_us: list[float], plain: list[float]) -> list[float]:
    added = [a - b for a, b in zip(with_us, plain)]
    report(f"{what}: added to {statistics.median(plain):.0f} ns", statistics.median(added), "ns")
    return added


def measure_costs() -> None:
    source = BENCH / "openmp" / "constructs.c"
    llvm = build("llvm", CLANG, "-fopenmp", source)
    floor = build("floor", CLANG, "-fopenmp", source, BENCH / "openmp" / "clock_tool.c")
    gnu = build("gnu", "gcc", "-fopenmp", source)
    for kind in "parallel", "for", "dynamic", "task", "critical":
        times = take_turns({"llvm": Variant([llvm, kind]), "floor": Variant([floor, kind]),
                            "llvm traced": traced(llvm, kind), "gnu": Variant([gnu, kind]),
                            "gnu traced": traced(gnu, kind)}, rounds=40)
        on_llvm = report_added(f"omp {kind}, libomp", times["llvm traced"], times["llvm"])
        report("    traced / clock-only tool", median_ratio(times["llvm traced"], times["floor"]),
               "x")
        on_gnu = report_added(f"omp {kind}, libgomp", times["gnu traced"], times["gnu"])
        report("    added on libgomp / on libomp", median_ratio(on_gnu, on_llvm), "x")


def efficiencies(program: str, way: str) -> list[float]:
    """In per cent, each the median of five runs. They sleep, so they can overlap."""
    runs = [f"{program}.{way}.{i}" for i in range(5)]
    children = []
    for run in runs:
        env = {**environment({"buffer_size": "1M", "output": run}), "OMP_WAIT_POLICY": "passive"}
        children.append(subprocess.Popen([TRACEFIT, "run", "--", program, way], env=env))
        time.sleep(0.037)  # or they would all wake at the same moments
    if any([child.wait() for child in children]):
        raise SystemExit(f"{program} {way} failed")
    return [statistics.median(100 * summary(run)["efficiency"]["openmp_" + factor] for run in runs)
            for factor in FACTORS]


def compare_efficiencies() -> None:
    source = BENCH / "openmp" / "losses.c"
    programs = [build("losses-gnu", "gcc", "-fopenmp", source),
                build("losses-llvm", CLANG, "-fopenmp", source)]
    for way in "serial", "imbalance", "loop", "critical", "lock", "tasks", "nested":
        gnu, llvm = (efficiencies(program, way) for program in programs)
        report(f"{way}: {gnu[0]:.1f} % on libgomp, {llvm[0]:.1f} % on libomp; widest gap",
               max(abs(a - b) for a, b in zip(gnu, llvm)), "pt", at_most=2)


if __name__ == "__main__":
    with scratch_directory():
        measure_costs()
        compare_efficiencies()
