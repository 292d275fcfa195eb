"""Older and newer MPIs under the layers that were built against Debian's; faults; mixed jobs."""
import dataclasses
import pathlib
import re

import pytest
from harness import BUILD, ROOT, Trace, build, record, run, tracefit
from jobs import HERE, arrows, counts, has_everything, traced, warns

PROGRAMS = pathlib.Path(__file__).parent / "programs"


def on(*names):
    return pytest.mark.parametrize("mpi", names, indirect=True)


from_conda = on("openmpi-5", "mpich-3", "mpich-5")


def symbols(path, *options):
    return {line.split()[-1].split("@")[0]
            for line in run("nm", "-D", *options, path).stdout.splitlines()}


def library(mpi, name):
    return pathlib.Path(mpi.c).parents[1] / "lib" / name


@on("mpich-3")
def test_the_layer_calls_only_what_the_oldest_library_has(mpi):
    source = "".join(path.read_text() for path in (ROOT / "lib/mpi").rglob("*.[ch]"))
    called = set(re.findall(r"(?:\bPMPI\(|_RUN\(|_RUN_SPINNING\(\w+, )([A-Z]\w+)", source))
    asked_for = set(re.findall(r"tf_mpi_has\(TF_MPI_(\w+)", source))
    defined = symbols(library(mpi, "libmpi.so"), "--defined-only")
    assert len(called) > 20
    assert {name for name in called - asked_for if "PMPI_" + name not in defined} == set()


@from_conda
def test_the_layer_compiles_against_each_header(mpi):
    kind, folder = mpi.name.split("-")[0], ROOT / "lib/mpi"
    compiler = ["gcc", "-isystem", library(mpi, "../include"), "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0"]
    run("/usr/bin/python3", folder / "generate.py", folder / "functions.ini", ".", kind, *compiler)
    others = {"discovery_pmi.c" if kind == "openmpi" else "discovery_pmix.c"}
    run(*compiler, *"-fsyntax-only -Wall -Wextra -Wconversion -Werror -D_GNU_SOURCE "
        "-DTF_MPI_LIBDIR=\"\" -I.".split(), f"-I{ROOT}/lib", f"-I{ROOT}/include",
        f"-I{ROOT}/lib/arch/x86_64", f"-I{BUILD}/lib", "stubs.c", "wrappers.c",
        *(path for path in folder.rglob("*.c") if path.name not in others))


@on("openmpi-5", "mpich-5")
@pytest.mark.parametrize("steps", ["sImuFue", "smIueF"])
def test_ranks_meet_after_a_session(mpi, steps):
    command = mpi.build(HERE / "worlds.c", "-DWITH_SESSIONS", traced=False)
    trace = record(*mpi.mpirun(2), *traced(command, "session", steps))
    assert trace.summary["ranks"] == 2 and trace.summary["complete"]


@on("mpich-3", "mpich-4")
def test_a_program_finds_the_functions_that_its_library_has(mpi):
    command = mpi.build(HERE / "probes_for_mpi.c", "-Wl,--no-as-needed", traced=False)
    plain = run(command).stdout
    assert ("dlsym 1 0 0" in plain) == (mpi.name == "mpich-3")
    assert run(*traced(command)).stdout == plain


@on("openmpi-5")
def test_a_function_of_a_newer_mpi_is_named(mpi):
    trace = record(*mpi.mpirun(2), *traced(mpi.build(PROGRAMS / "newer.c", traced=False)))
    assert warns(trace, "calls of MPI_Isendrecv in the program are not traced")
    assert trace.result.stderr.count("tracefit: calls of MPI_Isendrecv") == 1


