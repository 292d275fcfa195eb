"""The time that tracing adds to a message with 800 receives posted, against that with 8."""
import statistics
import sys

from harness import median_ratio, report, scratch_directory, summary
from one_rank import build_for, rounds_of

POOLS = ["one-tag", "own-tags", "behind-a-wildcard", "backwards", "backwards-with-threads",
         "cancelled"]


def measure(mpi: str, program: str, pool: str) -> None:
    output = f"{mpi}-{pool}"
    times = rounds_of(mpi, [program, pool, "21"], {"output": output})
    totals = summary(output)["mpi"]
    if totals["messages_kept"] != totals["messages"]:
        sys.exit(f"{mpi}, {pool}: some messages have no arrows")
    few = [traced - bare for traced, bare, _, _ in times]
    many = [traced - bare for _, _, traced, bare in times]
    report(f"{mpi}, {pool}: added with 8 receives", statistics.median(few), "ns")
    report(f"{mpi}, {pool}: with 800, against that", median_ratio(many, few), "x", at_most=1.25)


def main() -> None:
    with scratch_directory():
        for mpi in sys.argv[1:]:
            program = build_for(mpi, "receives")
            for pool in POOLS:
                measure(mpi, program, pool)


if __name__ == "__main__":
    main()
