"""Programs that nvcc builds have their host functions traced. They run without a GPU."""
import os
import pathlib
import shutil

import pytest
from conformance import PROGRAMS, RANKS, check_ring
from harness import BUILD, TRACEFIT, record, run, tracefit
from toolchains import MPIS, install

SCALE, SHIFT = PROGRAMS / "cuda" / "scale.cu", PROGRAMS / "cuda" / "shift.cu"
CALLS = {"main": 1, "shift(float)": 4, "on_device(float*, int)": 1}


@pytest.fixture(scope="module")
def nvcc():
    return install("nvcc") / "bin" / "nvcc"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation whose path nvcc would split."""
    stage = tmp_path_factory.mktemp("stage")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
    return next(stage.rglob("bin/tracefit")).parents[1].rename(stage / "a b,c")


def check_scale(program, hook):
    trace = record(program)
    assert trace.result.stdout == "3 9\n" and hook in trace.summary["hooks"]
    assert {name: trace.functions[name]["calls"] for name in CALLS} == CALLS
    return trace


def test_in_one_step(nvcc, prefix):
    run(prefix / "bin" / "tracefit", "cc", nvcc, "-rdc", "true", "-lineinfo", SCALE, SHIFT)
    check_scale("./a.out", "fentry")


def test_with_hooks_before_inlining_the_headers_of_cuda_are_left_out(nvcc):
    tracefit("cc", "--hook=instrument-functions", nvcc, "-rdc=true", SCALE, SHIFT)
    trace = check_scale("./a.out", "instrument-functions")
    assert not [name for name in trace.functions if "cuda" in name.lower()]


def test_separate_compilation_with_clang_for_the_host(nvcc):
    pathlib.Path("options").write_text("-ccbin clang++-15 -Xcompiler -Werror\n")
    command = ["cc", nvcc, "--options-file", "options"]
    tracefit(*command, "-dc", SCALE)
    tracefit(*command, "-rdc=true", "-lib", SHIFT, "-o", "libshift.a")
    tracefit(*command, "-dlink", "scale.o", "libshift.a", "-o", "device.o")
    tracefit(*command, "-nodlink", "scale.o", "device.o", "-L.", "-lshift", "-o", "program")
    check_scale("./program", "xray")


def test_device_code_is_unchanged(nvcc):
    run(nvcc, "-rdc=true", "-ptx", SHIFT, "-o", "plain.ptx")
    tracefit("cc", nvcc, "-dc", "--keep", SHIFT)
    assert pathlib.Path("shift.ptx").read_text() == pathlib.Path("plain.ptx").read_text()


def test_an_mpi_wrapper_for_the_host(nvcc):
    shutil.copy(PROGRAMS / "ring.c", "ring.cu")
    tracefit("cc", nvcc, "-ccbin=mpicxx.mpich", "ring.cu", "-o", "ring", MPICH_CXX="g++")
    assert check_ring(MPIS["mpich-4"], "ring.c", "./ring").functions["main"]["calls"] == RANKS


def test_the_cmake_recipe(nvcc):
    run("cmake", "-S", SCALE.parent, "-B", "build", CUDACXX=f"{TRACEFIT} cc {nvcc}")
    run("cmake", "--build", "build")
    check_scale("build/program", "fentry")
    assert not list(pathlib.Path("build").rglob("summary.json"))


def test_the_cmake_package(nvcc, prefix):
    shutil.copytree(prefix, "prefix", symlinks=True)
    run("cmake", "-S", SCALE.parent, "-B", "build", "-G", "Ninja", "-DFIND_TRACEFIT=ON",
        f"-DCMAKE_PREFIX_PATH={os.path.abspath('prefix')}", CUDACXX=nvcc)
    run("cmake", "--build", "build")
    check_scale("build/program", "fentry")
