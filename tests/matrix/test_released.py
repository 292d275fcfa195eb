"""What was built with the release, or written by it, works with today's tree. The release is built
from its commit, so this needs the history."""
import collections
import json
import os
import pathlib
import re
import shutil
import signal

import pytest
from conformance import PROGRAMS, RANKS, build_with, check_functions, check_ring
from harness import BUILD, CLANG, ROOT, SHARED, TRACEFIT, Trace, record, run, tracefit
from jobs import arrows
from otf2.events import Metric
from toolchains import COMPILERS, MPIS, cached

RELEASE = "29a9bb670f7dcfe8fe77171eb6d3ae4daf748e55"
ANNOTATED = PROGRAMS / "annotated.c"
debians_mpis = pytest.mark.parametrize("name", ["openmpi-4", "mpich-4"])


@pytest.fixture(scope="module")
def released():
    """Its tool. Its source lies in the prefix too."""
    def build(prefix):
        (prefix / "source").mkdir(parents=True)
        run("git", "-C", ROOT, "archive", "-o", prefix / "source.tar", RELEASE)
        run("tar", "-xf", prefix / "source.tar", "-C", prefix / "source")
        run("meson", "setup", prefix / "build", prefix / "source", "--prefix", prefix,
            "--buildtype=plain", "-Dtests=disabled", "-Dmpi=enabled", "-Dopenmp=enabled",
            "-Dlibunwind=enabled", CC="gcc")
        run("meson", "install", "-C", prefix / "build", timeout=1200)
        shutil.rmtree(prefix / "build")

    return cached("release", RELEASE, build) / "bin" / "tracefit"


@pytest.fixture
def upgraded(monkeypatch):
    """Programs find today's libraries, as after an installation over the old one."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "lib"))
    yield
    paths = re.findall(r"libtracefit\S* => (\S+)", run("ldd", "./traced").stdout)
    assert paths and {pathlib.Path(path).parent for path in paths} == {BUILD / "lib"}


@pytest.mark.parametrize("compiler, name", [
    ("clang-22", "solver.c"), ("clang-22", "solver.cpp"), ("gcc-12", "solver.c"),
    ("gcc-12", "solver.cpp"), ("gcc-12", "solver.f90")])
def test_its_programs_run(released, upgraded, compiler, name):
    check_functions(COMPILERS[compiler], name, tool=released)


@debians_mpis
@pytest.mark.parametrize("source", ["ring.c", "ring.f90"])
def test_its_jobs_run(released, upgraded, name, source):
    check_ring(MPIS[name], source, build_with(released, MPIS[name], source))


def calls(trace):
    return {name: (entry["calls"], entry["kept"]) for name, entry in trace.functions.items()
            if name in ("main", "cell", "sweep", "timestep", "output")}


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_its_api_does_the_same(released, upgraded, compiler):
    run(released, "cc", compiler, "-O2", ANNOTATED, "-o", "traced")
    before = record("./traced", output="before", LD_LIBRARY_PATH="")
    now = record("./traced")
    assert (now.result.stdout, calls(now)) == (before.result.stdout, calls(before))
    assert calls(now)["cell"] == (61, 21)


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
@pytest.mark.parametrize("old", ["library", "program", "object"])
def test_old_and_new_parts_go_together(released, upgraded, compiler, old):
    def tool(part, *flags):
        return [released if part == old else TRACEFIT, "cc", *flags, compiler]

    project = SHARED / "project"
    library = ["-fPIC", "-shared", project / "shared.c", "-o", "libpart.so"]
    run(*tool("program"), *library)
    # The release has no stubs for GCC's sleds to link with.
    hook = ["--hook=instrument-functions"] if (old, compiler) == ("program", "gcc") else []
    run(*tool("object", *hook), "-c", project / "archive.c")
    run(*tool("program"), project / "main.c", "archive.o", os.path.abspath("libpart.so"),
        "-o", "traced")
    run(*tool("library"), *library)
    assert {name: entry["calls"] for name, entry in record("./traced").functions.items()} == (
        dict.fromkeys(["main", "phase", "from_archive", "from_shared"], 1))


def assert_holds(new, old, place="summary"):
    """Fields may have been added."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key], f"{place}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for index, entry in enumerate(old):
            assert_holds(new[index], entry, f"{place}[{index}]")
    else:
        # The release left a symbol's version in its name.
        assert new == (old.partition("@@")[0] if place.endswith(".name") else old), place


def timeline(trace):
    """The release gave a process's metrics a location of their own."""
    return collections.Counter(
        (location & 0xffffffff if isinstance(event, Metric) else location, type(event), event.time)
        for location, events in trace.events.items() for event in events)


