"""That each kind of cost reaches the summary. bench/cost.py tells how true the figures are."""
import pathlib

import pytest
from harness import CLANG, TRACEFIT, build, record, run

HERE = pathlib.Path(__file__).parent
SOURCE = HERE / "costly.c"


def without_perf():
    return build(HERE.parent / "sampling" / "no_perf.c", traced=False)


def unremovable_ns(trace):
    """A time, which unlike a share does not depend on how long the run took."""
    cost = trace.summary["overhead"]
    return cost["unremovable"] * cost["fixed_ns"] / (cost["estimated"] - cost["running"])


def may_watch():
    status = pathlib.Path("/proc/self/status").read_text()
    sampled = record(TRACEFIT, "run", "--", build(SOURCE, traced=False), "calls",
                     sample_period="100us", output="sampled")
    assert unremovable_ns(sampled) > 100 * sum(f["samples"] for f in sampled.functions.values())
    return "Seccomp:\t0" in status and "perf events" not in sampled.result.stderr


@pytest.mark.parametrize("what", ["jumps", "fibers"])
def test_calls_that_are_cut_short_are_counted(what):
    trace = record(without_perf(), build(SOURCE), what, level="count")
    cost = trace.summary["overhead"]
    assert not cost["measured"] and not cost["lower_bound"]
    assert unremovable_ns(trace) / cost["call_ns"] == pytest.approx(500_000, rel=0.1)


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
@pytest.mark.parametrize("compiler, hook", [("gcc", "fentry"), (CLANG, "xray")])
def test_timing_the_hooks_at_start_up_makes_none_active(compiler, hook, clock):
    summary = record(build(SOURCE, compiler=compiler), "jumps", clock=clock).summary
    assert set(summary["hooks"]) - {"metric"} == {hook}
    assert not summary["overhead"]["lower_bound"]


def test_threads_that_record_next_to_nothing_still_cost():
    assert unremovable_ns(record(build(SOURCE), "threads")) > 1000 * 100


def test_calls_of_excluded_functions_are_seen_though_never_counted():
    run(TRACEFIT, "cc", "--hook", "instrument-functions", "gcc", "-O2", SOURCE, "-o", "costly")
    pathlib.Path("filter").write_text(
        "SCOREP_REGION_NAMES_BEGIN\nEXCLUDE tiny\nSCOREP_REGION_NAMES_END\n")
    trace = record("./costly", "calls", filter="filter")
    cost = trace.summary["overhead"]
    assert list(trace.functions) == ["main"] and cost["lower_bound"]
    assert cost["measured"] == may_watch()
    # Of half a second of CPU time, nearly all is in the hooks.
    assert (unremovable_ns(trace) > 5e7) == cost["measured"]
