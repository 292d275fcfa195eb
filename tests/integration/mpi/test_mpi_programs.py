"""Every language and real programs; and programs that the layer was not built for."""
import pathlib
import re
import shutil

import pytest
from harness import BUILD, ROOT, TRACEFIT, Trace, build, mpirun, record, run, tracefit
from jobs import (HERE, arrows, attributes, both, collectives, counts, each_its_own, has_everything,
                  program, traced)

PYTHON = ["/usr/bin/python3", HERE / "bindings.py"]
UNWRAPPED = re.compile(r"MPI_(T_.*|.*_(c2f|f2c|c2f08|f082c|f2f08|f082f)|Wtime|Wtick|Aint_.*|Address"
                       r"|Get_address)")
FORTRAN_ARROWS = [(0, 1, 3, 4, "swapped"), (0, 1, 4, 12, "MPI_COMM_WORLD"),
                  (1, 0, 3, 8, "swapped"), (1, 0, 4, 12, "MPI_COMM_WORLD")]


def layer(mpi):
    return BUILD / "lib" / f"libtracefit-{mpi}.so"


def symbols(path, which):
    return {line.split()[-1].split("@")[0]
            for line in run("nm", "-D", which, path).stdout.splitlines()}


def fortran(binding, mpi="openmpi", *flags, **options):
    return build(HERE / "bindings.F90", "-D" + binding, *flags, compiler=f"mpifort.{mpi}",
                 **{"traced": False, **options})


@both
def test_every_function_is_wrapped_and_nothing_else_is_exported(mpi):
    pathlib.Path("all.c").write_text("#include <mpi.h>\n")
    header = run(f"mpicc.{mpi}", "-E", "all.c").stdout
    wanted = set(re.findall(r"\bP(MPI_[A-Z][a-z0-9_]+)\s*\(", header))
    for name in ("lmp", "hpcc") if mpi == "openmpi" else ():
        path = shutil.which(name)
        for file in [path, *re.findall(r"\S*/liblammps\S*", run("ldd", path).stdout)]:
            wanted |= {one for one in symbols(file, "-u") if one.startswith("MPI_")}
    exported = symbols(layer(mpi), "--defined-only")
    assert len(wanted) > 400
    assert {name for name in wanted - exported if not UNWRAPPED.fullmatch(name)} == set()
    assert {name for name in exported if not re.match("p?mpir?_", name, re.I)} == {
        "TRACEFIT_MPI", *(["PMIx_Fence_nb"] if mpi == "openmpi" else [])}
    assert not re.search(r"\blibmpi", run("ldd", layer(mpi)).stdout)


@both
@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
def test_fortran_calls_count_once_and_have_their_records(mpi, binding):
    trace = record(*mpirun(2, mpi), *traced(fortran(binding, mpi)), call_sites="yes")
    source = (HERE / "bindings.F90").read_text()
    names = re.findall(r"call (MPI_\w+)", source)
    assert counts(trace) == {name: 2 * names.count(name) for name in names}
    assert sorted(arrow[:5] for arrow in arrows(trace)) == FORTRAN_ARROWS
    assert collectives(trace, 1) == [("ALLREDUCE", 16, 16), ("GATHERV", 4, 8)]
    line = source[:source.index("call MPI_Issend")].count("\n") + 1
    assert attributes(trace, "MPI_Issend")[0]["caller"].endswith(f":{line}")


@both
def test_linking_with_as_needed_keeps_mpi(mpi):
    link = "-Wl,--as-needed", f"-Wl,--push-state,--no-as-needed,{layer(mpi)},--pop-state"
    path = f"-Wl,-rpath,{BUILD / 'lib'}"
    assert has_everything(record(*mpirun(2, mpi), fortran("MODULE", mpi, *link, path)))
    heat = build(ROOT / "examples" / "heat.c", *link, path, compiler=f"mpicc.{mpi}", traced=False)
    assert len(arrows(record(*mpirun(2, mpi), heat, 8, 3, output="heat"))) == 6


def test_python():
    trace = record(*mpirun(2), *traced(*PYTHON, "alone"))
    assert trace.result.stdout == "[3, 3]\n"
    assert has_everything(trace) and counts(trace)["MPI_Mrecv"] >= 10


def test_python_and_fortran_in_one_job():
    trace = record(*each_its_own(traced(*PYTHON), [fortran("F08", traced=True)]))
    assert sorted(arrow[:5] for arrow in arrows(trace)) == FORTRAN_ARROWS


@pytest.mark.parametrize("mpi,wrong", [("openmpi", "mpich"), ("mpich", "openmpi")])
def test_the_wrong_layer_says_so_and_does_no_harm(mpi, wrong):
    for command in [program("messages", mpi), "shuffled", 20], [fortran("F08", mpi)]:
        result = run(*mpirun(2, mpi), TRACEFIT, "run", "--mpi", wrong, "--", *command)
        assert result.stderr.count(f"--mpi={mpi}") == 1


def test_a_dummy_mpi_is_left_alone():
    library = build(HERE / "dummy_mpi.c", "-shared", "-fPIC", traced=False)
    result = run(*traced(build(HERE / "uses_dummy_mpi.c", library, traced=False)), status=41)
    assert "warning" not in result.stderr


def test_a_rank_that_cannot_record_holds_nobody_up():
    command = [program("messages"), "shuffled", 20]
    late = ["sh", "-c", 'TRACEFIT_BUFFER_SIZE=nonsense "$@"; exit', "sh", *command]
    result = run(*each_its_own(traced(*late), traced(*command), traced(*command)), output="trace")
    assert "rank 0 does not record" in result.stderr
    tracefit("recover", "trace")
    assert {arrow[:2] for arrow in arrows(Trace())} == {(1, 2)}


def test_the_fortran_example():
    flags = ROOT / "examples" / "wave.f90", "-fopenmp", "-fno-inline"
    plain, wave = (build(*flags, compiler="mpifort.openmpi", traced=on) for on in (False, True))
    trace = record(*mpirun(2), wave, 3000, buffer_size="256K", OMP_NUM_THREADS=1)
    assert trace.result.stdout == run(*mpirun(2), plain, 3000, OMP_NUM_THREADS=1).stdout
    assert len(arrows(trace)) > 100 and "piece::advance" in trace.functions


def test_lammps():
    command = ["lmp", "-log", "none", "-in", "/usr/share/lammps/examples/melt/in.melt"]
    trace = record(*mpirun(2), *traced(*command), buffer_size="256K")

    def thermodynamics(output):
        return re.search(r"^ *Step.*?^Loop", output, re.M | re.S).group()
    assert thermodynamics(trace.result.stdout) == thermodynamics(run(*mpirun(2), *command).stdout)
    assert len(arrows(trace)) > 200
