"""An installation, moved away from its prefix, through each way of linking."""
import os
import shlex
import shutil

import pytest
from harness import BUILD, CLANG, ROOT, SHARED, mpirun, record, run

SOURCES = [SHARED / "project" / name for name in ("main.c", "archive.c", "shared.c")]
SLEDS = {CLANG: "xray", "gcc": "fentry"}
CALLS = {"main", "phase", "from_archive", "from_shared"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
    moved = tmp_path_factory.mktemp("moved") / "prefix"
    next(stage.rglob("bin/tracefit")).parents[1].rename(moved)
    return moved


def pkg_config(directory, *modules):
    return shlex.split(run("pkg-config", "--cflags", "--libs", *modules,
                           PKG_CONFIG_PATH=directory).stdout)


def assert_uses(prefix, program):
    paths = [line.split()[2] for line in run("ldd", program).stdout.splitlines()
             if "libtracefit" in line]
    assert paths and all(os.path.realpath(path).startswith(str(prefix)) for path in paths)


def test_the_tool(prefix):
    run(prefix / "bin" / "tracefit", "cc", CLANG, *SOURCES, "-o", "program")
    assert_uses(prefix, "./program")
    assert set(record("./program").functions) == CALLS
    for file in ("man/man1/tracefit.1", "man/man3/tracefit.3",
                 "bash-completion/completions/tracefit"):
        assert (prefix / "share" / file).stat().st_size > 0


def test_a_prefix_with_a_blank_and_a_comma(prefix):
    tool = shutil.copytree(prefix, "a b,c", symlinks=True) + "/bin/tracefit"
    run(tool, "cc", "mpicc.mpich", "-DWITH_MPI", *SOURCES, "-o", "program")
    assert set(record("./program").functions) > CALLS
    run("mpicc.mpich", SHARED / "ranks.c", "-o", "ranks")
    assert "MPI_Barrier" in record(tool, "run", "./ranks", output="ranks-trace").functions


@pytest.mark.parametrize("compiler, modules, mpi", [
    (CLANG, "tracefit-xray tracefit-mpi", "openmpi"),
    ("gcc", "tracefit-mpich tracefit-instrument", "mpich"),
])
def test_pkg_config_is_all_it_takes(prefix, compiler, modules, mpi):
    flags = pkg_config(next(prefix.rglob("pkgconfig")), *modules.split())
    run(compiler, "-Werror", "-DWITH_MPI", "-Wl,--as-needed", *SOURCES, *flags, "-o", "program")
    assert_uses(prefix, "./program")
    assert "[libmpi" in run("readelf", "-d", "program").stdout
    trace = record(*mpirun(2, mpi), "./program")
    functions = trace.functions
    assert SLEDS[compiler] in trace.summary["hooks"]
    assert set(functions) > CALLS and functions["MPI_Barrier"]["calls"] == 2


def test_pkg_config_of_the_build_tree_with_the_api_alone():
    flags = pkg_config(BUILD / "packaging" / "pkgconfig", "tracefit")
    run("gcc", *SOURCES, *flags, "-o", "program")
    assert record("./program").tree() == "phase\n"


def check_project(compiler):
    trace = record(*mpirun(1), "build/program")
    assert set(trace.functions) > CALLS | {"MPI_Barrier"}
    assert SLEDS[compiler] in trace.summary["hooks"]


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_cmake_finds_the_package(prefix, compiler):
    run("cmake", "-S", SHARED / "project", "-B", "build", "-G", "Ninja", "-DFIND_TRACEFIT=ON",
        f"-DCMAKE_PREFIX_PATH={prefix}", "-DMPI_C_COMPILER=mpicc.openmpi",
        f"-DCMAKE_INTERPROCEDURAL_OPTIMIZATION={compiler == 'gcc'}", CC=compiler)
    run("cmake", "--build", "build")
    assert_uses(prefix, "build/program")
    check_project(compiler)


def test_as_a_meson_subproject():
    shutil.copytree(SHARED / "project", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT, "subprojects/tracefit", ignore=lambda directory, names: [
        name for name in names
        if name == ".git" or os.path.exists(os.path.join(directory, name, "build.ninja"))])
    run("meson", "setup", "build", "--buildtype=plain", "-Dfallback=true",
        "--force-fallback-for=tracefit", CC="gcc", timeout=600)
    run("ninja", "-C", "build", "program", timeout=600)
    assert_uses(os.path.realpath("build"), "build/program")
    check_project("gcc")
