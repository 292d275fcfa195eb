"""The time that tracing adds to an MPI_Sendrecv, against that of two clock reads."""
import os
import statistics
import subprocess
import sys

from harness import BENCH, TRACEFIT, build, environment, pin, report, scratch_directory, summary

LAUNCH = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
          "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1", "UCX_TLS": "self,sm"}


def measure(mpi: str, program: str, case: str, rounds: int, budget: str) -> None:
    output = f"{mpi}-{budget}"
    lines = subprocess.check_output(
        [f"mpirun.{mpi}", "-n", "1", TRACEFIT, "run", "--", program, str(rounds)], text=True,
        env=environment({"output": output, "buffer_size": budget}),
        preexec_fn=pin).splitlines()
    times = [[float(word) for word in line.split()] for line in lines]
    messages = summary(output)["mpi"]
    kept = messages["messages_kept"] / messages["messages"]
    report(f"{mpi}, {case}: messages with arrows", 100 * kept, "%")
    report(f"{mpi}, {case}: added to MPI_Sendrecv",
           statistics.median(traced - bare for traced, bare, _ in times), "ns")
    report(f"{mpi}, {case}: against two clock reads",
           statistics.median((traced - bare) / clock for traced, bare, clock in times), "x",
           at_most=3)


def main() -> None:
    os.environ.update(LAUNCH)
    with scratch_directory():
        for mpi in sys.argv[1:]:
            program = build(mpi, f"mpicc.{mpi}", "-D_GNU_SOURCE", BENCH / "mpi" / "sendrecv.c")
            measure(mpi, program, "all fits", 100, "32M")
            measure(mpi, program, "30 times the budget", 4000, "16M")
            measure(mpi, program, "1000 times the budget", 4000, "512K")


if __name__ == "__main__":
    main()
