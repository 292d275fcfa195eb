"""How calls of libgomp reach tracefit, in each way of linking and loading it, and what is said when
they do not."""
import functools
import pathlib

import pytest
from harness import PROGRAMS, TRACEFIT, build, record, run, tracefit
from openmp_traces import CONSTRUCTS, HERE, calls_by_kind, team_sizes

RUN = TRACEFIT, "run", "--"


def library(*flags, traced=False):
    return build(HERE / "library.c", "-shared", "-fPIC", "-fopenmp", *flags, compiler="gcc",
                 traced=traced)


def opener(*flags, traced=False):
    return build(HERE / "opener.c", *flags, compiler="gcc", traced=traced)


@functools.cache
def on_a_second_libgomp():
    """The library, with a renamed copy of libgomp, as in a Python wheel."""
    path = pathlib.Path(run("gcc", "-print-file-name=libgomp.so").stdout.strip())
    copy = PROGRAMS / "libgomq.so.1"
    copy.write_bytes(path.read_bytes().replace(b"libgomp.so.1\0", b"libgomq.so.1\0"))
    return library("-Wl,--as-needed", copy, f"-Wl,-rpath,{PROGRAMS}")


def compiled(text, *flags):
    pathlib.Path("program.c").write_text(text)
    tracefit("cc", "gcc", "-O2", "program.c", "-o", "program", *flags)
    return "./program"


def assert_whole(trace, teams):
    calls = calls_by_kind(trace)
    assert team_sizes(trace) == {3: teams}
    assert calls["omp critical"] == calls["omp barrier"] == 3 * teams


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_as_needed_breaks_no_program(linker):
    program = compiled("""int count;
        int main(void) {
        #pragma omp parallel num_threads(3)
        #pragma omp critical
            count++;
            return count != 3;
        }""", "-fopenmp", f"-fuse-ld={linker}", "-Wl,--as-needed")
    assert linker == "gold" or "libgomp.so.1" in run("readelf", "-d", program).stdout
    assert team_sizes(record(program)) == {3: 1}


def test_a_program_without_libgomp_finds_no_openmp():
    program = compiled("""#include <dlfcn.h>
        void GOMP_parallel(void) __attribute__((weak)), omp_set_lock(void) __attribute__((weak));
        int main(void) { return GOMP_parallel || omp_set_lock || dlsym(0, "GOMP_barrier"); }""")
    assert "openmp" not in record(program).summary["hooks"]
    pathlib.Path("check.c").write_text("void GOMP_barrier(); int main() { GOMP_barrier(); }")
    assert "GOMP_barrier" in tracefit("cc", "gcc", "check.c", status=1).stderr


@pytest.mark.parametrize("how", ["now", "lazy"])
def test_libgomp_in_a_local_scope_and_a_team_in_a_constructor(how):
    trace = record(*RUN, opener(), how, library("-DEARLY"))
    assert trace.result.stdout == "33" and not trace.summary["warnings"]
    assert_whole(trace, 3)
    assert "omp parallel @ start_team:17" in trace.functions


@pytest.mark.parametrize("flags", [(), ("-Wl,--no-as-needed", "-lgomp")], ids=["local", "global"])
def test_a_traced_library_in_a_plain_program(flags):
    trace = record(opener(*flags), "now", library(traced=True))
    assert trace.result.stdout == "33" and not trace.summary["warnings"]
    assert_whole(trace, 2)


def test_libgomp_before_tracefit_in_the_search_order():
    program = build(CONSTRUCTS, "-fopenmp", "-Wl,--no-as-needed", library(traced=True),
                    compiler="gcc", traced=False)
    trace = record(program)
    assert trace.result.stdout == "24\n" and not trace.summary["warnings"]
    assert calls_by_kind(trace)["omp lock wait"] == 6 and team_sizes(trace) == {2: 1}


@pytest.mark.parametrize("how", ["now", "lazy"])
def test_each_library_keeps_its_own_copy_of_libgomp(how):
    trace = record(*RUN, opener(), how, library(), on_a_second_libgomp())
    assert trace.result.stdout == "3333"
    assert_whole(trace, 2)
    [warning] = trace.summary["warnings"]
    assert "uses libgomq.so.1" in warning and "LD_PRELOAD" in warning


def test_a_library_keeps_its_libgomp_when_another_becomes_global():
    """None of its imports shows which one that is."""
    pathlib.Path("first.c").write_text("""int count_after(void (*event)(void)) {
            int count = 0;
            #pragma omp parallel num_threads(3)
            {
                #pragma omp single
                event();
                #pragma omp critical
                count++;
            }
            return count;
        }""")
    run("gcc", "-fopenmp", "-shared", "-fPIC", "first.c", "-o", "first.so")
    program = compiled(f"""#include <dlfcn.h>
        void load(void) {{ dlopen("{on_a_second_libgomp()}", RTLD_NOW | RTLD_GLOBAL); }}
        int main(void) {{
            int (*count_after)(void *) = dlsym(dlopen("./first.so", RTLD_NOW), "count_after");
            return count_after(load) != 3;
        }}""")
    assert_whole(record(program), 1)


