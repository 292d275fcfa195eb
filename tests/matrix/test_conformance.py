"""Each compiler and each MPI, in each language that it has."""
import pytest
from conformance import PROGRAMS, RANKS, build_with, check_functions, check_ring
from harness import TRACEFIT
from toolchains import COMPILERS


@pytest.mark.parametrize("name, level", [
    ("solver.c", "-O0"), ("solver.c", "-O2"), ("solver.c", "-Os"), ("solver.cpp", "-O2"),
    ("solver.cpp", "-Os")])
def test_functions(compiler, name, level):
    check_functions(compiler, name, level)


@pytest.mark.parametrize("compiler", [name for name in COMPILERS if COMPILERS[name].fortran],
                         indirect=True)
def test_fortran_procedures(compiler):
    # gfortran has no attribute for this in every version, and its sleds come after inlining.
    check_functions(compiler, "solver.f90", *["-fno-inline"] * compiler.name.startswith("gcc"))


@pytest.mark.parametrize("name", ["ring.c", "ring.cpp", "ring.f90"])
def test_a_job_built_through_the_wrapper(mpi, name):
    trace = check_ring(mpi, name, build_with(TRACEFIT, mpi, name))
    assert trace.functions["main"]["calls"] == RANKS


def test_a_job_that_is_not_rebuilt(mpi):
    check_ring(mpi, "ring.c", TRACEFIT, "run", mpi.build(PROGRAMS / "ring.c", traced=False))
