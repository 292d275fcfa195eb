"""What is known of a function while it is unpatched: its calls, its time and its stalls."""
import gzip
import json
import pathlib
import re
import signal
import struct

import otf2
import pytest
from harness import CLANG, Trace, build, record, run, tracefit

HERE = pathlib.Path(__file__).parent
MS = 1000000

# The rule throttles whatever the machine's speed, and the budget lets every call be counted.
# A small buffer is quick to read.
SETTINGS = {"overhead": "1000%", "throttle_calls": 1000, "throttle_below": "5us",
            "buffer_size": "256K"}
BUILDS = {"xray": (CLANG,), "frame pointers": (CLANG, "-O0"), "gcc": ("gcc",),
          "muted": ("gcc", "--hook", "instrument-functions")}


def program(kind="xray"):
    compiler, *flags = BUILDS[kind]
    if "--hook" not in flags:
        return build(HERE / "stalls.c", "-pthread", *flags, compiler=compiler)
    tracefit("cc", *flags, compiler, "-O2", "-g", "-pthread", HERE / "stalls.c", "-o", "stalls")
    return "./stalls"


def stall(words, kind="xray", **settings):
    """The trace, with `.true_calls` and `.has_samples`."""
    trace = record(program(kind), words, **{**SETTINGS, **settings})
    trace.true_calls, trace.has_samples = map(int, trace.result.stdout.split())
    return trace


def estimated_calls(trace):
    """As Trace.calls, for those that have the attribute."""
    starts = {event.time for event in trace.events[0] if isinstance(event, otf2.events.Enter)
              and "estimated" in [attribute.name for attribute in event.attributes or {}]}
    return [call for call in trace.calls() if call[1] in starts]


def check_bounds(trace):
    lookup, step = trace.functions["lookup"], trace.functions["step"]
    assert lookup["inclusive_ns"] <= step["inclusive_ns"]
    assert lookup["exclusive_ns"] <= lookup["inclusive_ns"]
    assert step["exclusive_ns"] <= step["inclusive_ns"] - lookup["inclusive_ns"]
    assert step["throttled_callees_ns"] <= lookup["missed_ns"]


def check_stalls(trace):
    """A probe may have recorded some of the four."""
    lookup, drawn = trace.functions["lookup"], estimated_calls(trace)
    assert {path[-2:] for path, _, _ in drawn} == {("step", "lookup")}
    assert len(drawn) <= lookup["stalls"]
    assert 10 * MS <= lookup["longest_stall_ns"] <= lookup["stalled_ns"]
    assert sum(path[-1] == "lookup" and end - start > 10 * MS
               for path, start, end in trace.calls()) >= 4
    assert lookup["inclusive_ns"] > 4 * 60 * MS / 2
    assert f"lookup stalled {lookup['stalls']} time" in trace.result.stderr
    check_bounds(trace)


@pytest.mark.parametrize("kind", BUILDS)
def test_a_call_that_blocks_is_found_and_not_interrupted(kind):
    trace = stall("asleep", kind)
    check_stalls(trace)
    assert re.search("Stalls, .*: lookup stalls|of lookup, which stalled",
                     tracefit("report", "--all", "trace").stdout)


@pytest.mark.parametrize("kind", ["xray", "gcc"])
@pytest.mark.parametrize("words", ["running", "running nested"])
def test_a_call_that_spins_is_found_where_the_kernel_gives_samples(words, kind):
    trace = stall(words, kind)
    if trace.has_samples:
        check_stalls(trace)
    else:
        check_bounds(trace)
    if "nested" in words:
        helpers = [path for path, _, _ in trace.calls() if path[-1] == "helper"]
        assert {path[:2] for path in helpers} == {("main", "step")}
        assert len(helpers) == trace.functions["helper"]["calls"]


@pytest.mark.parametrize("kind", ["xray", "gcc", "muted"])
def test_calls_are_counted_on_every_thread(kind):
    trace = stall("threads", kind)
    lookup = trace.functions["lookup"]
    assert lookup["missed_calls"] > 0
    assert lookup["calls"] == pytest.approx(trace.true_calls, rel=0.1)
    assert lookup["missed_calls_error"] < trace.true_calls / 10
    check_bounds(trace)
    regions = json.loads(pathlib.Path("trace/profile.jsonl").read_text().splitlines()[1])["regions"]
    assert {key: value for key, value in regions[lookup["region"]].items() if "missed" in key} == {
        key: value for key, value in lookup.items() if "missed" in key}


@pytest.mark.parametrize("command", [CLANG, "gcc", "gcc -no-pie -fcf-protection",
                                     "gcc -Wl,--no-relax"])
def test_functions_whose_counters_collide_keep_their_counts_and_arguments(command):
    compiler, *flags = command.split()
    trace = record(build(HERE / "twins.c", *flags, compiler=compiler), **SETTINGS)
    for times, name in enumerate(["once", "twice", "thrice"], 1):
        assert trace.functions[name]["missed_calls"] > 0
        assert trace.functions[name]["calls"] == pytest.approx(times * int(trace.result.stdout),
                                                               rel=0.1)


def test_a_seccomp_filter_is_not_put_to_the_test():
    trace = stall("asleep filtered")
    check_stalls(trace)
    assert ["rough estimate" in warning for warning in trace.summary["warnings"]] == [True]


def test_a_timeline_that_keeps_no_functions_gets_no_stalls():
    trace = stall("asleep", level="count")
    assert trace.functions["lookup"]["stalls"] and not estimated_calls(trace)


def test_an_image_has_the_stall_that_it_ends_in_and_estimates_are_bounded_by_callers():
    run(program(), "asleep hangs", output="trace", status=-signal.SIGABRT, **SETTINGS)
    tracefit("recover", "trace")
    trace = Trace()
    path, start, end = [call for call in trace.calls() if call[0][-1] == "lookup"][-1]
    assert path == ("main", "step", "lookup") and end - start > 10 * MS

    [image] = pathlib.Path("trace").glob("*.image")
    content = bytearray(image.read_bytes())
    place = content.index(struct.pack("<Q", trace.functions["lookup"]["missed_calls"]))
    struct.pack_into("<Q", content, place + 8, 1707 * 1000 * MS)
    pathlib.Path("absurd").mkdir()
    pathlib.Path("absurd", image.name).write_bytes(content)
    tracefit("recover", "absurd")
    functions = Trace("absurd").functions
    assert functions["lookup"]["inclusive_ns"] <= functions["step"]["inclusive_ns"]
    assert functions["lookup"]["missed_error_ns"] >= functions["step"]["inclusive_ns"]


def test_a_golden_image_keeps_its_estimates():
    """Version 3, of `asleep hangs` with SETTINGS. The bins of its short calls are emptied."""
    pathlib.Path("trace").mkdir()
    pathlib.Path("trace/rank-0.image").write_bytes(
        gzip.decompress((HERE / "golden.image.gz").read_bytes()))
    tracefit("recover", "trace")
    trace = Trace()
    [lookup] = [entry for entry in trace.summary["functions"] if entry["throttled"]]
    assert (lookup["missed_calls"], lookup["missed_ns"], lookup["missed_error_ns"]) == (
        3201568, 438895145, 28772844)
    assert (lookup["stalls"], lookup["stalled_ns"]) == (5, 304955613)
    assert len(estimated_calls(trace)) == lookup["stalls"]
