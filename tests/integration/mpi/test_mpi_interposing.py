"""Other tools and wrappers, and MPI that comes by other ways than the link line."""
import pathlib
import re

import pytest
from harness import BUILD, CLANG, TRACEFIT, Trace, build, mpirun, record, run
from jobs import HERE, arrows, both, counts, has_everything, program, traced, warns

LIBRARY = {"openmpi": "libmpi.so.40", "mpich": "libmpich.so.12"}
MINGLING = {name: 2 for name in "MPI_Init_thread MPI_Comm_rank MPI_Comm_size MPI_Irecv MPI_Send "
            "MPI_Get_count MPI_Comm_idup MPI_Iallreduce MPI_Barrier MPI_Iprobe MPI_Comm_free "
            "MPI_Finalize".split()} | {"MPI_Wait": 6}


def library(name, mpi, *flags, traced=False):
    wrapper = "mpifort" if name.endswith("F90") else "mpicc"
    return build(HERE / name, "-shared", "-fPIC", *flags, compiler=f"{wrapper}.{mpi}",
                 traced=traced)


def preloading(*libraries):
    return ["env", "LD_PRELOAD=" + ":".join(map(str, libraries))]


def with_tool(place, mpi, flag):
    """The command for a program that has tool.c in that place."""
    def linked(*more, traced):
        return build(HERE / "worlds.c", *more, compiler=f"mpicc.{mpi}", traced=traced)
    tool, layer = library("tool.c", mpi, flag), BUILD / "lib" / f"libtracefit-{mpi}.so"
    return {
        "preloaded before run": lambda: [*preloading(tool), *traced(program("worlds", mpi))],
        "preloaded before linked": lambda: [*preloading(tool), program("worlds", mpi, True)],
        "preloaded behind": lambda: [*preloading(layer, tool), program("worlds", mpi)],
        "linked behind": lambda: [linked(tool, traced=True)],
        "in the program": lambda: [linked(HERE / "tool.c", flag, traced=True)],
        "in the program, run": lambda: traced(linked(HERE / "tool.c", flag, traced=False)),
    }[place]()


@both
@pytest.mark.parametrize("place,flag", [
    ("preloaded before run", "-DPLAIN"), ("preloaded before linked", "-DBY_DLSYM"),
    ("preloaded behind", "-DPLAIN"), ("linked behind", "-DAS_ANOTHER"),
    ("linked behind", "-DBY_DLSYM"), ("in the program", "-DPLAIN"),
    ("in the program, run", "-DPLAIN")])
def test_another_tool_and_tracefit_both_see_each_call_once(mpi, place, flag):
    trace = record(*mpirun(2, mpi), *with_tool(place, mpi, flag), "mingling")
    assert trace.result.stdout.count("tool:4,1") == 2
    assert counts(trace) == MINGLING
    assert len(arrows(trace)) == 2 and has_everything(trace) and not warns(trace, "MPI")


@both
def test_a_wrapper_that_calls_other_functions_has_its_arrows(mpi):
    command = with_tool("in the program, run", mpi, "-DAS_ANOTHER")
    trace = record(*mpirun(2, mpi), *command, "mingling")
    assert counts(trace)["MPI_Issend"] == 2 and "MPI_Send" not in counts(trace)
    assert len(arrows(trace)) == 2 and has_everything(trace)


@both
def test_a_cancellation_during_a_start_costs_no_arrow(mpi):
    tool = library("cancel_in_start.c", mpi, "-DTOOL")
    command = build(HERE / "cancel_in_start.c", tool, compiler=f"mpicc.{mpi}")
    trace = record(*mpirun(2, mpi), command, "cancel")
    assert counts(trace)["MPI_Cancel"] == 1
    assert len(arrows(trace)) == 4 and not warns(trace, "two threads")


def test_wrappers_that_are_not_exported():
    pathlib.Path("hide.map").write_text("{ local: MPI_*; };")
    hide = f"-Wl,--version-script={pathlib.Path('hide.map').resolve()}"
    command = build(HERE / "worlds.c", HERE / "tool.c", hide, compiler="mpicc.openmpi")
    trace = record(*mpirun(2), command, "mingling")
    assert counts(trace) == MINGLING | {"MPI_Type_size": 2} and len(arrows(trace)) == 2


@both
@pytest.mark.parametrize("place", ["in the program", "in front", "behind"])
def test_wrappers_in_fortran(mpi, place):
    tool = library("tool.F90", mpi)
    more = {"in the program": [HERE / "tool.F90"], "in front": [], "behind": [tool]}[place]
    command = build(HERE / "bindings.F90", "-DHEADER", *more, compiler=f"mpifort.{mpi}",
                    traced=False)
    front = preloading(tool) if place == "in front" else []
    trace = record(*mpirun(2, mpi), *front, *traced(command))
    assert sorted(trace.result.stdout.split()) == ["tool:finalize"] * 2 + ["tool:issend"] * 2
    names = re.findall(r"call (MPI_\w+)", (HERE / "bindings.F90").read_text())
    assert counts(trace) == {name: 2 * names.count(name) for name in names}
    assert len(arrows(trace)) == 4 and has_everything(trace)


