"""From hook to OTF2, for one process."""
import os
import pathlib

import otf2
import pytest
from harness import CLANG, CLANGXX, SHARED, Trace, build, record, run

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("compiler", [CLANGXX, "g++"])
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_calls_have_names_files_and_true_callers(compiler, clock):
    source = HERE / "nested.cpp"
    trace = record(build(source, compiler=compiler), status=7, clock=clock)
    assert trace.result.stdout == run(build(source, compiler=compiler, traced=False),
                                      status=7).stdout
    assert trace.tree() == """\
main
  mesh::last_step(int)
    mesh::refine(int)
      mesh::refine(int)
        int mesh::visit<int>(int)
        double mesh::visit<double>(double)
"""
    refine = trace.functions["mesh::refine(int)"]
    assert (refine["calls"], refine["file"], refine["line"] in (17, 18)) == (2, str(source), True)
    assert trace.summary["resolution_ns"] == 0 and trace.summary["complete"]


def test_tail_calls_into_libc_make_no_callers():
    trace = record(build(HERE / "tails.c", "-Wl,-z,lazy"))
    assert trace.tree() == "main\n  first\n  second\n  first\n  second\n"


def test_a_library_may_be_closed_after_its_tail_call_into_libc():
    plugins = [build(SHARED / "plugin.c", "-shared", "-fPIC", "-Wl,-z,lazy", f"-DCOPY={copy}")
               for copy in range(2)]
    trace = record(build(SHARED / "host.c"), *plugins)
    assert trace.tree() == "main\n  farewell\n  farewell\n"


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_user_regions_markers_and_counters(compiler):
    trace = record(build(HERE / "api.c", compiler=compiler), metric_period="off")
    assert trace.tree() == """\
main
  step
  step
  start_timer
  timer
    solve
      inside
    stop_timer
"""
    assert [trace.functions["step"][field] for field in ("class", "file", "line")] == [
        "user", "model.c", 12]
    assert trace.functions["timer"]["calls"] == 1
    events = trace.events[0]
    assert [e.string for e in events if isinstance(e, otf2.events.ParameterString)] == [
        "halfway"] * 2
    assert [e.value for e in events if isinstance(e, otf2.events.Metric)] == [0.5, 0.25]
    assert [(limit["name"], limit["count"]) for limit in trace.summary["limits"]] == [
        ("unbalanced", 1)]


@pytest.mark.parametrize("policy", ["duration", "depth", "occurrence", "depth=2,duration"])
def test_the_profile_is_exact_whatever_was_dropped(policy):
    trace = record(build(SHARED / "steps.c"), 300000, buffer_size="256K", reduce=policy)
    assert [trace.functions[name]["calls"] for name in ("main", "step", "cell")] == [
        1, 300000, 1200000]
    assert 0 < trace.summary["calls_kept"] < 60000
    assert trace.summary["reductions"][0]["strategy"] == policy.split("=")[0]
    assert trace.functions["main"]["kept"] == 1
    exclusive = sum(function["exclusive_ns"] for function in trace.functions.values())
    assert exclusive == pytest.approx(trace.functions["main"]["inclusive_ns"], abs=10)


def test_a_second_run_leaves_the_first_alone():
    program = build(SHARED / "steps.c")
    run(program, 1, output="deep/trace")
    assert "deep/trace-2/traces.otf2" in run(program, 2, output="deep/trace/").stderr
    assert Trace("deep/trace").functions["step"]["calls"] == 1
    assert Trace("deep/trace-2").functions["step"]["calls"] == 2


def test_the_default_directory_is_named_after_the_program_and_quiet_is_quiet():
    assert run(build(SHARED / "steps.c"), quiet="yes").stderr == ""
    assert [name[:15] for name in os.listdir()] == ["tracefit-steps-"]


@pytest.mark.parametrize("setting, value", [
    ("output", "file/trace"), ("output", "/proc/trace"), ("buffer_size", "lots"),
    ("filter", "missing.filter")])
def test_a_bad_setting_stops_the_program_before_main(setting, value):
    pathlib.Path("file").touch()
    result = run(build(SHARED / "steps.c"), status=2, **{setting: value})
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1
    assert setting.upper() in result.stderr or value in result.stderr
    assert os.listdir() == ["file"]


def test_a_run_that_recorded_nothing_says_why():
    result = run(build(SHARED / "steps.c"), level="off")
    assert "nothing was recorded" in result.stderr and "TRACEFIT_LEVEL" in result.stderr
    assert os.listdir() == []


def test_the_program_loads_neither_mpi_nor_otf2():
    libraries = run("ldd", build(SHARED / "steps.c")).stdout
    assert "libtracefit.so" in libraries
    assert not any(name in libraries for name in ("mpi", "trace-format", "libdw", "stdc++"))
