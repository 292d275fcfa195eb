"""Unusual functions and endings, which must not make estimates wrong or the trace invalid."""
import pathlib
import re
import signal
import struct

import otf2
import pytest
from harness import CLANG, Trace, build, record, run, tracefit

HERE = pathlib.Path(__file__).parent
SECOND = 10**9

# The rule throttles whatever the machine's speed, and the budget lets every call be counted.
SETTINGS = {"overhead": "1000%", "throttle_calls": 1000, "throttle_below": "5us",
            "buffer_size": "256K"}


def steady(compiler, *flags):
    """The summary's entry for `hot`, and the first thread's true calls and CPU time."""
    trace = record(build(HERE / "steady.c", "-pthread", *flags, compiler=compiler), **SETTINGS)
    [hot] = [entry for name, entry in trace.functions.items() if name.startswith("hot")]
    return hot, *map(int, trace.result.stdout.split()[:2])


def crash_in_stall():
    """Returns the image, and leaves its trace."""
    run(build(HERE / "stalls.c", "-pthread"), "asleep hangs", output="trace",
        status=-signal.SIGABRT, **SETTINGS)
    [image] = pathlib.Path("trace").glob("*.image")
    content = image.read_bytes()
    tracefit("recover", "trace")
    return content


def recover(name, content):
    pathlib.Path(name).mkdir()
    pathlib.Path(name, "rank-0.image").write_bytes(content)
    tracefit("recover", name)
    return Trace(name)


def test_a_function_with_a_static_chain_is_counted():
    hot, calls, _ = steady("gcc", "-DNESTED")
    assert hot["missed_calls"] > 0
    assert hot["calls"] == pytest.approx(calls, rel=0.1)


@pytest.mark.parametrize("compiler, flag", [(CLANG, "-fno-asynchronous-unwind-tables"),
                                            ("gcc", "-fpatchable-function-entry=16")])
def test_a_function_that_samples_cannot_find_has_its_time_from_probes(compiler, flag):
    hot, _, cpu_ns = steady(compiler, flag)
    assert hot["missed_calls"] > 0
    assert hot["inclusive_ns"] + hot["missed_error_ns"] > cpu_ns / 2


def test_a_thread_that_cannot_get_counters_is_not_taken_to_stall():
    hot, _, _ = steady("gcc", "-DLOST")
    assert hot.get("stalled_ns", 0) < SECOND / 10


def test_calls_near_a_change_to_the_level_off_are_in_the_error():
    hot, calls, _ = steady("gcc", "-DPAUSES")
    assert hot["calls"] == pytest.approx(calls, abs=hot["missed_calls_error"] + calls / 10)


def test_stalls_nest_with_the_recorded_calls_whatever_their_times():
    """The end of a killed process may cut a stall short at the very tick at which a callee ends."""
    content = crash_in_stall()
    # The region comes before the missed calls. A stall has two times, that, thread 0 and depth 2.
    place = content.index(struct.pack("<Q", Trace().functions["lookup"]["missed_calls"]))
    tail = content[place - 4:place] + struct.pack("<HH", 0, 2)
    places = [match.start() - 16 for match in re.finditer(re.escape(tail), content)]

    def recorded(trace):
        starts = {event.time for event in trace.events[0]
                  if isinstance(event, otf2.events.Enter) and event.region.name == "lookup"}
        return [(path[-1], start, end) for path, start, end in trace.calls()
                if start not in starts or path[-1] != "lookup"]

    # Beyond the end of its caller; and from before its caller into that.
    for name, earlier, later in ("late", 0, 1), ("early", 1, 0):
        changed = bytearray(content)
        for place in places:
            start, end = struct.unpack_from("<QQ", content, place)
            shift = (end - start) // 4 if 0 < start < end else 0
            struct.pack_into("<QQ", changed, place, start - earlier * shift, end + later * shift)
        assert changed != content
        assert recorded(recover(name, changed)) == recorded(Trace())


def test_no_more_stalls_are_drawn_than_the_summary_states():
    """As if the tables had had no room for the function's estimates."""
    content = crash_in_stall()
    lookup = Trace().functions["lookup"]
    counts = struct.pack("<QQ", lookup["stalls"], lookup["stalled_ns"])
    trace = recover("uncounted", content.replace(counts, bytes(len(counts))))
    assert "stalls" not in trace.functions["lookup"]
