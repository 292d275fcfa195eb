"""A program may define any name that our libraries, and those that they load, call."""
import functools
import pathlib
import re

import harness
import pytest
from cases import counts

# The allocator is the process's by design. The dynamic linker's calls and two string functions find
# the rest, and a library's constructor runs before that: all names that C or POSIX reserves.
NOT_THE_PROGRAMS = re.compile(
    r"_.*|(m|c|re|v|aligned_)alloc.*|(posix_)?memalign|free|dl.*|strcmp|sigprocmask|tf_.*|"
    r"(?i:p?mpi_.*)")

MAIN = """
__attribute__((noinline)) void kept(void) { for (volatile long i = 0; i < 30000000; i++); }
__attribute__((noinline)) void filtered(void) { __asm__ volatile(""); }
int main(void) { kept(); filtered(); return 0; }
"""


def with_dependencies(library):
    listing = harness.run("ldd", library).stdout
    return [library] + [path for path in re.findall(r"=> (\S+)", listing) if "/libc.so" not in path]


@functools.cache
def names_that_are_called():
    ours = sorted((harness.BUILD / "lib").glob("libtracefit*.so.0"))
    hwloc = harness.run("gcc", "-print-file-name=libhwloc.so.15").stdout.strip()
    system = pathlib.Path(hwloc).parent
    assert len(ours) >= 4
    names = set()
    for root in ours + [system / "libhwloc.so.15", system / "libunwind-x86_64.so.8"]:
        for library in with_dependencies(root):
            listing = harness.run("readelf", "-rW", library).stdout
            names |= set(re.findall(r"R_X86_64_(?:JUMP_SLOT|GLOB_DAT|64) +\w+ (\w+)", listing))
            names -= {line.split()[7].split("@")[0] for line in
                      harness.run("readelf", "-W", "--dyn-syms", library).stdout.splitlines()
                      if " OBJECT " in line}
    return sorted(name for name in names if not NOT_THE_PROGRAMS.fullmatch(name))


def program(compiler):
    """Each name is a variable, so that a call of it faults."""
    names = names_that_are_called() + ["environ"]
    assert {"time", "clone", "read", "inflate", "OTF2_Archive_Open"} <= set(names)
    source = pathlib.Path("names.c").absolute()
    source.write_text("".join(f"char {name}[8];\n" for name in names) + MAIN)
    return harness.build(source, "-fno-builtin", "-w", "-rdynamic", compiler=compiler)


@pytest.mark.parametrize("compiler", ["gcc", harness.CLANG])
def test_a_program_that_has_taken_every_name(compiler):
    pathlib.Path("filter").write_text(
        "SCOREP_REGION_NAMES_BEGIN EXCLUDE filtered SCOREP_REGION_NAMES_END\n")
    trace = harness.record(program(compiler), filter="filter", sample_period="1ms", overhead="2%",
                           persist="kept")
    assert (counts(trace)["kept"], trace.functions["kept"]["line"] > 0) == (1, True)
    assert "filtered" not in counts(trace) and trace.functions["kept"]["samples"] > 0


def test_the_mpi_layer_too():
    """MPI itself calls most names, so these are only wrapped, and tell who called."""
    pathlib.Path("ranks.c").write_text("""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <mpi.h>
        #include <string.h>
        #include <pthread.h>
        static int ours;
        static void note(void *caller) {
            Dl_info info;
            ours += dladdr(caller, &info) && strstr(info.dli_fname, "libtracefit");
        }
        #define WRAP(type, name, parameters, ...) type name parameters { \\
            note(__builtin_return_address(0)); \\
            return ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(__VA_ARGS__); }
        WRAP(char *, getenv, (const char *name), name)
        WRAP(int, pthread_once, (pthread_once_t *once, void (*run)(void)), once, run)
        WRAP(int, nanosleep, (const struct timespec *a, struct timespec *b), a, b)
        int main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize(); return ours; }
        """)
    ranks = harness.build(pathlib.Path("ranks.c").absolute(), compiler="mpicc.openmpi",
                          traced=False)
    trace = harness.record(*harness.mpirun(2), harness.TRACEFIT, "run", "--", ranks)
    assert counts(trace)["MPI_Barrier"] == 2