def recover_with_both(released):
    shutil.copytree("trace", "before")
    run(released, "recover", "before")
    tracefit("recover", "trace")
    now, before = Trace(), Trace("before")
    assert_holds(now.summary, {key: value for key, value in before.summary.items()
                               if key not in ("version", "warnings")})
    assert timeline(now) == timeline(before)
    return now


def test_its_crash_image(released):
    run(released, "cc", CLANG, "-O2", "-g", "-fopenmp", ANNOTATED, "-o", "program")
    run("./program", "crash", output="trace", status=-signal.SIGSEGV)
    trace = recover_with_both(released)
    assert trace.summary["signal"] == signal.SIGSEGV and calls(trace)["cell"][0] == 62


def test_its_image_after_reduction_and_sigkill(released):
    program = build_with(released, COMPILERS["gcc-12"], "busy.c")
    os.mkdir("trace")
    run(program, int(signal.SIGKILL), persist="trace", buffer_size="256K", sample_period="1ms",
        overhead="off", status=-signal.SIGKILL)
    assert recover_with_both(released).summary["reductions"]


def unfinished_job(released, mpi):
    """Its buffers are files, which outlast any launcher."""
    pathlib.Path("end.h").write_text(
        "#include <mpi.h>\n#include <stdlib.h>\n"
        "#define MPI_Finalize() (MPI_Barrier(MPI_COMM_WORLD), abort())\n")
    os.mkdir("trace")
    run(*mpi.mpirun(RANKS), build_with(released, mpi, "ring.c", "-include", "end.h"),
        persist="trace", buffer_size="1M", overhead="off", output="elsewhere", status=None)


@debians_mpis
def test_its_images_of_a_job(released, name):
    unfinished_job(released, MPIS[name])
    assert len(arrows(recover_with_both(released))) == 15


def test_its_output_opens_in_every_command(released):
    mpi = MPIS["openmpi-4"]
    program = build_with(released, mpi, "ring.c")
    trace = record(*mpi.mpirun(RANKS), program)
    assert len(arrows(trace)) == 15
    for command in (["export", "--format", "folded", "-o", "-"], ["diff", "--all", "trace"]):
        lines = tracefit(*command, "trace").stdout.splitlines()
        assert [line for line in lines if not line.startswith("<outside all regions> ")] == (
            run(released, *command, "trace").stdout.splitlines())
    assert "MPI_Allreduce" in tracefit("report", "--all", "trace").stdout
    tracefit("report", "--html", "report.html", "trace")
    assert "MPI_Allreduce" in tracefit("export", "--format", "callgrind", "-o", "-", "trace").stdout
    assert json.loads(tracefit("export", "--format", "perfetto", "-o", "-", "trace").stdout)
    tracefit("slice", "--ranks", "0-1", "-o", "slice", "trace")
    tracefit("check", "slice")
    assert "main" in tracefit("select", "--list", "--profile", "trace", 'by_name("main")',
                              program).stdout


def settings(tool, *flags):
    return {line for line in run(tool, "info", *flags).stdout.splitlines()
            if line.startswith("TRACEFIT_")}


def test_its_config_and_filter_files(released):
    golden = released.parents[1] / "source" / "tests" / "settings"
    flags = ["--config", golden / "golden.ini", "--filter", golden / "golden.filter"]
    assert settings(TRACEFIT, *flags) >= settings(released, *flags)

    run(released, "cc", CLANG, "-O2", ANNOTATED, "-o", "old")
    tracefit("cc", CLANG, "-O2", ANNOTATED, "-o", "new")
    pathlib.Path("selected.ini").write_text(
        run(released, "select", '!instrument(by_name("cell"), "full:4")', "old").stdout)
    for index, files in enumerate([{"config": golden / "golden.ini"}, {"config": "selected.ini"},
                                   {"filter": "before-0/suggested.filter"}]):
        assert calls(record("./new", output=f"now-{index}", **files)) == calls(
            record("./old", output=f"before-{index}", **files))


def test_no_command_flag_or_function_is_gone(released):
    def flags(tool, command):
        return set(re.findall(r"(?<!\w)--?[a-z][a-z-]*", run(tool, command, "--help").stdout))

    def exports(folder, library):
        listing = run("nm", "-D", "--defined-only", folder / f"libtracefit{library}.so").stdout
        # Those that a program can be linked to. test_mpi_jobs.py sees to Fortran's.
        return set(re.findall(r"(?i) ((?:tracefit|p?mpi|__cyg|ompt)_\w+(?:@@\S+)?)\n", listing))

    commands = re.findall(r"^  (\w+) ", run(released, "--help").stdout, re.MULTILINE)
    assert len(commands) == 11
    for command in commands:
        assert flags(released, command) - flags(TRACEFIT, command) == set(), command
    for library in "", "-openmpi", "-mpich":
        assert exports(released.parents[1] / "lib", library) - exports(BUILD / "lib", library) == (
            set())
