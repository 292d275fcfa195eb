"""Children neither disturb their parent's trace nor leave litter."""
import os
import pathlib

import harness
import pytest
from cases import build, counts, limits, traced, tree

PERSISTING = [{}, {"persist": "kept"}]


def listing():
    return sorted(os.listdir())


@pytest.mark.parametrize("settings", PERSISTING, ids=["private", "persist"])
@pytest.mark.parametrize("hook,call", [("xray", "fork"), ("xray", "_Fork"), ("xray", "clone"),
                                       ("gcc", "fork"), ("gcc", "clone")])
def test_a_child_is_not_traced_and_the_summary_says_so(hook, call, settings):
    trace = traced("processes.c", hook, "fork", call, **settings)
    assert trace.tree() == tree("""
        case_fork
          work
          split
          split
          work
        """)
    assert limits(trace) == {"forks": 2}


@pytest.mark.parametrize("call", ["fork", "clone"])
def test_a_fork_inside_a_user_region(call):
    trace = harness.record(build("processes.c", "xray", "-DWITH_REGIONS"), "fork", call)
    assert trace.result.stdout == "child 768\nchild 15\n"
    assert counts(trace) == {"case_fork": 1, "work": 2, "region": 2, "split": 2}


@pytest.mark.parametrize("settings", PERSISTING, ids=["private", "persist"])
def test_a_fork_inside_a_hook(settings):
    trace = traced("processes.c", "xray", "fork_in_hook", buffer_size="256K", **settings)
    assert set(trace.functions) == {"case_fork_in_hook", "work"}


@pytest.mark.parametrize("hook", ["xray", "gcc", "instrument"])
def test_vfork_system_popen_and_spawn(hook):
    trace = traced("processes.c", hook, "helpers")
    assert trace.tree() == "case_helpers\n  handler\n  work\n"
    assert not limits(trace)


def test_threads_that_still_record_in_the_flush():
    trace = traced("processes.c", "xray", "threads_go_on", buffer_size="256K")
    assert trace.summary["per_rank"][0]["threads"] >= 4 and counts(trace)["work"] >= 3


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_helpers_of_a_preloaded_script_leave_no_litter(shell):
    helper = build("processes.c", "xray", traced=False)
    result = harness.tracefit("run", "--persist", "kept", "--", shell, "-c",
                              f"{helper} helpers; env true; exit 3", status=3)
    assert listing() == ["kept"] and not os.listdir("kept")
    (line,) = result.stderr.splitlines()
    assert f"nothing was recorded in {shell} itself" in line


@pytest.mark.parametrize("script", ["exec {} helpers", "{} helpers; true"])
def test_a_traced_program_in_a_preloaded_script(script):
    result = harness.tracefit("run", "-o", "trace", "--", "sh", "-c",
                              script.format(build("processes.c", "xray")))
    assert listing() == ["trace"] and "nothing was recorded" not in result.stderr
    assert counts(harness.Trace())["work"] == 1


def test_a_fork_inside_an_openmp_construct():
    trace = traced("teams.c", "xray", "fork", flags=("-fopenmp",))
    assert counts(trace)["work"] == 2 and limits(trace) == {"forks": 1}


@pytest.mark.parametrize("kind, regions", [("soft", 2), ("hard", 1)])
def test_an_openmp_runtime_that_is_paused(kind, regions):
    trace = traced("teams.c", "xray", "pauses", kind, flags=("-fopenmp",), OMP_NUM_THREADS=2)
    assert counts(trace)["work"] == 4
    assert sum(count for name, count in counts(trace).items() if "omp parallel" in name) == regions
    assert ["omp_pause_hard" in warning for warning in trace.summary["warnings"]] == (
        [True] if kind == "hard" else [])


def test_an_openmp_program_in_a_preloaded_script():
    program = build("teams.c", "xray", "-fopenmp", traced=False)
    harness.tracefit("run", "-o", "trace", "--", "sh", "-c", f"{program} team; true")
    assert listing() == ["trace"] and "openmp" in harness.Trace().summary["hooks"]


def test_a_child_that_is_not_sampled_is_not_missed_silently():
    program = build("processes.c", "xray", traced=False)
    result = harness.tracefit("run", "--sample-period", "1ms", "--", "bash", "-c",
                              f"{program} compute; true")
    assert "put 'tracefit run' directly before the program" in result.stderr


def test_a_traced_program_that_execs_another_keeps_both():
    first = build("deaths.c", "xray")
    harness.run(first, "becomes", build("processes.c", "xray"), "helpers", output="trace")
    harness.tracefit("recover", "trace")
    assert harness.Trace().tree() == "case_becomes\n"
    assert counts(harness.Trace("trace-2"))["case_helpers"] == 1
    assert not list(pathlib.Path("trace-2").glob("*.image"))
