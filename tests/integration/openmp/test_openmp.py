"""OpenMP through OMPT: constructs, teams and what is said when there is no OMPT. The tests that
take `compiler` hold for libgomp too."""
import pathlib
import signal

import otf2
import pytest
from harness import CLANG, TRACEFIT, Trace, build, record, run, tracefit
from openmp_traces import CONSTRUCTS, HERE, calls_by_kind, events_of, kind_of, line_of, team_sizes


@pytest.fixture(params=[CLANG, "gcc"])
def compiler(request, monkeypatch):
    if request.param == "gcc":
        monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    return request.param


def regions_program(compiler=CLANG):
    return build(HERE / "regions.c", "-fopenmp", compiler=compiler)


@pytest.mark.parametrize("traced", [True, False], ids=["cc", "run"])
def test_each_construct_is_counted_and_named_by_its_line(traced):
    program = build(CONSTRUCTS, "-fopenmp", traced=traced)
    trace = record(*([] if traced else [TRACEFIT, "run", "--"]), program)
    assert trace.result.stdout == "24\n"
    assert "openmp" in trace.summary["hooks"] and not trace.summary["warnings"]
    calls = calls_by_kind(trace)
    expected = {"parallel": 1, "implicit task": 2, "for": 4, "single": 1, "masked": 1,
                "barrier": 2, "critical wait": 2, "critical": 2, "lock wait": 6, "sections": 2,
                "ordered wait": 4, "ordered": 4, "task": 4, "taskwait": 2, "taskgroup wait": 2,
                "implicit barrier": 10}
    assert {kind: calls["omp " + kind] for kind in expected} == expected
    assert f"omp parallel @ main:{line_of('parallel')}" in trace.functions
    lines = {(kind_of(entry["name"]), entry["line"]) for entry in trace.summary["functions"]}
    for kind, mark in [("barrier",) * 2, ("critical wait", "critical"), ("lock wait", "lock"),
                       ("task",) * 2, ("taskwait",) * 2, ("single",) * 2]:
        assert ("omp " + kind, line_of(mark)) in lines
    assert team_sizes(trace) == {2: 1}


def test_waiting_holds_no_work_but_tasks(compiler):
    trace = record(build(CONSTRUCTS, "-fopenmp", compiler=compiler))
    paths = [[kind_of(name) for name in path] for location in (0, 1 << 32)
             for path, _, _ in trace.calls(location)]
    assert sum(path[-1] == "work" for path in paths) == 26
    for path in paths:
        for outer, inner in zip(path, path[1:]):
            assert inner == "omp task" or not outer.endswith(("wait", "barrier")), path
    assert sum(path[-2:] == ["omp critical", "work"] for path in paths) == 2


def test_gcc_on_libomp_ends_single_at_its_barrier():
    program = build(CONSTRUCTS, "-fopenmp", compiler="gcc")
    trace = record(TRACEFIT, "run", "--libomp", "--", program)
    assert trace.result.stdout == "24\n" and not trace.summary["warnings"]
    inside = [path[-1] for location in (0, 1 << 32) for path, _, _ in trace.calls(location)
              if "omp single" in map(kind_of, path[:-1])]
    assert inside == ["work"]
    assert team_sizes(trace) == {2: 1}


def assert_idle_time_is_in_no_region(trace):
    serial = [(start, end) for path, start, end in trace.calls() if path[-1] == "serial"]
    assert len(serial) == 4
    for worker in (1 << 32, 2 << 32):
        assert trace.calls(worker)
        for path, start, end in trace.calls(worker):
            assert all(end <= begin or start >= finish for begin, finish in serial), path
    in_regions = sum(entry["inclusive_ns"] for name, entry in trace.functions.items()
                     if kind_of(name) == "omp parallel")
    waiting = sum(entry["inclusive_ns"] for name, entry in trace.functions.items()
                  if kind_of(name) == "omp implicit barrier")
    assert waiting <= 3 * in_regions


@pytest.mark.parametrize("mode", ["idle", "exit"])
def test_time_between_regions_is_no_barrier_time(compiler, mode):
    trace = record(regions_program(compiler), mode, 4)
    assert_idle_time_is_in_no_region(trace)
    assert team_sizes(trace) == {3: 2, 2: 2}


def test_a_crash_leaves_whole_teams_and_idle_workers(compiler):
    run(regions_program(compiler), "crash", 4, output="trace", overhead="off",
        status=-signal.SIGSEGV)
    tracefit("recover", "trace")
    trace = Trace()
    assert_idle_time_is_in_no_region(trace)
    # A worker writes its part of a run when the next begins, or when it exits, as libgomp's do if
    # the next team is smaller.
    assert team_sizes(trace) in [{3: 1, 2: 1}, {3: 2, 2: 1}][:1 + (compiler == "gcc")]


@pytest.mark.parametrize("mode, sizes", [("nested", {2: 60}), ("sizes", {1: 7, 2: 7, 3: 6}),
                                         ("cancel", {3: 20})])
