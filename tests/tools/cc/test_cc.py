"""tracefit cc: the flags that it adds, and real builds through it."""
import os
import pathlib
import shlex
import shutil

import pytest
from harness import CLANG, SHARED, TRACEFIT, record, run, tracefit

PLAIN = SHARED / "plain.c"
PROJECT_CALLS = {"main", "phase", "from_archive", "from_shared"}


def line(*arguments, **options):
    return " ".join(shlex.split(tracefit("cc", "--dry-run", *arguments, **options).stdout))


def needed(program):
    return [entry.split("[")[1].split(".so")[0]
            for entry in run("readelf", "-d", program).stdout.splitlines() if "NEEDED" in entry]


def traces_under(directory):
    return list(pathlib.Path(directory).rglob("tracefit-*"))


@pytest.fixture
def project():
    shutil.copytree(SHARED / "project", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("command, environment, hook, layer", [
    (CLANG, {}, "-fxray-instrument", None),
    ("cc", {}, "-specs=", None),
    ("flang-22", {}, "-finstrument-functions ", None),
    ("--hook=instrument-functions gcc", {}, "-finstrument-functions ", None),
    ("--hook=fentry gcc", {}, "-mfentry-name=", None),
    ("ccache " + CLANG, {}, "-fxray-instrument", None),
    ("--hook=instrument-functions " + CLANG, {}, "-finstrument-functions-after", None),
    ("mpicc.openmpi", {}, "-fxray-instrument", "openmpi"),
    ("mpicc.openmpi", {"OMPI_CC": "gcc"}, "-specs=", "openmpi"),
    ("mpicxx.mpich", {}, "-fxray-instrument", "mpich"),
    ("mpicc.mpich -cc=gcc", {}, "-specs=", "mpich"),
    ("mpif90.mpich", {}, "-specs=", "mpich"),
    ("--mpi none mpicc.openmpi", {}, "-fxray-instrument", None),
    ("gcc -lmpich", {}, "-specs=", "mpich"),
    ("gcc -l mpi", {}, "-specs=", "openmpi"),
    ("gcc /opt/lib/libmpi.so.12", {}, "-specs=", "mpich"),
    ("gcc -lmpir -o libmpi.so", {}, "-specs=", None),
])
def test_hook_and_layer_follow_the_compiler(command, environment, hook, layer):
    words = line(*command.split(), "a.c", **environment)
    assert hook in words
    assert [mpi for mpi in ("openmpi", "mpich") if f"libtracefit-{mpi}" in words] == (
        [layer] if layer else [])


@pytest.mark.parametrize("arguments, compiles, links", [
    ("-c a.c", True, False),
    ("-S -x c -", True, False),
    ("a.h", True, False),
    ("a.o -o a.c", False, True),
    ("-L. -lmain -o a", False, True),
    ("-c a.s", False, False),
    ("-r a.o b.o", False, False),
    ("-E a.c", False, False),
    ("-M a.c", False, False),
    ("-c -static -MD -MF a.d a.c", True, False),
    ("--version", False, False),
    ("-v", False, False),
    ("-lm -Wl,--version", False, False),
    ("-print-file-name=libc.so", False, False),
    ("conftest.c", True, True),
])
def test_each_step_gets_only_its_own_flags(arguments, compiles, links):
    words = line(CLANG, *arguments.split())
    assert ("-fxray-instrument" in words, "libtracefit.so" in words) == (compiles, links)
    assert arguments in words


def test_response_files():
    pathlib.Path("outer").write_text("-O2 @inner\n-o 'a b.o'")
    pathlib.Path("inner").write_text(f'-c "{PLAIN}"\r\n')
    pathlib.Path("link").write_text(r"a\ b.o -o program")
    tracefit("cc", CLANG, "-Werror", "@outer")
    tracefit("cc", CLANG, "-Werror", "@link")
    assert record("./program").tree() == "main\n  show\n"

    pathlib.Path("endless").write_text("@endless -lmpich a.o")
    assert "libtracefit-mpich" in line("gcc", "@endless")


@pytest.mark.parametrize("command", [
    CLANG + " -flto", CLANG + " -fxray-shared", CLANG + " -x c", "gcc -flto",
    "gcc -fuse-ld=gold -Wl,--gc-sections,--as-needed"])
def test_flags_that_builds_bring_along(command):
    tracefit("cc", *command.split(), "-O2", "-Werror", PLAIN, "-o", "program")
    assert record("./program").tree() == "main\n  show\n"
    assert not [name for name in needed("program") if "mpi" in name]


def test_gcc_leaves_system_headers_alone():
    pathlib.Path("vector.cpp").write_text(
        "#include <array>\n#include <xmmintrin.h>\n"
        "int main() { std::array<int, 2> a{}; return a[1] + _mm_cvtss_si32(_mm_setzero_ps()); }")
    tracefit("cc", "g++", "-O2", "vector.cpp", "-o", "program")
    assert record("./program").tree() == "main\n"


@pytest.mark.parametrize("mpi, library", [("openmpi", "libmpi"), ("mpich", "libmpich")])
def test_the_layer_precedes_mpi_under_as_needed(mpi, library):
    tracefit("cc", f"mpicc.{mpi}", "-Wl,--as-needed", PLAIN, "-o", "program")
    libraries = needed("program")
    assert libraries.index(f"libtracefit-{mpi}") < libraries.index(library)


def test_an_mpi_library_named_on_the_line_stays_linked():
    flags = run("pkg-config", "--cflags", "--libs", "mpich").stdout.split()
    tracefit("cc", "gcc", "-Wl,--as-needed", SHARED / "ranks.c", *flags, "-o", "program")
    assert "libmpich" in needed("program")
    assert record("./program").functions["MPI_Barrier"]["calls"] == 1


def test_a_static_mpi_library_gets_a_warning_and_no_layer():
    result = tracefit("cc", "--dry-run", "gcc", "a.c", "/opt/lib/libmpich.a")
    assert "linked statically" in result.stderr and "libtracefit-mpich" not in result.stdout


@pytest.mark.parametrize("arguments, status, message", [
    ("", 2, "needs a compiler"),
    ("-O2 a.c", 2, "name the compiler first"),
    ("--hook=pg gcc a.c", 2, "allowed: xray"),
    ("--hook=xray gcc a.c", 2, "needs clang"),
    ("--mpi=lam gcc a.c", 2, "allowed: openmpi"),
    ("gcc -static a.c", 1, "-static"),
    ("no-such-compiler a.c", 127, "cannot run no-such-compiler"),
])
def test_errors_are_one_line(arguments, status, message):
    error = tracefit("cc", *arguments.split(), status=status).stderr
    assert message in error and error.count("\n") == 1


def test_it_exits_as_the_compiler_does():
    assert "absent.c" in tracefit("cc", "gcc", "absent.c", status=1).stderr


def test_autoconf_and_make(project):
    compiler = f"CC={TRACEFIT} cc gcc"
    run("autoconf")
    run("./configure", compiler)
    run("make", compiler)
    assert traces_under(".") == []
    assert set(record("./program").functions) == PROJECT_CALLS


def test_cmake(project):
    run("cmake", "-B", "build", "-G", "Ninja", "--debug-trycompile", CC=f"{TRACEFIT} cc {CLANG}")
    run("cmake", "--build", "build")
    assert traces_under(".") == []
    assert set(record("build/program").functions) == PROJECT_CALLS


@pytest.mark.parametrize("variable, language, generator", [("CC", "C", "Ninja"),
                                                           ("CXX", "CXX", "Unix Makefiles")])
def test_cmake_with_assembler_files(variable, language, generator):
    os.mkdir("low")
    pathlib.Path("low/plain.s").write_text(".globl plain\nplain: ret\n")
    pathlib.Path("low/macros.S").write_text(
        "#if defined __PIC__ && !defined __PIE__ && defined NDEBUG\n.globl NAME\nNAME: ret\n#endif")
    pathlib.Path("low/CMakeLists.txt").write_text(
        "add_library(low SHARED plain.s macros.S)\n"
        f"set_target_properties(low PROPERTIES LINKER_LANGUAGE {language})\n"
        "target_compile_definitions(low PRIVATE NAME=macros)")
    pathlib.Path("main.c").write_text('void a(void) __asm__("plain"), b(void) __asm__("macros");\n'
                                      "int main(void) { a(); b(); }")
    pathlib.Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(mixed {language} ASM)
        add_subdirectory(low)
        set_source_files_properties(main.c PROPERTIES LANGUAGE {language})
        add_executable(program main.c)
        target_link_libraries(program low)""")
    run("cmake", "-B", "build", "-G", generator, "-DCMAKE_BUILD_TYPE=Release",
        **{variable: f"{TRACEFIT} cc {'gcc' if language == 'C' else 'g++'}"})
    run("cmake", "--build", "build")
    assert record("build/program").tree() == "main\n"


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_assembler_files_and_precompiled_headers(compiler):
    for name in ("plain.s", "macros.S", "named.asm"):
        stem = name.split(".")[0]
        pathlib.Path(name).write_text(
            f'.globl {stem}\n{stem}: ret\n.section .note.GNU-stack,"",@progbits\n')
    pathlib.Path("all.h").write_text("void plain(void), macros(void), named(void);\n"
                                     "static inline void all(void) { plain(); macros(); named(); }")
    pathlib.Path("main.c").write_text("int main(void) { all(); }")
    strict = ["cc", compiler, "-Werror", "-Winvalid-pch"]
    tracefit(*strict, "-x", "c-header", "all.h", "-o", "all.h.gch")
    tracefit(*strict, "-c", "-x", "assembler-with-cpp", "named.asm")
    tracefit(*strict, "-c", "-include", "all.h", "main.c")
    tracefit(*strict, "main.o", "plain.s", "macros.S", "named.o", "-o", "program")
    assert record("./program").tree() == "main\n  all\n"


@pytest.mark.parametrize("name", ["pgcc", "pgfortran", "nvc"])
def test_another_compiler_gets_only_the_common_flag(name):
    pathlib.Path(name).write_text("#!/bin/sh\necho a compiler of its own\n")
    os.chmod(name, 0o755)
    assert [word for word in line(f"./{name}", "-c", "a.c").split() if word.startswith("-f")] == [
        "-finstrument-functions"]


def test_meson(project):
    # Meson clears away what its probes leave in their directories.
    run("meson", "setup", "build", CC=f"{TRACEFIT} cc gcc", output=os.path.abspath("tracefit-x"))
    run("ninja", "-C", "build")
    assert traces_under(".") == []
    assert set(record("build/program").functions) == PROJECT_CALLS
