"""The call paths that keep memory or spend time in files, and the interposers that this takes."""
import json
import pathlib

import pytest
from harness import CLANGXX, TRACEFIT, build, run
from reports import json_report

FOLDER = pathlib.Path(__file__).parent
KEEPER, WRITER = FOLDER / "keeper.cpp", FOLDER / "writer.c"
UNDER_RUN = TRACEFIT, "run", "--"


def keeper(rebuilt):
    program = build(KEEPER, "-w", "-pthread", compiler=CLANGXX if rebuilt else "g++",
                    traced=rebuilt)
    return *(() if rebuilt else UNDER_RUN), program


def growth(*command, **settings):
    run(*command, output="trace", **settings)
    return [finding for finding in json_report()["findings"] if finding["kind"] == "memory"]


@pytest.mark.parametrize("way, rebuilt", [("by_new", True), ("by_new", False),
                                          ("by_realloc", False), ("by_thread", True)])
def test_the_function_that_keeps_is_named_beside_one_that_takes_more(way, rebuilt):
    found, = growth(*keeper(rebuilt), way)
    assert found["function"] == way


def test_under_a_seccomp_filter_malloc_takes_no_descriptor():
    found, = growth(*UNDER_RUN, build(FOLDER / "filtered.c", "-pthread", traced=False))
    assert found["function"] == "keep"


def test_fortran():
    found, = growth(*UNDER_RUN, build(FOLDER / "keeper.f90", "-fno-inline", compiler="gfortran",
                                      traced=False))
    assert "update_flux" in found["function"]


def test_touching_an_array_bit_by_bit_is_no_leak():
    assert not growth(*keeper(True), "touch_more")


@pytest.mark.parametrize("persist", [{}, {"persist": "kept"}], ids=["private", "shared"])
def test_results_and_errors_stay_the_same_and_so_in_a_child(persist):
    run(*keeper(True), "results", output="trace", **persist)


OWN_ALLOCATOR = """
#include <stdlib.h>
#include <string.h>
static char pool[1 << 28];
static size_t used;
void *aligned_alloc(size_t alignment, size_t size) {
    size_t at = (size_t)pool + __atomic_fetch_add(&used, size + alignment + 16, 0) + 16;
    size_t *block = (size_t *)((at + alignment - 1) & -alignment);
    block[-1] = size;
    return block;
}
void *malloc(size_t size) { return aligned_alloc(16, size); }
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void free(void *block) { if (block && (size_t)block - (size_t)pool >= sizeof pool) abort(); }
void *realloc(void *old, size_t size) {
    size_t had = old ? ((size_t *)old)[-1] : 0;
    free(old);
    return memcpy(malloc(size), old, had < size ? had : size);
}
"""


@pytest.mark.parametrize("place", ["program", "library"])
def test_another_allocator_gets_all_blocks(place):
    """It comes before the interposers, or after them. It aborts at a block that is not its own."""
    pathlib.Path("pool.c").write_text(OWN_ALLOCATOR)
    pathlib.Path("filter").write_text(
        "SCOREP_REGION_NAMES_BEGIN EXCLUDE none SCOREP_REGION_NAMES_END\n")
    pathlib.Path("main.c").write_text("""
        #include <stdlib.h>
        #include <string.h>
        int main(void) {
            char *one = malloc(1 << 20), *other = malloc(1 << 20);
            free(strdup("a"));
            for (volatile long i = 0; i < 30000000; i++);
            return other - one > 2 << 20 || other < one;
        }""")
    run("gcc", "-fno-builtin", "-shared", "-fPIC", "pool.c", "-o", "libpool.so")
    run("gcc", "-fno-builtin", "main.c", "pool.c" if place == "program" else "./libpool.so")
    run(*UNDER_RUN, "./a.out", output="trace", filter="filter", sample_period="1ms")
    assert "main" in [function["name"] for function in json_report()["functions"]]


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
@pytest.mark.parametrize("library", ["libpool.so", "libpool.a"])
def test_the_allocator_on_the_link_line_stays(library, linker):
    """libtracefit comes before it there, and must not make the linker drop it."""
    pathlib.Path("pool.c").write_text(OWN_ALLOCATOR)
    pathlib.Path("main.c").write_text("""
        #include <stdlib.h>
        int main(void) { return ((size_t *)malloc(1000))[-1] != 1000; }""")
    run("gcc", "-fno-builtin", "-c", "-fPIC", "pool.c")
    run("gcc", "-shared", "pool.o", "-o", "libpool.so")
    run("ar", "rcs", "libpool.a", "pool.o")
    run(TRACEFIT, "cc", "gcc", "-fno-builtin", f"-fuse-ld={linker}", "main.c", "-Wl,--as-needed",
        f"./{library}")
    run("./a.out", output="trace")


def times_in_files(way):
    """By the innermost function and the call."""
    run(build(WRITER, "-w"), way, output="trace")
    _, regions, rank = map(json.loads, pathlib.Path("trace/profile.jsonl").read_text().splitlines())
    return {(regions["regions"][site["stack"][0]]["name"], site["call"]): sum(site["slots"])
            for site in rank["machine"]["sites"] if site["stack"]}


@pytest.mark.parametrize("way, call", [("as_text", "fprintf"), ("in_pieces", "pwrite")])
def test_time_on_the_cpu_is_found_without_sampling(way, call):
    times = times_in_files(way)
    assert max(times, key=times.get) == (way, call)
    assert not any(function["estimated"] for function in json_report()["functions"])


def test_a_socket_is_no_file():
    assert not times_in_files("from_socket")