@pytest.mark.parametrize("how", ["now", "lazy"])
@pytest.mark.parametrize("is_first", [True, False], ids=["traced", "untraced"])
def test_the_workers_of_a_constructor_call_another_library(how, is_first):
    """Their master holds the lock of dlopen, and no import shows which libgomp that library has."""
    pathlib.Path("helper.c").write_text("""int sum;
        void add(int number) {
            #pragma omp critical
            sum += number;
        }""")
    pathlib.Path("early.c").write_text("""#include <omp.h>
        extern int sum;
        void add(int);
        int sum_of_thread_numbers(void) { return sum; }
        __attribute__((constructor)) static void early(void) {
            #pragma omp parallel num_threads(3)
            if (omp_get_thread_num())
                add(omp_get_thread_num());
        }""")
    run("gcc", "-fopenmp", "-shared", "-fPIC", "helper.c", "-o", "helper.so")
    run("gcc", "-fopenmp", "-shared", "-fPIC", "early.c", "./helper.so", "-o", "early.so")
    pathlib.Path("host.c").write_text(f"""#include <dlfcn.h>
        int sum_in(void *library) {{
            return ((int (*)(void))dlsym(library, "sum_of_thread_numbers"))();
        }}
        int main(void) {{
            void *other = dlopen("{on_a_second_libgomp()}", RTLD_NOW);
            return {int(not is_first)} && sum_in(other) != 3 ||
                   sum_in(dlopen("./early.so", RTLD_{how.upper()})) != 3;
        }}""")
    run("gcc", "host.c", "-o", "host")
    assert calls_by_kind(record(*RUN, "./host"))["omp critical"] == (2 if is_first else 3)


def test_the_remedy_for_two_copies():
    trace = record(*RUN, opener(), "now", library(), on_a_second_libgomp(),
                   LD_PRELOAD="libgomp.so.1")
    assert trace.result.stdout == "3333" and not trace.summary["warnings"]
    assert_whole(trace, 4)


def test_a_library_of_gcc_in_a_program_on_libomp():
    trace = record(TRACEFIT, "run", "--libomp", "--", opener(), "lazy", library())
    assert trace.result.stdout == "33" and not trace.summary["warnings"]
    assert team_sizes(trace) == {3: 2} and calls_by_kind(trace)["omp critical"] == 6


def test_libomp_and_libgomp_side_by_side():
    of_clang = build(HERE / "library.c", "-shared", "-fPIC", "-fopenmp", traced=False)
    trace = record(*RUN, opener(), "now", of_clang, library())
    assert trace.result.stdout == "3333" and not trace.summary["warnings"]
    assert team_sizes(trace) == {3: 4} and calls_by_kind(trace)["omp critical"] == 12


def test_the_child_of_a_script_is_traced():
    trace = record(*RUN, "sh", "-c", f"{opener()} now {library()}; true")
    assert_whole(trace, 2)


def test_calls_that_bypass_tracefit_are_warned_of():
    trace = record(opener(traced=True), "deep", library())
    assert trace.result.stdout == "33"
    assert "of library are not traced: its calls go straight" in trace.summary["warnings"][0]
    assert_whole(record(opener(traced=True), "deep", library(traced=True), output="remedied"), 2)


def test_another_tool_keeps_its_calls():
    pathlib.Path("tool.c").write_text("""#include <dlfcn.h>
        #include <stdio.h>
        void GOMP_parallel(void *body, void *data, unsigned threads, unsigned flags) {
            puts("tool");
            ((__typeof__(GOMP_parallel) *)dlsym(RTLD_NEXT, __func__))(body, data, threads, flags);
        }""")
    run("gcc", "-shared", "-fPIC", "tool.c", "-o", "tool.so")
    trace = record(build(CONSTRUCTS, "-fopenmp", compiler="gcc"), LD_PRELOAD="./tool.so")
    assert trace.result.stdout == "tool\n24\n"
    assert "tool.so takes its calls" in trace.summary["warnings"][0]


@pytest.mark.parametrize("traced", [True, False], ids=["cc", "run"])
def test_a_static_libgomp_is_warned_of(traced):
    archive = run("gcc", "-print-file-name=libgomp.a").stdout.strip()
    program = build(CONSTRUCTS, "-fopenmp", archive, "-Wl,--as-needed", "-s", compiler="gcc",
                    traced=traced)
    result = run(*([] if traced else RUN), program, output="trace")
    assert result.stdout == "24\n" and "libgomp is linked statically" in result.stderr