def test_every_team_is_there(compiler, mode, sizes):
    trace = record(regions_program(compiler), mode, 20, OMP_CANCELLATION="true")
    assert team_sizes(trace) == sizes
    assert len(events_of(trace, otf2.events.ThreadJoin)) == sum(sizes.values())
    for location in trace.events:
        for path, _, _ in trace.calls(location):
            kinds = [kind_of(name) for name in path]
            assert "omp for" not in kinds[:-1], path
            assert kinds.count("omp implicit task") <= 1 + (mode == "nested"), path


def test_a_league_of_teams(compiler):
    trace = record(regions_program(compiler), "league", 5)
    calls = calls_by_kind(trace)
    assert calls["omp teams"] == 5 and calls["work"] == 5 * (4 + 9)
    assert team_sizes(trace)[2] == 5


def test_workers_that_end_before_their_master_stay_in_their_team(compiler):
    trace = record(regions_program(compiler), "loose", 1000)
    assert team_sizes(trace) == {2: 1000}
    ends = [[end for path, _, end in trace.calls(location)
             if kind_of(path[-1]) == "omp implicit task"] for location in (0, 1 << 32)]
    assert ends[0] == ends[1]


def test_such_a_worker_leaves_its_team_before_it_joins_a_league():
    trace = record(regions_program(), "loose-league", 50)
    assert team_sizes(trace)[2] == 2 * 50
    for path, _, _ in trace.calls(1 << 32):
        kinds = [kind_of(name) for name in path]
        assert "omp implicit barrier" not in kinds[:-1] or "omp task" in kinds, path


def test_untied_and_yielding_tasks_nest_as_they_ran(compiler):
    trace = record(regions_program(compiler), "tasks", 10)
    calls = calls_by_kind(trace)
    assert calls["work"] == int(trace.result.stdout) == 10 * (63 + 62 + 8 + 1)
    assert calls["omp task"] >= 10 * (62 + 1 + 4) and calls["omp taskloop"] == 10
    assert calls["omp taskwait"] == 10 * (63 + 1)
    assert team_sizes(trace) == {3: 10}
    for location in trace.events:
        for path, _, _ in trace.calls(location):
            kinds = [kind_of(name) for name in path]
            for outer, inner in zip(kinds, kinds[1:]):
                assert inner == "omp task" or not outer.endswith(("wait", "barrier")), path


@pytest.mark.parametrize("mode", ["steps", "nested"])
@pytest.mark.parametrize("policy, compiler", [
    ("duration", CLANG), ("depth", CLANG), ("class", CLANG), ("occurrence", CLANG),
    ("duration", "gcc")], indirect=["compiler"])
def test_teams_stay_whole_under_reduction(compiler, policy, mode):
    trace = record(regions_program(compiler), mode, 3000, buffer_size="256K", reduce=policy)
    assert trace.summary["reductions"]
    regions = 3000 * (3 if mode == "nested" else 1)
    assert calls_by_kind(trace)["omp parallel"] == regions
    forks = events_of(trace, otf2.events.ThreadFork)
    assert sum(team_sizes(trace).values()) == len(forks) < regions
    assert forks or policy == "class"


def test_thinned_teams_are_spread_over_the_run(compiler):
    trace = record(regions_program(compiler), "steps", 4096, buffer_size="256K", windows="off")
    one_in = max(step["one_in"] for step in trace.summary["reductions"]
                 if step.get("stream") == "team")
    mean = 4096 / one_in
    assert team_sizes(trace) == {3: pytest.approx(mean, abs=4 * mean ** 0.5)}


def test_a_selected_invocation_is_complete_on_all_threads(compiler):
    pathlib.Path("rules.ini").write_text("[settings]\nlevel = count\n[region step]\nfull = 3\n")
    trace = record(regions_program(compiler), "steps", 6, config="rules.ini")
    assert trace.functions["work"]["calls"] == 6 * 13
    assert trace.functions["work"]["kept"] == 13
    assert team_sizes(trace) == {3: 1}


def test_a_team_in_a_child_of_fork_is_warned_of(compiler):
    pathlib.Path("forks.c").write_text("""#include <sys/wait.h>
        #include <unistd.h>
        static void team(void) {
            #pragma omp parallel num_threads(1)
            __asm__ volatile("");
        }
        int main(void) {
            team();
            if (fork())
                return wait(0) < 0;
            team();
        }""")
    run(compiler, "-fopenmp", "forks.c")
    [warning] = record(TRACEFIT, "run", "--", "./a.out").summary["warnings"]
    assert "fork" in warning and "not traced" in warning


def test_a_disabled_tool_interface_is_warned_of():
    trace = record(build(CONSTRUCTS, "-fopenmp"), OMP_TOOL="disabled")
    assert "openmp" not in trace.summary["hooks"]
    [warning] = trace.summary["warnings"]
    assert "OMP_TOOL" in warning
