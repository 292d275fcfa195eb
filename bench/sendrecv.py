"""The time that tracing adds to an MPI_Sendrecv, against that of two clock reads."""
import statistics
import sys

from harness import report, scratch_directory, summary
from one_rank import build_for, rounds_of


def measure(mpi: str, program: str, case: str, rounds: int, budget: str, target: float,
            windows: str = "auto", samples: str = "off") -> None:
    output = f"{mpi}-{budget}-{windows}-{samples}"
    times = rounds_of(mpi, [program, str(rounds)],
                      {"output": output, "buffer_size": budget, "windows": windows,
                       "sample_period": samples})
    messages = summary(output)["mpi"]
    kept = messages["messages_kept"] / messages["messages"]
    report(f"{mpi}, {case}: messages with arrows", 100 * kept, "%")
    report(f"{mpi}, {case}: added to MPI_Sendrecv",
           statistics.median(traced - bare for traced, bare, _ in times), "ns")
    report(f"{mpi}, {case}: against two clock reads",
           statistics.median((traced - bare) / clock for traced, bare, clock in times), "x",
           at_most=target)


def main() -> None:
    with scratch_directory():
        for mpi in sys.argv[1:]:
            program = build_for(mpi, "sendrecv")
            measure(mpi, program, "all fits", 100, "32M", 3.5)
            measure(mpi, program, "all fits, with callers", 100, "32M", 3.5, samples="auto")
            measure(mpi, program, "30 times the budget", 4000, "16M", 2.5)
            measure(mpi, program, "1000 times the budget", 4000, "512K", 2.5)
            measure(mpi, program, "the same, no windows", 4000, "512K", 2.5, "off")


if __name__ == "__main__":
    main()
