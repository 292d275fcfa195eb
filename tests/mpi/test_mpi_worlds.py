"""Ranks without tracefit, spawned processes and sessions: nothing goes wrong silently."""
import subprocess

import pytest
from harness import Trace, environment, mpirun, record, run, tracefit
from jobs import arrows, both, has_everything, job, program, traced, warns


@both
def test_ranks_say_that_they_wait_for_one_without_tracefit(mpi):
    command = [program("worlds", mpi), "copying"]
    words = [*mpirun(1, mpi), *command, ":", "-n", 1, *traced(*command)]
    with subprocess.Popen([str(word) for word in words], stdin=subprocess.DEVNULL, text=True,
                          env=environment(internal_patience_ns=10_000_000),
                          stderr=subprocess.PIPE) as launcher:
        said = any("all ranks of a job have to be traced" in line for line in launcher.stderr)
        launcher.terminate()
        launcher.communicate(timeout=60)
    assert said


def test_rank_0_names_the_directory_for_all():
    command = [program("worlds"), "copying"]
    trace = record(*mpirun(1), *traced(*command), ":", "-n", 1, "env", "TRACEFIT_OUTPUT=other",
                   *traced(*command))
    assert len(arrows(trace)) == 2 and not trace.summary["warnings"]


def test_spawned_processes_are_a_job_of_their_own():
    parents = record(*mpirun(2), program("worlds", traced=True), "spawning",
                     OMPI_MCA_btl="self,tcp", OMPI_MCA_btl_tcp_if_include="lo")
    children = Trace("trace-2")
    assert len(arrows(parents)) == len(arrows(children)) == 2
    assert warns(parents, "outside MPI_COMM_WORLD") and warns(children, "MPI_Comm_get_parent")


@pytest.mark.parametrize("steps", ["IsmueF", "sImuFue"])
def test_a_session_beside_mpi_init(steps):
    trace = job("worlds", "session", steps, mpi="mpich")
    assert arrows(trace) and has_everything(trace) and not trace.summary["warnings"]


@pytest.mark.parametrize("steps", ["smue", "smIueF"])
def test_a_communicator_from_before_mpi_init_is_named_as_a_gap(steps):
    assert warns(job("worlds", "session", steps, mpi="mpich"), "without MPI_Init")


def test_a_session_that_is_left_open_leaves_images():
    run(*mpirun(1, "mpich"), *traced(program("worlds", "mpich"), "session", "sImF"), output="trace")
    tracefit("recover", "trace")
    assert "MPI_Finalize" in Trace().functions
