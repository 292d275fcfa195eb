"""What the monitor thread costs a program without threads that lives on malloc and shared_ptr."""
import pathlib
import statistics

from harness import BENCH, TRACEFIT, Variant, build, report, run_together, scratch_directory

REPEATS = 3


def main() -> None:
    program = build("pointers", "g++", BENCH / "monitor" / "pointers.cpp")
    preloaded = [TRACEFIT, "run", "--mpi=none", "--", program]
    # With a config file, the program's own libc starts the thread.
    pathlib.Path("empty.ini").touch()
    runs = [run_together([Variant([program]), Variant(preloaded),
                          Variant(preloaded, {"config": "empty.ini"})]) for _ in range(REPEATS)]

    def ratio(variant: int) -> float:
        return statistics.median(run[variant].cpu_seconds / run[0].cpu_seconds for run in runs)

    report("plain", runs[0][0].cpu_seconds, "s")
    report("default settings / plain", ratio(1), "x", at_most=1.01)
    report("a thread that the program's libc counts / plain", ratio(2), "x")


if __name__ == "__main__":
    with scratch_directory():
        main()
