"""TRACEFIT_HANG_TIMEOUT."""
import dataclasses
import pathlib

import stuck
from controlled import PATIENCE, eventually
from harness import Trace, build, run
from reports import json_report

TOLD = "TRACEFIT_HANG_TIMEOUT has run out"


def test_each_hang_is_told_once_for_the_job_and_the_job_goes_on():
    fault = dataclasses.replace(stuck.FAULTS["wrong_tag"], name="held_up")
    waits = [f"(collective {number} on MPI_COMM_WORLD) for rank 1" for number in (9, 19)]
    with stuck.started([*stuck.command_of(fault, stuck.WAYS[0]), "healthy"], hang_timeout="1s",
                       control="no") as job:
        for times, wait in enumerate(waits, 1):
            eventually(lambda: wait in job.messages())
            (job.directory / f"go-{times}").touch()
        (job.directory / "stop").touch()
        assert job.child.wait(PATIENCE) == 0
    told = [text for text in job.messages().split(TOLD) if any(wait in text for wait in waits)]
    assert len(told) == 2, job.messages()
    assert all("2 ranks wait for rank 1" in text for text in told)
    snapshot = told[1].split("tracefit report ")[1].split("\n")[0]
    first = json_report(snapshot)["findings"][0]
    assert (first["kind"], first["function"], first["ranks"]) == ("hang", "held_up", [1])
    assert Trace(job.output).summary["complete"]


def test_a_program_without_mpi_is_told_too():
    words = stuck.command_of(stuck.FAULTS["no_input"], stuck.WAYS[4])
    with stuck.started([*words, "planted"], hang_timeout="1s") as job:
        eventually(lambda: "snapshot-hang-" in job.messages())
        assert job.child.poll() is None
    assert TOLD in job.messages() and "blocked in read, called by read_input" in job.messages()


def test_a_child_that_closes_standard_error_keeps_no_copy_of_it():
    pathlib.Path("child.c").write_text("""#include <sys/stat.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            struct stat error, other;
            int status = fstat(2, &error);
            if (fork())
                return wait(&status) < 0 || status;
            for (int file = 3; file < 1024; file++)
                status |= !fstat(file, &other) && other.st_dev == error.st_dev &&
                          other.st_ino == error.st_ino;
            _exit(status); }""")
    run(build(pathlib.Path("child.c").resolve()), output="trace", hang_timeout="60s")


def test_a_rank_with_nothing_to_do_is_no_hang():
    fault = dataclasses.replace(stuck.FAULTS["wrong_tag"], name="idle_rank")
    with stuck.started([*stuck.command_of(fault, stuck.WAYS[0]), "healthy"],
                       hang_timeout="2s") as job:
        eventually(lambda: any(job.output.glob("snapshot-hang-*")))
        eventually(lambda: not any(job.output.glob("snapshot-hang-*")))
        assert TOLD not in job.messages()
        job.diagnose_until("The job is making progress", "rank 2 waits in MPI_Allreduce")
