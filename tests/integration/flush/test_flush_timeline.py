"""From a hand-made image to the timeline, the profile and the summary."""
import json
import random
import struct

import otf2
import pytest

import images as im
from harness import Trace, run, tracefit
from images import Image, TICK_NS


def recover(*images):
    for image in images:
        image.save()
    result = tracefit("recover", "trace")
    trace = Trace()
    trace.result = result
    trace.profile = [json.loads(line) for line in open("trace/profile.jsonl")]
    return trace


def ticks(trace, location=0):
    return [(path, start // TICK_NS - im.START, end // TICK_NS - im.START)
            for path, start, end in trace.calls(location)]


def kinds(trace, location=0):
    return [type(event).__name__ for event in trace.events[location]]


def attributes(event):
    return {key.name: value for key, value in (event.attributes or {}).items()}


@pytest.mark.parametrize("seed", range(3))
def test_a_random_tree_comes_back_as_it_was(seed):
    draw, image, expected = random.Random(seed), Image(1 << 40, tables=1 << 20), []
    time, open_calls = 0, []
    while len(expected) < 3000 or open_calls:
        time += 1 << draw.choice([0, 0, 1, 3, 5, 9, 20])
        if len(expected) < 3000 and draw.random() > len(open_calls) / 12:
            name = f"f{draw.randrange(40)}"
            callers = expected[open_calls[-1]][0] if open_calls else ()
            open_calls.append(len(expected))
            expected.append((callers + (name,), time))
            image.main.enter(name, time)
        else:
            expected[open_calls.pop()] += (time,)
            image.main.leave(time, *[im.TAG, 7] * (draw.random() < 0.05))
    trace = recover(image)
    assert ticks(trace) == expected
    assert trace.summary["calls_seen"] == trace.summary["calls_kept"] == 3000
    kept = {}
    for path, start, end in expected:
        key = (len(path) - 1, "function", ((end - start) * TICK_NS).bit_length() - 1)
        kept[key] = kept.get(key, 0) + 1
    assert {tuple(entry[:3]): entry[3] for entry in trace.profile[2]["kept"]} == kept


def test_totals_count_recursion_once_and_include_dropped_and_untimed_calls():
    image = Image(200)
    image.main.enter("main", 10).enter("f", 20).call("f", 30, 50, keep=False).leave(70).leave(100)
    image.region("f").untimed = 5
    image.region("never called")
    trace = recover(image)
    figures = {name: (f["calls"], f["kept"], f["inclusive_ns"], f["exclusive_ns"])
               for name, f in trace.functions.items()}
    assert figures == {"main": (1, 1, 360, 160), "f": (7, 1, 200, 200)}
    names = [region["name"] for region in trace.profile[1]["regions"]]
    main, f = names.index("main"), names.index("f")
    thread, = trace.profile[2]["threads"]
    assert thread["paths"] == [[-1, main, 1, 360, 160, 0], [0, f, 1, 200, 120, 0],
                               [1, f, 1, 80, 80, 1]]
    assert thread["outside_ns"] == 110 * TICK_NS
    assert trace.profile[2]["untimed"] == [[f, 5]]


def test_two_functions_that_are_one_region_do_not_count_twice():
    image = Image(100)
    image.main.enter("deleting", 10).call("complete", 20, 30).leave(40)
    image.region("complete").name = image.region("deleting").name
    entry, = recover(image).summary["functions"]
    assert (entry["calls"], entry["inclusive_ns"]) == (2, 30 * TICK_NS)


@pytest.mark.parametrize("state, cut_off", [(im.FINISHED, False), (im.DIED, True),
                                            (im.SNAPSHOT, True)])
def test_open_calls_end_with_the_process(state, cut_off):
    image = Image(100, state=state)
    image.main.enter("main", 10).call("done", 20, 30).enter("busy", 40)
    trace = recover(image)
    assert ticks(trace) == [(("main",), 10, 100), (("main", "done"), 20, 30),
                            (("main", "busy"), 40, 100)]
    marked = ["cut_off" in attributes(event) for event in trace.events[0]]
    assert marked == [False] * 4 + [cut_off] * 2
    assert trace.summary["complete"] == (not cut_off)
    assert trace.functions["main"]["inclusive_ns"] == 90 * TICK_NS
    assert trace.functions["busy"]["exclusive_ns"] == 60 * TICK_NS


def test_a_killed_process_ends_with_its_latest_event():
    image = Image(50, state=im.RECORDING, end_time=0)
    image.main.enter("main", 10)
    image.thread(b"worker").call("late", 20, 99)
    trace = recover(image)
    assert ticks(trace) == [(("main",), 10, 100)]
    assert trace.summary["state"] == "killed"
    assert [thread["name"] for thread in trace.profile[2]["threads"]] == [
        "Master thread", "Thread 1 (worker)"]


def test_a_call_that_ends_while_a_snapshot_is_written_is_cut_off():
    image = Image(100, state=im.SNAPSHOT)
    image.main.enter("outer", 10).call("inner", 20, 30).leave(150).call("after", 160, 170)
    trace = recover(image)
    assert ticks(trace) == [(("outer",), 10, 100), (("outer", "inner"), 20, 30)]
    assert attributes(trace.events[0][-1]) == {"cut_off": 1}


@pytest.mark.parametrize("state, late", [(im.FINISHED, ""), (im.DIED, "  late\n")])
def test_a_full_buffer_ends_the_timeline(state, late):
    image = Image(100, state=state, full_time=im.START + 50)
    image.step(50, im.OCCURRENCE, 0)
    image.main.enter("main", 10).call("early", 20, 30).enter("late", 60)
    trace = recover(image)
    assert trace.tree() == "main\n  early\n" + late
    assert kinds(trace).index("MeasurementOnOff") == 3
    assert trace.summary["per_rank"][0]["full_ns"] == 50 * TICK_NS


def test_copies_of_a_call_appear_once_with_their_attributes():
    image = Image(100)
    site = image.region("solve:12").id
    image.main.call("send", 10, 20, im.PEER, 3, im.MPI_TIME, 5, im.CALLER, site, 99, 1)
    image.main.record(im.MESSAGE_ROW, 0, im.CALL, 10, 20, image.region("send").id)
    trace = recover(image)
    assert trace.tree() == "send\n"
    assert attributes(trace.events[0][0]) == {"peer": 3, "mpi_ns": 20, "caller": "solve:12"}


def test_a_call_that_outlasts_its_caller_is_cut_to_fit_and_all_count_once():
    image = Image(1000)
    image.main.enter("outer", 10).enter("after", 20).leave(40, keep=False).leave(50)
    for start in range(100, 900, 2):
        image.main.call("after", start, start + 1)
    image.main.record(im.CALL_ROW, 5, im.CALL, 20, 60, image.region("after").id)
    trace = recover(image)
    assert ticks(trace)[:3] == [(("outer",), 10, 50), (("outer", "after"), 20, 50),
                                (("after",), 100, 101)]
    assert trace.summary["calls_kept"] == len(ticks(trace)) == 402
    assert sum(entry[3] for entry in trace.profile[2]["kept"]) == 402


def test_markers_and_counters_lie_inside_a_call_that_shares_their_tick():
    image = Image(100)
    name = image.region("phase", im.USER).id
    image.main.record(im.MARKER_ROW, 0, im.MARKER, 10, 10, name, 0)
    image.main.record(im.MARKER_ROW, 1, im.MARKER, 15, 15, name, im.zigzag(-7) + 1)
    image.main.record(im.METRIC_ROW, 0, im.COUNTER, 20, 20, name,
                      int.from_bytes(struct.pack(">d", 2.5), "little"))
    image.main.call("f", 10, 20)
    image.main.record(im.PINNED_ROW, 0, im.DETAIL, 30, 30, 0)
    image.main.record(im.PINNED_ROW, 0, im.DETAIL, 40, 40, 4)
    trace = recover(image)
    assert kinds(trace) == ["Enter", "ParameterString", "ParameterInt", "Metric", "Leave",
                            "MeasurementOnOff", "MeasurementOnOff"]
    _, plain, valued, counter, _, off, on = trace.events[0]
    assert (plain.parameter.name, plain.string) == ("marker", "phase")
    assert (valued.parameter.name, valued.value) == ("phase", -7)
    assert (counter.metric.members[0].name, counter.values) == ("phase", [2.5])
    assert (off.measurement_mode, on.measurement_mode) == (otf2.MeasurementMode.OFF,
                                                           otf2.MeasurementMode.ON)
    assert "phase" not in trace.functions


@pytest.mark.parametrize("own, kept", [(0, "long\n"), (1, "short\nlong\n")])
def test_ranks_are_written_at_the_coarsest_resolution(own, kept):
    # The second rank's ticks are twice as long, so its band 4 is the first one's band 5.
    fine = Image(1000, rank=0, ranks=2, own_resolution=own)
    coarse = Image(500, rank=1, ranks=2, own_resolution=own, cut_band=4, tick_ns=8, host="n2")
    coarse.step(100, im.DURATION, 4)
    for image in fine, coarse:
        image.main.call("short", 10, 10 + (31 if image is fine else 15)).call("long", 50, 82)
    trace = recover(fine, coarse)
    assert (trace.tree(0), trace.tree(1)) == (kept, "long\n")
    assert trace.summary["resolution_ns"] == 129
    assert [rank["own_resolution_ns"] for rank in trace.summary["per_rank"]] == [0, 129]
    assert "dropped calls shorter than 129 ns" in run("otf2-marker", "trace/traces.otf2").stdout


def test_many_ranks_share_names_reductions_and_warnings():
    images = [Image(100, rank=rank, ranks=37, host=f"n{rank // 10}", place=f"Package {rank % 2}",
                    domain=b"one") for rank in range(37)]
    for rank, image in enumerate(images):
        image.main.call(f"own {rank % 5}", 10, 20).call("common", 30, 40)
        image.step(10 + rank, im.DEPTH, 4)
        image.note("the same everywhere")
        image.header.limits[0] = 2
    trace = recover(*images)
    assert all(trace.tree(rank) == f"own {rank % 5}\ncommon\n" for rank in range(37))
    assert len(trace.definitions.regions) == 6 and trace.functions["common"]["calls"] == 37
    assert [(group.system_tree_parent.parent.name, group.system_tree_parent.name)
            for group in trace.definitions.location_groups] == [
                (f"n{rank // 10}", f"Package {rank % 2}") for rank in range(37)]
    assert trace.summary["hosts"] == ["n0", "n1", "n2", "n3"]
    assert trace.summary["reductions"] == [
        {"strategy": "depth", "time_ns": 40, "last_time_ns": 184, "ranks": 37, "levels": 4,
         "freed_bytes": 37 * 100 * im.BIN_SIZE, "for": "memory"}]
    assert [warning[:12] for warning in trace.summary["warnings"]] == [
        "the same eve", "74 calls are"]
    assert [line["rank"] for line in trace.profile[2:]] == list(range(37))


def test_ranks_of_one_host_share_a_calibration():
    images = [Image(10**9, rank=rank, ranks=2) for rank in range(2)]
    images[1].header.later[0].ns += 40000
    for image in images:
        image.main.call("f", 10**9 - 20, 10**9 - 10)
    trace = recover(*images)
    assert trace.calls(0) == trace.calls(1)


def test_offset_and_drift_between_hosts_are_corrected():
    boot, end = 7 * 10**9, 10**6
    first, second = Image(end, ranks=2), Image(end, rank=1, ranks=2, host="n2", boot_ns=boot)
    second.header.offsets[0] = im.Offset(boot + im.START * TICK_NS, -boot, 300)
    second.header.offsets[1] = im.Offset(boot + (im.START + end) * TICK_NS, -boot + 1000, 500)
    for image in first, second:
        image.main.call("f", end // 2, end)
    trace = recover(first, second)
    (_, start, stop), = trace.calls(0)
    assert trace.calls(1) == [(("f",), start + 500, stop + 1000)]
    assert trace.summary["clock_error_ns"] == 500


def test_hosts_that_never_compared_clocks_go_by_the_time_of_day():
    first, second = Image(100, ranks=2), Image(100, rank=1, ranks=2, host="n2", boot_ns=10**12)
    for image in first, second:
        image.main.call("f", 10, 20)
    trace = recover(first, second)
    assert trace.calls(0) == trace.calls(1)
    assert "time of day" in trace.summary["warnings"][0]


def test_names_of_any_bytes_stay_text():
    names = {b'a"\\\n</script>': 'a"\\\n</script>', "π".encode(): "π", b"\xff\xc3": "\\xff\\xc3",
             b"x" * 100000: "x" * 100000, b"y" * 300000: "y" * 200000}
    image = Image(100, tables=1 << 19)
    for i, name in enumerate(names):
        image.main.call(name, 10 * i + 1, 10 * i + 5)
    trace = recover(image)
    assert [path[0] for path, _, _ in trace.calls()] == list(names.values())
    assert set(trace.functions) == set(names.values())