def solver_user(mpi, *flags, solver_is_traced=False, **options):
    solver = library("worlds.c", mpi, "-Dmain=solve", *flags, traced=solver_is_traced)
    return build(HERE / "solver_user.c", solver, **options)


@both
@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro,--hash-style=sysv",
                                     "-fno-plt"])
def test_mpi_that_comes_with_a_library_is_traced(mpi, binding):
    trace = record(*mpirun(2, mpi), solver_user(mpi, binding), "mingling")
    assert counts(trace) == MINGLING and len(arrows(trace)) == 2 and not warns(trace, "MPI")


@both
def test_fortran_that_comes_with_a_library_is_traced(mpi):
    solver = library("bindings.F90", mpi, "-DF08", "-Wl,--defsym=solve=main")
    trace = record(*mpirun(2, mpi), build(HERE / "solver_user.c", solver))
    assert len(arrows(trace)) == 4 and has_everything(trace)


@both
def test_a_layer_that_is_loaded_after_mpi_takes_over(mpi):
    command = build(HERE / "solver_user.c", library("worlds.c", mpi, "-Dmain=solve", traced=True),
                    "-Wl,--no-as-needed", compiler=f"mpicc.{mpi}", traced=False)
    trace = record(*mpirun(2, mpi), command, "mingling")
    assert counts(trace) == MINGLING and len(arrows(trace)) == 2


@both
def test_a_rank_whose_mpi_comes_with_a_library_meets_the_others(mpi):
    trace = record(*mpirun(1, mpi), solver_user(mpi), "mingling", ":", "-n", 1,
                   *traced(program("worlds", mpi), "mingling"))
    assert len(arrows(trace)) == 2


def test_mpi_none_keeps_the_layer_out():
    trace = record(*mpirun(1), TRACEFIT, "run", "--mpi=none", solver_user("openmpi"), "mingling")
    assert not counts(trace) and not warns(trace, "MPI")


@both
def test_a_program_that_is_linked_without_the_layer_is_told(mpi):
    run(TRACEFIT, "cc", "--mpi=none", f"mpicc.{mpi}", HERE / "worlds.c", "-o", "bare")
    trace = record(*mpirun(2, mpi), "./bare", "mingling")
    assert warns(trace, f"no MPI layer; start it with 'tracefit run --mpi={mpi}'")
    assert trace.result.stderr.count("tracefit: MPI calls are not traced") == 1


def opening(mpi, way):
    return [build(HERE / "opens_mpi.c", traced=False), way, LIBRARY[mpi], library("plugin.c", mpi)]


@both
def test_mpi_that_is_opened_globally_is_traced(mpi):
    trace = record(*mpirun(2, mpi), *traced(*opening(mpi, "global")))
    assert counts(trace)["MPI_Barrier"] == 2 and not trace.summary["warnings"]


@both
@pytest.mark.parametrize("way", ["deep", "deep-lazy"])
def test_calls_under_deepbind_are_named(mpi, way):
    trace = record(*mpirun(2, mpi), *traced(*opening(mpi, way)))
    assert "MPI_Barrier" not in counts(trace)
    assert warns(trace, "MPI calls in plugin are not traced") and warns(trace, "RTLD_DEEPBIND")


def test_a_plugin_with_the_layer_is_traced_under_deepbind():
    command = [*opening("openmpi", "deep")[:-1], library("plugin.c", "openmpi", traced=True)]
    trace = record(*mpirun(2), *traced(*command))
    assert counts(trace)["MPI_Barrier"] == 2 and not warns(trace, "MPI")


@both
def test_calls_through_a_handle_are_named(mpi):
    result = run(*mpirun(2, mpi), *traced(*opening(mpi, "handle")), output="trace")
    assert result.stderr.count("tracefit: MPI calls are not traced") == 1
    assert "in a handle" in result.stderr and warns(Trace(), "RTLD_GLOBAL")


@both
def test_a_rank_that_passes_the_layer_holds_nobody_up(mpi):
    result = run(*mpirun(1, mpi), *traced(*opening(mpi, "global")), ":", "-n", 1,
                 *traced(*opening(mpi, "handle")), output="trace")
    assert "rank 1 runs without tracefit's MPI layer" in result.stderr


def test_a_linked_program_that_opens_mpi_is_told():
    command = [build(HERE / "opens_mpi.c"), *opening("openmpi", "global")[1:]]
    assert warns(record(*mpirun(1), *command), "start it with 'tracefit run --mpi=openmpi'")


def test_a_program_without_mpi_does_not_find_it_by_a_weak_reference():
    command = build(HERE / "probes_for_mpi.c", compiler=CLANG, traced=False)
    assert run(*traced(command)).stdout.startswith("weak 0 0 0\n")


def test_mpi_that_is_linked_statically_is_named():
    pathlib.Path("own.c").write_text("int PMPI_Comm_rank(void) { return 0; }\nint main(void) {}\n")
    run(CLANG, "own.c", "-o", "own")
    assert run(*mpirun(2), *traced("./own")).stderr.count("MPI is linked statically") == 1
