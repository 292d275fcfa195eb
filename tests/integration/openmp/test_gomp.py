"""OpenMP on libgomp: what is recorded, and that the program computes the same. test_openmp.py has
the tests that hold for both runtimes."""
import collections
import pathlib
import re

import otf2
import pytest
from harness import BUILD, TRACEFIT, build, record, run
from openmp_traces import CONSTRUCTS, HERE, calls_by_kind, events_of, kind_of, line_of, team_sizes


def on_libgomp(source, *flags, compiler="gcc", traced=True, **settings):
    program = build(source, "-fopenmp", *flags, compiler=compiler, traced=traced)
    trace = record(*([] if traced else [TRACEFIT, "run", "--"]), program,
                   OMP_WAIT_POLICY="passive", **settings)
    assert "openmp" in trace.summary["hooks"] and not trace.summary["warnings"]
    return trace


@pytest.mark.parametrize("traced", [True, False], ids=["cc", "run"])
def test_each_construct_is_counted_and_named(traced):
    trace = on_libgomp(CONSTRUCTS, traced=traced)
    assert trace.result.stdout == "24\n"
    calls = calls_by_kind(trace)
    assert {kind[4:]: count for kind, count in calls.items() if kind.startswith("omp ")} == {
        "parallel": 1, "implicit task": 2, "for": 4, "single": 1, "barrier": 4, "critical wait": 2,
        "critical": 2, "lock wait": 6, "sections": 2, "ordered wait": 4, "ordered": 4, "task": 4,
        "taskwait": 2, "taskgroup wait": 2, "implicit barrier": 8}
    for kind, mark in [("parallel",) * 2, ("barrier",) * 2, ("critical wait", "critical"),
                       ("lock wait", "lock"), ("task",) * 2, ("taskwait",) * 2]:
        assert trace.functions[f"omp {kind} @ main:{line_of(mark)}"]["file"] == str(CONSTRUCTS)
    assert team_sizes(trace) == {2: 1}


def test_libomp_is_not_recorded_twice():
    """It has libgomp's functions too."""
    program = build(CONSTRUCTS, "-fopenmp", compiler="gcc")
    calls = calls_by_kind(record(TRACEFIT, "run", "--libomp", "--", program))
    assert [calls["omp " + kind] for kind in ("parallel", "task", "critical", "lock wait")] == [
        1, 4, 2, 6]


def symbols(path, *options):
    lines = run("nm", "-D", *options, path).stdout.splitlines()
    return {line.split()[-1].replace("@@", "@") for line in lines
            if re.search(r" (GOMP|omp)_\w+@", line)}


def test_all_that_starts_a_team_or_a_loop_is_taken_in_its_own_version():
    theirs = symbols(run("gcc", "-print-file-name=libgomp.so").stdout.strip(), "--defined-only")
    ours = symbols(BUILD / "lib" / "libtracefit.so", "--defined-only")
    needed = {name for name in theirs if re.match(r"GOMP_(parallel|loop_\w*(start|end))", name)}
    assert needed <= ours <= theirs


def test_every_form_computes_its_sum_in_its_constructs():
    trace = on_libgomp(HERE / "forms.c")
    forms = trace.result.stdout.split()
    assert len(forms) > 60 and team_sizes(trace) == {2: len(forms)}
    calls = collections.defaultdict(collections.Counter)
    for name, entry in trace.functions.items():
        if match := re.fullmatch(r"omp (.*) @ (\w+):\d+", name):
            calls[match[2].replace("old_", "start_")][match[1]] += entry["calls"]
    for form in forms:
        expected = {"parallel": 1, "implicit task": 2}
        if "taskloop" in form:
            expected |= {"task": 4, "taskloop": int("reducing" not in form),
                         "taskgroup wait": int("nogroup" not in form)}
        elif "sections" in form:
            expected["sections"] = 2
        elif re.match("combined_|loop_|start_loop_", form):
            expected |= {"for": 2, "ordered": 8 * ("ordered" in form)}
        elif form.startswith("task_"):
            expected["task"] = 1
        assert {kind: calls[form][kind] for kind in expected} == expected, form
    assert calls["wide_atomic"]["atomic wait"] == calls["reducing_team"]["task"] == 2
    assert calls["copied_single"]["single"] == calls["undeferred_after_another"]["taskwait"] == 1
    for location in trace.events:
        for path, _, _ in trace.calls(location):
            kinds = [kind_of(name) for name in path]
            if kinds[-1].endswith("barrier"):
                assert "omp for" not in kinds and "omp single" not in kinds, path


