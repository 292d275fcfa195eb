"""Windows in real jobs: the same whole steps on all ranks, with their arrows."""
import bisect
import collections
import pathlib

import pytest
from harness import CLANG, Trace, build, mpirun, record, run, tracefit
from jobs import HERE, arrows, collectives, traced, warns, within_calls

STEPS = 3000
SLOW = [777, 1777, 2777]


def command(*arguments, ranks=3, mpi="openmpi", compiler=CLANG):
    flag = {"openmpi": "OMPI_CC", "mpich": "MPICH_CC"}[mpi]
    wrapper = pathlib.Path(f"mpicc-{compiler}").absolute()
    wrapper.write_text(f'#!/bin/sh\n{flag}={compiler} exec mpicc.{mpi} "$@"\n')
    wrapper.chmod(0o755)
    return [*mpirun(ranks, mpi), build(HERE / "windows.c", compiler=wrapper), *arguments]


def whole_steps(trace, ranks):
    """The number of each step that has all its calls and arrows on all ranks -> the time from the
    last rank's start of it to the first one's end, as the summary counts time."""
    sent = collections.Counter(arrow.bytes for arrow in arrows(trace))
    origin = trace.definitions.clock_properties.global_offset
    times = collections.defaultdict(list)
    for rank in range(ranks):
        calls = trace.calls(rank)
        leaves = [start for path, start, _ in calls if path[-1] == "leaf"]
        sends = sorted((event.time, event.msg_length) for own, _, event in within_calls(trace)
                       if own == rank and type(event).__name__ == "MpiSend")
        for path, start, end in calls:
            inside = sends[bisect.bisect(sends, (start,)):bisect.bisect(sends, (end,))]
            count = bisect.bisect(leaves, end) - bisect.bisect(leaves, start)
            if path[-1] == "step" and inside and count == 100 + 50 * rank:
                times[inside[0][1]].append((start - origin, end - origin))
    return {number: (max(start for start, _ in spans), min(end for _, end in spans))
            for number, spans in times.items() if len(spans) == ranks and sent[number] == 2 * ranks}


def check_windows(trace, ranks, least):
    whole = whole_steps(trace, ranks)
    assert len(whole) >= least
    # A window has no hole: the numbers of its whole steps follow each other.
    for window in trace.summary["windows"]:
        inside = sorted(number for number, (start, end) in whole.items()
                        if window["from_ns"] <= start and end <= window["to_ns"])
        if inside and window["ranks"] == ranks:
            assert inside == list(range(inside[0], inside[-1] + 1)), window
    return whole


@pytest.mark.parametrize("case, mpi, compiler", [
    ("world", "openmpi", CLANG), ("world", "mpich", "gcc"), ("copy", "openmpi", "gcc"),
    ("fresh", "openmpi", CLANG), ("none", "openmpi", CLANG)])
def test_all_ranks_keep_the_same_steps_and_the_slowest(case, mpi, compiler):
    ranks = 3 if mpi == "openmpi" else 2
    trace = record(*command(case, STEPS, ranks=ranks, mpi=mpi, compiler=compiler),
                   buffer_size="512K")
    whole = check_windows(trace, ranks, least=20)
    assert set(SLOW) <= whole.keys() and not trace.summary["warnings"]
    slow = [window for window in trace.summary["windows"] if window.get("slowest_ns", 0) > 3e8]
    for number in SLOW:
        start, end = whole[number]
        assert any(window["from_ns"] <= start and end <= window["to_ns"] and
                   window["ranks"] == ranks for window in slow), (start, end, slow)
    operations = collections.Counter(name for name, _, _ in collectives(trace, 0))
    assert case == "none" or min(operations["ALLREDUCE"], operations["BARRIER"]) >= len(whole)

    markers = run("otf2-marker", trace.directory / "traces.otf2").stdout
    assert markers.count("in full detail") + markers.count('"full detail') == len(
        trace.summary["windows"])
    assert "slow step" in markers and "windows in full detail" in trace.result.stderr


def test_a_program_that_was_not_rebuilt_has_steps_by_its_collectives():
    program = build(HERE / "windows.c", compiler="mpicc.openmpi", traced=False)
    trace = record(*mpirun(2), *traced(program, "world", STEPS), buffer_size="256K")
    sent = collections.Counter(arrow.bytes for arrow in arrows(trace))
    assert all(sent[number] == 4 for number in SLOW)
    assert sum(window["steps"] for window in trace.summary["windows"]) > 20


def test_off_has_none_and_so_has_a_run_that_fits():
    trace = record(*command("world", 700), buffer_size="256K", windows="off")
    assert trace.summary["reductions"] and trace.summary["windows"] == []
    trace = record(*command("world", 700), output="fits")
    assert trace.summary["windows"] == [] and len(whole_steps(trace, 3)) == 700
    assert 0 < trace.summary["buffer_used"] < 0.1


def test_a_rank_without_windows_is_named_and_has_no_half_arrows():
    program = command("world", 1000)[3:]
    trace = record(*mpirun(1), *program, ":", "-n", "1", "env", "TRACEFIT_WINDOWS=off", *program,
                   buffer_size="256K")
    assert {window["ranks"] for window in trace.summary["windows"]} == {1}
    assert arrows(trace) and "not on all ranks" in trace.result.stderr


def test_a_rank_with_room_for_all_shows_the_steps_of_the_others():
    program = command("world", STEPS)[3:]
    trace = record(*mpirun(1), *program, ":", "-n", "1", "env", "TRACEFIT_BUFFER_SIZE=32M",
                   *program, buffer_size="512K")
    check_windows(trace, 2, least=20)
    assert trace.summary["per_rank"][1]["calls_kept"] < trace.summary["per_rank"][1]["calls_seen"]


def test_a_crash_leaves_the_windows_and_the_last_step():
    run(*command("world", STEPS, 1500, ranks=2), status=None, output="trace", overhead="off",
        buffer_size="256K")
    tracefit("recover", "trace")
    trace = Trace()
    assert 777 in check_windows(trace, 2, least=10) and not warns(trace, "damaged")
    start = max(start for path, start, _ in trace.calls() if path[-1] == "step")
    assert sum(path[-1] == "leaf" and time > start for path, time, _ in trace.calls()) == 100


@pytest.mark.parametrize("size", [150_000, 2_000_000])
def test_the_whole_job_fits_a_trace_size(size):
    trace = record(*command("world", STEPS), trace_size=size)
    assert size / 3 < trace.archive_size() <= size
    assert trace.functions["leaf"]["calls"] == STEPS * 450 and arrows(trace)
    assert size < 1e6 or set(SLOW) <= check_windows(trace, 3, least=10).keys()
