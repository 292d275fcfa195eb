"""With clang's and GCC's offloading, host code has hooks and device code has none."""
import os
import pathlib
import re

import pytest
from conformance import PROGRAMS
from harness import BUILD, CLANG, record, run, tracefit
from toolchains import COMPILERS, unpack

clangs = pytest.mark.parametrize("compiler", [name for name in COMPILERS if "clang" in name],
                                 indirect=True)
hooks = pytest.mark.parametrize("hook", ["xray", "instrument-functions"])
HOOK = re.compile(r"xray_instr_map|__cyg_profile_func")
# It needs no header of any SDK.
KERNEL = "__attribute__((device, used)) int d(int a) { return 3 * a; }\nint h() { return 1; }\n"
LANGUAGES = ["-x cuda --offload-arch=sm_80 -nocudainc -nocudalib -Wno-unknown-cuda-version",
             "-x hip --offload-arch=gfx906 -nogpuinc -nogpulib"]


@clangs
@hooks
@pytest.mark.parametrize("language", LANGUAGES, ids=["cuda", "hip"])
def test_cuda_and_hip(compiler, hook, language):
    pathlib.Path("kernel").write_text(KERNEL)
    command = [compiler.cxx, *language.split(), "-O2", "-Werror", "-S", "kernel", "-o", "-"]
    device = tracefit("cc", "--hook", hook, *command, "--cuda-device-only").stdout
    assert "_Z1di" in device and not HOOK.search(device)
    assert HOOK.search(tracefit("cc", "--hook", hook, *command, "--cuda-host-only").stdout)


@pytest.mark.parametrize("compiler, flags", [
    ("clang-14", "-fopenmp-targets=nvptx64 -Xopenmp-target -march=sm_80 --no-cuda-version-check"),
    ("clang-22", "--offload-arch=sm_80,gfx906 -nogpuinc")], indirect=["compiler"])
def test_openmp_for_a_gpu(compiler, flags):
    tracefit("cc", compiler.c, "-O2", "-fopenmp", *flags.split(), "-nogpulib", "-c", "-S",
             PROGRAMS / "target.c")
    assert HOOK.search(pathlib.Path("target.s").read_text(errors="replace"))


def test_flang_leaves_offloading_files_alone_and_says_so():
    pathlib.Path("device.f90").write_text("subroutine kernel\n!$omp declare target\nend\n")
    result = tracefit("cc", "flang-22", "-fopenmp", "--offload-arch=gfx906", "-nogpulib",
                      "--offload-device-only", "-S", "device.f90", "-o", "-")
    assert "kernel_" in result.stdout and not HOOK.search(result.stdout)
    assert "will not be traced" in result.stderr


def check_target(program):
    trace = record(program)
    assert trace.result.stdout == "9\n"
    assert [entry["calls"] for name, entry in trace.functions.items() if "triple" in name] == [2]


X86_DEVICE = ["-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", "-Wl,-rpath,/usr/lib/llvm-22/lib"]


def check_on_the_x86_device(program):
    trace = record(program, "offload", OMP_TARGET_OFFLOAD="mandatory")
    assert (trace.result.stdout, trace.functions["triple"]["calls"]) == ("18\n", 1)


@pytest.mark.parametrize("flags", ["--hook=xray", "--hook=instrument-functions", "-save-temps"])
def test_openmp_runs_on_a_device(flags):
    words = [flags, CLANG] if flags.startswith("--") else [CLANG, flags]
    tracefit("cc", *words, "-O2", "-Werror", *X86_DEVICE, PROGRAMS / "target.c", "-o", "program")
    check_on_the_x86_device("./program")


@pytest.mark.parametrize("target", ["functions", "instrument"])
def test_openmp_with_the_cmake_package(target):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", os.path.abspath("stage"))
    pathlib.Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(target C)
        find_package(tracefit REQUIRED)
        add_executable(program {PROGRAMS / "target.c"})
        target_compile_options(program PRIVATE -Werror {" ".join(X86_DEVICE[:2])})
        target_link_libraries(program tracefit::{target} {" ".join(X86_DEVICE)})""")
    prefix = next(pathlib.Path("stage").resolve().rglob("bin/tracefit")).parents[1]
    run("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", ".", CC=CLANG)
    run("ninja")
    check_on_the_x86_device("./program")


@pytest.mark.parametrize("command, name, steps", [
    ("gcc-12 -fopenmp", "target.c", 1), ("gcc-12 -fopenmp", "target.c", 2),
    ("gcc-12 -fopenmp -finstrument-functions", "target.c", 2),
    ("gfortran-12 -fopenacc -fno-inline", "target.f90", 2)])
def test_gcc(command, name, steps):
    root = unpack("gcc-12-offload-nvptx", "nvptx-tools")
    words = ["cc", *command.split(), f"-B{root}/usr/lib/gcc/x86_64-linux-gnu/12/", "-O2",
             "-foffload=nvptx-none"]
    # Without a CUDA's ptxas, which may refuse PTX this old.
    path = f"{root}/usr/bin:/usr/bin:/bin"
    if steps == 2:
        tracefit(*words, "-c", PROGRAMS / name, PATH=path)
    tracefit(*words, "target.o" if steps == 2 else PROGRAMS / name, "-o", "program", PATH=path)
    check_target("./program")
    ptx = run("strings", "program").stdout
    assert ".entry" in ptx
    assert not re.search(r"call.*(__cyg_profile|tracefit|__return__|mcount)", ptx)
