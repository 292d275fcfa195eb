"""Hooks keep the program's registers, and bear being interrupted."""
import pathlib

import pytest
from cases import counts, limits, traced

each_hook = pytest.mark.parametrize("hook", ["xray", "gcc", "instrument"])
each_stack = pytest.mark.parametrize("stack", ["none", "above", "below"])

NATIVE = ("-march=native", "-frounding-math", "-lm")


def reported():
    return map(int, pathlib.Path("counts").read_text().split())


@each_hook
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_registers_and_errno(hook, clock):
    trace = traced("registers.c", hook, "registers", buffer_size="256K", clock=clock,
                   flags=NATIVE)
    assert trace.summary["reductions"]
    assert counts(trace) == {"case_registers": 1, "mix": 60000, "third": 60000, "pair": 60000,
                             "wide": 60000}


def test_floating_point_traps_do_not_reach_the_flush():
    trace = traced("registers.c", "xray", "traps", flags=NATIVE)
    assert trace.tree() == "case_traps\n"


@each_hook
@each_stack
def test_an_instrumented_handler_at_10_khz(hook, stack):
    trace = traced("reentry.c", hook, "storm", stack, buffer_size="256K")
    signals, steps = reported()
    assert counts(trace) == {"case_storm": 1, "storm": 1, "step": steps, "work": 2 * steps,
                             "handler": signals, "handlers_work": signals}
    assert list(limits(trace)) == ["nested"]
    callers = {"storm": {"case_storm"}, "step": {"storm"}, "work": {"step"},
               "handlers_work": {"handler"}, "handler": {"storm", "step", "work"}}
    for path, _, _ in trace.calls()[1:]:
        assert path[-2] in callers[path[-1]]


@each_hook
@each_stack
def test_a_handler_that_jumps_out_of_hooks(hook, stack):
    trace = traced("reentry.c", hook, "jumps_out", stack, buffer_size="256K")
    signals, steps = reported()
    seen = counts(trace)
    assert (seen["jumping_handler"], seen["afterwards"]) == (signals, 1000)
    assert steps <= seen["step"] <= steps + signals
    assert limits(trace)["split"] > 0
    assert all(path[:2] == ("case_jumps_out", "jump_about") for path, _, _ in trace.calls()[1:])


@each_hook
def test_fibers_that_a_timer_switches_inside_hooks(hook):
    seen = counts(traced("reentry.c", hook, "preempted_fibers", buffer_size="256K"))
    assert seen["other_fiber"] == 1 and abs(2 * seen["step"] - seen["work"]) <= 4


@each_hook
def test_an_instrumented_malloc(hook):
    trace = traced("reentry.c", hook, "malloc", flags=("-DOWN_MALLOC", "-fno-builtin"),
                   buffer_size="256K")
    assert 50000 < counts(trace)["malloc"] < 50010, "libc makes a few calls, and we none"
    assert not limits(trace)
