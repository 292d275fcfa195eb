"""What a free lock costs in a traced program, and what looking for contended ones does."""
import statistics

from harness import (BENCH, TRACEFIT, Variant, build, median_ratio, report, scratch_directory,
                     take_turns)


def main() -> None:
    source = BENCH / "locks" / "locks.c"
    plain = build("plain", "gcc", "-fopenmp", source)
    traced = build("traced", TRACEFIT, "cc", "gcc", "-fopenmp", source)

    def variant(kind: str, period: str) -> Variant:
        return Variant([traced, kind], {"lock_period": period, "buffer_size": "4M",
                                        "output": f"{kind}.{period}"})

    for kind in "mutex", "openmp":
        times = take_turns({"plain": Variant([plain, kind]), "traced": variant(kind, "auto")}, 30)
        report(f"a free lock, {kind}: plain", statistics.median(times["plain"]), "ns")
        report("    traced / plain", median_ratio(times["traced"], times["plain"]), "x",
               at_most=1.01 if kind == "mutex" else None)
    for kind in "idle", "contended":
        times = take_turns({period: variant(kind, period) for period in ("off", "auto")}, 5)
        added = statistics.median(a - b for a, b in zip(times["auto"], times["off"]))
        report(f"eight threads that block, {kind}: the looks take, of a core", added / 1e7, "%",
               at_most=2)


if __name__ == "__main__":
    with scratch_directory():
        main()
