"""No wrong arrow on any MPI, when calls bypass the layer, fail, or are newer than the layer."""
import pytest
from harness import record
from jobs import HERE
from steps import right_steps, slips


def stepped_job(mpi, name, case, amount=0, flags=()):
    failing = mpi.build(HERE / "failing.c", "-shared", "-fPIC", traced=False)
    program = mpi.build(HERE / f"{name}.c", "-Wl,--no-as-needed", str(failing), "-ldl", *flags)
    return record(*mpi.mpirun(2), program, case, amount)


def test_random_calls_that_bypass_or_fail(mpi):
    trace = stepped_job(mpi, "bypass_random", "random", 8)
    messages, collectives = right_steps(trace)
    assert {*map(int, trace.result.stdout.split())} <= {*messages, *collectives} and slips(trace)


@pytest.mark.parametrize("case, steps", [("unreceived", 12), ("harmless_errors", 4)])
def test_what_only_looks_like_a_bypass_costs_nothing(mpi, case, steps):
    trace = stepped_job(mpi, "bypass", case)
    assert set(range(steps)) <= set(right_steps(trace)[0]) and not slips(trace)


@pytest.mark.parametrize("mpi", ["openmpi-5", "mpich-5"], indirect=True)
def test_a_function_that_the_layer_may_not_know(mpi):
    """The layers are built with MPICH 4, which has it, and Open MPI 4, which has not."""
    trace = stepped_job(mpi, "bypass", "newer_send", flags=["-DNEWER"])
    own = [step for step in right_steps(trace)[0] if step < 4]
    assert (own, "MPI_Isendrecv" in slips(trace)) == (
        ([0, 1, 2, 3], False) if mpi.name == "mpich-5" else ([], True))