@from_conda
def test_each_fortran_procedure_of_a_wrapped_function_is_wrapped(mpi):
    kind = mpi.name.split("-")[0]
    layer = symbols(BUILD / "lib" / f"libtracefit-{kind}.so", "--defined-only")
    wrapped = {name[len("PMPI_"):].lower() for name in layer if re.match("PMPI_.[a-z]", name)}
    names = ["libmpifort.so"] if kind == "mpich" else ["libmpi_mpifh.so", "libmpi_usempif08.so"]
    procedures = {name for file in names for name in symbols(library(mpi, file), "--defined-only")
                  if (match := re.fullmatch(r"p?mpir?_(\w+?)(_f08|_f08ts)?_", name))
                  and match.group(1) in wrapped}
    assert len(procedures) > 600 and procedures - layer == set()


# The modules of conda-forge's MPIs need a later gfortran than Debian's.
@on("mpich-4")
def test_large_counts_from_fortran(mpi):
    trace = record(*mpi.mpirun(2), *traced(mpi.build(PROGRAMS / "large.f90", traced=False)))
    assert counts(trace) == {"MPI_Init": 2, "MPI_Comm_rank": 2, "MPI_Type_size_c": 2,
                             "MPI_Send_c": 1, "MPI_Recv_c": 1, "MPI_Finalize": 2}
    assert [arrow.bytes for arrow in arrows(trace)] == [12] and not trace.summary["warnings"]


@on("mpich-5")
@pytest.mark.parametrize("linked", [False, True])
def test_the_standard_abi_is_named_and_left_alone(mpi, linked):
    abi = dataclasses.replace(mpi, c=mpi.c + "_abi")
    command = [abi.build(HERE / "worlds.c", traced=linked), "mingling"]
    result = run(*mpi.mpirun(2), *(command if linked else traced(*command)), output="trace")
    assert result.stdout == "1\n1\n"
    assert len(re.findall("tracefit: MPI calls are not traced.*libmpi_abi", result.stderr)) == 1


@from_conda
def test_a_job_goes_on_when_a_rank_lacks_tracefit(mpi):
    command = [mpi.build(HERE / "worlds.c", traced=False), "mingling"]
    result = run(*mpi.mpirun(1), *command, ":", "-n", 2, *traced(*command), output="trace")
    assert result.stdout.split() == ["3"] * 3
    tracefit("recover", "trace")
    assert [arrow[:2] for arrow in arrows(Trace())] == [(1, 2)]


@from_conda
def test_another_tool_in_front(mpi):
    command = mpi.build(HERE / "worlds.c", HERE / "tool.c")
    trace = record(*mpi.mpirun(2), command, "mingling")
    assert trace.result.stdout.count("tool:4,1") == 2
    assert len(arrows(trace)) == 2 and has_everything(trace)


def survive(mpi, *arguments, **settings):
    assassin = build(PROGRAMS / "assassin.c", "-shared", "-fPIC", traced=False)
    command = mpi.build(PROGRAMS / "survivors.c", "-Wl,--no-as-needed", assassin, traced=False)
    # Once a rank has died, Open MPI 5.0 often hangs in its own last fence, untraced too.
    return run(*mpi.mpirun(3), "--with-ft", "ulfm", *traced(command, *arguments),
               OMPI_MCA_async_mpi_finalize=1, buffer_size="1M", **{"VICTIM": 1, **settings}).stdout


@on("openmpi-5")
def test_survivors_finalize_and_leave_images(mpi):
    assert survive(mpi, 0, output="trace").count("finalized") == 2
    tracefit("recover", "trace")
    assert Trace().summary["missing_ranks"] == [0]
    assert [arrow[:2] for arrow in arrows(Trace())] == [(1, 2)]


@on("openmpi-5")
def test_a_rank_may_die_in_the_layers_own_communication(mpi):
    steps = int(re.search(r"steps (\d+)", survive(mpi, output="whole")).group(1))
    assert Trace("whole").summary["complete"]
    for step in 1, 3, 4, 5, 9, 10, steps // 3, steps // 2, steps - 1:
        assert survive(mpi, STEP=step, output=f"{step}/trace").count("finalized") == 2
        traces = 0
        for directory in pathlib.Path(str(step)).iterdir():
            if not (directory / "summary.json").exists():
                tracefit("recover", directory)
            traces += Trace(directory).functions["MPI_Finalize"]["calls"]
        assert traces >= 2
