"""The overhead budget, the fixed rule and filters."""
import pathlib

import pytest
from harness import CLANG, SHARED, build, record, run

HERE = pathlib.Path(__file__).parent


def phases(mode, compiler=CLANG, overhead="2%", **settings):
    """The trace, and (rounds, calls of kernel) for each phase."""
    trace = record(build(HERE / "phases.c", compiler=compiler), mode, overhead=overhead,
                   **settings)
    return trace, [tuple(map(int, line.split())) for line in trace.result.stdout.splitlines()]


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_only_the_hot_short_function_is_throttled(compiler):
    trace, [(rounds, calls)] = phases("", compiler)
    [throttled] = trace.summary["throttled"]
    assert (throttled["name"], throttled["reason"]) == ("kernel", "budget")
    assert throttled["callers"] == ["long_call"]
    assert trace.functions["kernel"]["throttled"]
    assert trace.functions["kernel"]["kept"] < calls / 2
    assert calls / 4 < trace.functions["kernel"]["calls"] < calls * 4
    for name in "rare", "long_call":
        assert trace.functions[name]["kept"] == trace.functions[name]["calls"] == rounds
    assert "throttled 1 short function" in trace.result.stderr
    markers = run("otf2-marker", "trace/traces.otf2").stdout
    assert "throttled" in markers and "kernel" in markers


def test_a_function_that_turns_slow_comes_back():
    trace, [_, (rounds, _)] = phases("slow")
    [throttled] = trace.summary["throttled"]
    assert throttled["name"] == "kernel" and throttled["restored"]
    paths = [path for path, _, _ in trace.calls()]
    assert set(paths) == {("main",), ("main", "long_call"), ("main", "long_call", "kernel"),
                          ("main", "rare")}
    last = rounds // 10
    assert [path[-1] for path in paths[-4 * last:]] == [
        "long_call", "kernel", "kernel", "rare"] * last


def test_a_program_under_budget_is_never_throttled():
    trace, [(_, calls)] = phases("calm")
    assert trace.summary["throttled"] == []
    assert trace.functions["kernel"]["calls"] == calls
    assert trace.summary["overhead"]["budget"] == 0.02


def test_long_calls_are_long_inside_a_recursion_that_has_yet_to_return():
    trace = record(build(HERE / "descent.c"), throttle_calls=100, throttle_below="20us")
    assert trace.summary["throttled"] == []
    assert trace.functions["descend"]["kept"] == 2000


def test_the_fixed_rule_works_without_a_budget():
    trace, _ = phases("", overhead="off", throttle_calls=1000, throttle_below="20us")
    assert ("kernel", "rule") in [(f["name"], f["reason"]) for f in trace.summary["throttled"]]
    assert not trace.functions["long_call"]["throttled"]


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_a_function_stays_throttled_when_its_library_is_opened_again(compiler):
    plugin = build(SHARED / "plugin.c", "-shared", "-fPIC", compiler=compiler)
    trace = record(build(SHARED / "host.c", compiler=compiler), plugin, throttle_calls=1000,
                   throttle_below="20us")
    assert trace.functions["kernel"]["throttled"]
    assert trace.summary["resolution_ns"] == 0
    assert trace.functions["kernel"]["kept"] < int(trace.result.stdout) * 0.8


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_an_excluded_function_leaves_its_callees_to_its_caller(compiler):
    pathlib.Path("my.filter").write_text(
        "SCOREP_REGION_NAMES_BEGIN\n EXCLUDE *\n INCLUDE main ce*\nSCOREP_REGION_NAMES_END\n")
    trace = record(build(SHARED / "steps.c", compiler=compiler), filter="my.filter")
    assert trace.tree() == "main\n" + "  cell\n" * 4


def test_watching_the_program_takes_no_descriptor_from_it():
    assert record(build(HERE / "numbers.c"), overhead="2%").result.stdout == "0\n"


def test_a_filter_can_go_by_file():
    pathlib.Path("my.filter").write_text(
        "SCOREP_FILE_NAMES_BEGIN\n EXCLUDE */steps.c\nSCOREP_FILE_NAMES_END\n")
    assert "TRACEFIT_FILTER excludes" in run(build(SHARED / "steps.c"), filter="my.filter").stderr


def test_the_suggestions_work_in_the_next_run():
    source = HERE / "phases.c"
    record(build(source, "-finstrument-functions", compiler="gcc"), "", overhead="2%")
    filtered = record(build(source, compiler="gcc"), "calm", output="filtered",
                      filter="trace/suggested.filter")
    flags = pathlib.Path("trace/suggested-gcc.flags").resolve()
    rebuilt = record(build(source, f"@{flags}", compiler="gcc"), "calm", output="rebuilt")
    for trace in filtered, rebuilt:
        assert "long_call" in trace.functions and "kernel" not in trace.functions


def test_many_functions_that_are_each_a_trifle_are_throttled():
    count = 1000
    pathlib.Path("flat.c").write_text(
        "#include <time.h>\nvolatile int sum;\n"
        + "".join(f"__attribute__((noinline)) void f{i}(void) {{ sum += {i}; }}\n"
                  for i in range(count))
        + "int main(void) { while (clock() < CLOCKS_PER_SEC) {\n"
        + "".join(f"f{i}();\n" for i in range(count))
        + "for (int i = 0; i < 1000; i++) clock(); } }\n")
    trace = record(build(pathlib.Path("flat.c").resolve()), overhead="2%")
    assert len(trace.summary["throttled"]) > count / 2


def test_frequent_selected_invocations_do_not_stop_throttling():
    pathlib.Path("rules.ini").write_text("[region rare]\nevery = 20\n")
    trace, _ = phases("", config="rules.ini")
    assert [function["name"] for function in trace.summary["throttled"]] == ["kernel"]
