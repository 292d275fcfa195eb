"""TRACEFIT_TRACE_SIZE, under each strategy."""
import pathlib
import re

import pytest
from controlled import CONTROLLED
from harness import build, record, run

STEPS, LEAVES = 2000, 200


def steps(**settings):
    return record(build(CONTROLLED / "steps.c"), STEPS, LEAVES, **settings)


def for_disk(trace):
    return [step["strategy"] for step in trace.summary["reductions"] if step["for"] == "disk"]


@pytest.mark.parametrize("buffer_size", ["512K", "32M"])
@pytest.mark.parametrize("size", [100 << 10, 1 << 20])
def test_duration_fills_it_and_keeps_to_it(size, buffer_size):
    trace = steps(trace_size=size, buffer_size=buffer_size)
    assert size * 0.6 < trace.archive_size() <= size == trace.summary["trace_size_bytes"]
    assert trace.functions["leaf"]["calls"] == STEPS * LEAVES
    assert trace.summary["windows"] and not trace.summary["warnings"]
    assert "to fit in a TRACEFIT_TRACE_SIZE of" in trace.result.stderr
    assert {path for path, _, _ in trace.calls() if path[-1] == "leaf"} == {
        ("main", "step", "solve", "leaf")}


@pytest.mark.parametrize("policy", ["depth", "occurrence", "duration"])
def test_each_strategy_goes_on_as_in_the_buffer(policy):
    trace = steps(trace_size="200K", reduce=policy, windows="off")
    assert trace.archive_size() <= 200 << 10 and set(for_disk(trace)) == {policy}
    rank = trace.summary["per_rank"][0]
    assert (rank["levels"] == 3, rank["full_ns"] is not None, rank["resolution_ns"] > 0) == (
        policy == "depth", policy == "occurrence", policy == "duration")
    assert policy != "depth" or trace.functions["step"]["kept"] == STEPS


def test_what_a_rule_selects_is_cut_last():
    pathlib.Path("rules.ini").write_text("[region step]\n")
    trace = steps(trace_size="1M", config="rules.ini")
    assert trace.archive_size() <= 1 << 20 and "occurrence" in for_disk(trace)
    assert trace.functions["leaf"]["kept"] > 20000


def test_a_size_that_is_too_small_gets_the_least_and_a_warning():
    trace = steps(trace_size="1K")
    [warning] = trace.summary["warnings"]
    assert int(re.search(r"too small.* (\d+) bytes", warning)[1]) == trace.archive_size()
    assert warning in trace.result.stderr
    assert trace.summary["calls_kept"] == 0 and trace.functions["step"]["calls"] == STEPS


@pytest.mark.parametrize("size", ["auto", "off", "1G"])
def test_what_fits_is_left_alone(size):
    trace = steps(trace_size=size)
    assert trace.summary["calls_kept"] == trace.summary["calls_seen"] and not for_disk(trace)


def test_recovery_keeps_to_it_too(puppet):
    program = puppet(trace_size="100K", buffer_size="8M")
    program.do(*["step 1000"] * 100)
    assert program.snapshot().archive_size() <= 100 << 10


@pytest.mark.parametrize("name, value", [("trace_size", "10"), ("windows", "some")])
def test_a_bad_value_is_refused(name, value):
    assert name.upper() in run(build(CONTROLLED / "steps.c"), status=None, **{name: value}).stderr