def test_objects_exceptions_cancellation_and_fork():
    program = build(HERE / "objects.cpp", "-fopenmp", compiler="g++", traced=False)
    trace = record(TRACEFIT, "run", "--", program, OMP_WAIT_POLICY="passive",
                   OMP_CANCELLATION="true")
    [warning] = trace.summary["warnings"]
    assert "children of fork" in warning
    assert trace.result.stdout == (
        "8 copies, 0 alive, 0 misplaced, 10 caught, 1 uncancelled, child 7\n")
    assert team_sizes(trace) == {2: 2, 1: 2}
    assert calls_by_kind(trace)["omp task"] == 8 + 1
    assert any(re.fullmatch(r"omp task @ use_tasks\(\):\d+", name) for name in trace.functions)


def test_fortran_and_its_names_for_locks():
    trace = on_libgomp(HERE / "locks.f90", compiler="gfortran")
    assert trace.result.stdout == "4\n"
    assert trace.functions["omp parallel @ shared_sum::add_up:11"]["calls"] == 1
    assert calls_by_kind(trace)["omp lock wait"] == 4


@pytest.mark.parametrize("arguments, sizes", [([], {2: 15, 4: 15}), (["nested"], {2: 90})])
def test_new_workers_do_not_count_as_more_cpus(arguments, sizes):
    """libgomp starts over 30 threads. Four locations do, unless one takes 0.2 s to exit."""
    program = build(HERE / "lingering.c", "-fopenmp", compiler="gcc")
    trace = record(program, *arguments, OMP_WAIT_POLICY="passive")
    assert team_sizes(trace) == sizes and len(trace.events) <= 6


@pytest.mark.parametrize("teams, sizes", [
    ("team(4), team(2), team(4);", {4: 2, 2: 1}),
    ('_Pragma("omp parallel num_threads(2)") team(2);', {2: 3})], ids=["shrinking", "nested"])
def test_a_workers_destructors_come_after_its_last_barrier(teams, sizes):
    pathlib.Path("locals.cpp").write_text("""#include <omp.h>
        #include <unistd.h>
        static int gone;
        struct local {
            int uses;
            __attribute__((noinline)) ~local() { __atomic_fetch_add(&gone, 1, __ATOMIC_RELAXED); }
        };
        thread_local local own;
        static void team(int size) {
            #pragma omp parallel num_threads(size)
            own.uses++;
        }
        int main() {
            omp_set_max_active_levels(2);
            %s
            while (__atomic_load_n(&gone, __ATOMIC_RELAXED) < 2)
                usleep(1000);
        }""" % teams)
    run(TRACEFIT, "cc", "g++", "-O2", "-fopenmp", "locals.cpp")
    trace = record("./a.out", OMP_WAIT_POLICY="passive")
    paths = [path for location in trace.events for path, _, _ in trace.calls(location)
             if path[-1] == "local::~local()"]
    assert len(paths) >= 2 and set(paths) == {("local::~local()",)}
    assert team_sizes(trace) == sizes


def test_a_construct_lies_in_the_function_that_jumps_to_libgomp():
    library = build(HERE / "library.c", "-shared", "-fPIC", "-fopenmp", compiler="gcc")
    code = run("objdump", "-d", library).stdout
    assert all(re.search(rf"jmp .*<GOMP_{name}@", code)
               for name in ("parallel", "barrier", "critical_end"))
    trace = record(build(HERE / "opener.c", compiler="gcc", traced=False), "now", library)
    assert re.sub(" @ .*", "", trace.tree()) == 2 * """\
sum_of_thread_numbers
  start_team
    omp parallel
      omp implicit task
        start_team._omp_fn.0
          add_number
            omp critical wait
            omp critical
          omp barrier
        omp implicit barrier
"""


def test_locations_are_in_the_order_of_the_thread_numbers():
    pathlib.Path("team.c").write_text("""int main(void) {
        #pragma omp parallel
            __asm__ volatile("");
        }""")
    run("gcc", "-fopenmp", "team.c")
    trace = record(TRACEFIT, "run", "--", "./a.out", OMP_NUM_THREADS=6, OMP_WAIT_POLICY="passive")
    [team] = {tuple(member._ref >> 32 for member in event.thread_team.group.members)
              for event in events_of(trace, otf2.events.ThreadTeamBegin)}
    assert team == (0, 1, 2, 3, 4, 5)
