"""The call tree of a thread, from images that are written by hand."""
import json
import pathlib

import pytest

import images as im
from harness import Trace, tracefit
from images import Image

RECURSIVE, CALLS, INCLUSIVE, EXCLUSIVE, SAMPLED = 1, 8, 16, 32, 64
CALLER, ALL = SAMPLED | INCLUSIVE | EXCLUSIVE, CALLS | INCLUSIVE | EXCLUSIVE


def recovered(image):
    """The trace, and its first thread in the profile with each list of paths as a dictionary from
    `caller;callee` to calls, inclusive ticks, exclusive ticks and flags."""
    image.save()
    tracefit("recover", "trace")
    _, regions, rank = map(json.loads, pathlib.Path("trace/profile.jsonl").read_text().splitlines())
    thread = rank["threads"][0]
    for owner in [thread, *([thread["tree"]] if "tree" in thread else [])]:
        names, rows = [], owner["paths"]
        for parent, region, *_ in rows:
            name = regions["regions"][region]["name"]
            names.append(f"{names[parent]};{name}" if parent >= 0 else name)
        owner["paths"] = {name: (calls, inclusive / im.TICK_NS, exclusive / im.TICK_NS, flags)
                          for name, (_, _, calls, inclusive, exclusive, flags) in zip(names, rows)}
        assert len(owner["paths"]) == len(rows)
    return Trace(), thread


def test_a_thread_without_estimates_has_no_tree():
    image = Image(100)
    image.main.call("main", 10, 90)
    trace, thread = recovered(image)
    assert "tree" not in thread and trace.functions["main"]["estimated"] == []


def test_callers_are_in_the_tree_and_not_in_the_measured_paths():
    image = Image(1000)
    image.region("MPI_Send", im.MPI_P2P, activity=1, role=3)
    image.main.enter("main", 10)
    image.main.call("MPI_Send", 100, 200, callers=["solve", "halo"])
    image.main.call("MPI_Send", 300, 350, callers=["solve", "main"])
    image.main.leave(900)
    trace, thread = recovered(image)
    assert thread["paths"] == {"main": (1, 890, 740, 0), "main;MPI_Send": (2, 150, 150, 0)}
    assert thread["tree"]["outside_ns"] == thread["outside_ns"] == 110 * im.TICK_NS
    assert thread["tree"]["paths"] == {
        "main": (1, 890, 740, 0),
        "main;solve": (0, 150, 0, CALLER),
        "main;solve;halo": (0, 100, 0, CALLER),
        "main;solve;halo;MPI_Send": (1, 100, 100, 0),
        "main;solve;main": (0, 50, 0, CALLER | RECURSIVE),
        "main;solve;main;MPI_Send": (1, 50, 50, 0)}
    assert trace.functions["main"]["inclusive_ns"] == 890 * im.TICK_NS
    assert trace.functions["MPI_Send"]["estimated"] == []
    solve = trace.functions["solve"]
    assert (solve["calls"], solve["inclusive_ns"]) == (0, 150 * im.TICK_NS)
    assert solve["estimated"] == ["inclusive_ns", "exclusive_ns"]
    tracefit("export", "--format", "folded", "-o", "folded", "trace")
    assert "main;solve;halo;MPI_Send 400\n" in pathlib.Path("folded").read_text()


def throttled_image(**missed):
    """`step` takes 100,000 ticks. It calls `wrapper` 10 times, which calls `inner` each time; 90
    more calls of `inner` are recorded directly under `step`, as if `wrapper` had been unpatched."""
    image = Image(101000)
    image.main.enter("step", 0)
    for start in range(100, 10100, 100):
        if start <= 1000:
            image.main.enter("wrapper", start).call("inner", start + 10, start + 60)
            image.main.leave(start + 70)
        else:
            image.main.call("inner", start + 10, start + 60)
    image.main.call("other", 20000, 21000).leave(100000)
    image.throttle("wrapper", **{"calls": 90, "ticks": 90 * 70, "own": 90 * 20, **missed})
    return image


def test_a_throttled_function_gets_its_time_from_its_caller_and_its_callees_back():
    trace, thread = recovered(throttled_image())
    assert thread["paths"]["step;inner"] == (90, 4500, 4500, 0)
    assert thread["tree"]["paths"] == {
        "step": (1, 100000, 92000, EXCLUSIVE),
        "step;wrapper": (100, 7000, 2000, ALL),
        "step;wrapper;inner": (100, 5000, 5000, ALL),
        "step;other": (1, 1000, 1000, 0)}
    assert {name: entry["estimated"] for name, entry in trace.functions.items()} == {
        "step": ["exclusive_ns"], "wrapper": ["calls", "inclusive_ns", "exclusive_ns"],
        "inner": [], "other": []}
    wrapper = trace.functions["wrapper"]
    assert (wrapper["calls"], wrapper["inclusive_ns"], wrapper["missed_error_ns"]) == (
        100, 7000 * im.TICK_NS, 0)


def test_calls_beyond_those_that_a_throttled_function_explains_stay_with_the_caller():
    _, thread = recovered(throttled_image(calls=30, ticks=30 * 70, own=30 * 20))
    assert thread["tree"]["paths"]["step;wrapper;inner"] == (40, 2000, 2000, ALL)
    assert thread["tree"]["paths"]["step;inner"] == (60, 3000, 3000, ALL)


def test_a_throttled_function_adopts_no_more_time_than_is_estimated_for_it():
    _, thread = recovered(throttled_image(ticks=90 * 20 + 1500))
    assert thread["tree"]["paths"]["step;wrapper"][1] == 700 + 90 * 20 + 1500
    assert thread["tree"]["paths"]["step;inner"] == (60, 3000, 3000, ALL)


def test_what_does_not_fit_the_caller_adds_to_the_error():
    trace, thread = recovered(throttled_image(ticks=150000, own=145500))
    assert thread["tree"]["paths"]["step"] == (1, 100000, 0, EXCLUSIVE)
    wrapper = trace.functions["wrapper"]
    assert wrapper["inclusive_ns"] == 99000 * im.TICK_NS
    assert wrapper["missed_ns"] + wrapper["missed_error_ns"] == 150000 * im.TICK_NS


def test_a_holder_that_only_samples_know_gets_a_node_with_the_throttled_callers():
    image = Image(10**7)
    for name, start in ("set_up", 0), ("solve", 1000):
        image.main.enter(name, start).enter("loop", start + 10)
        if name == "set_up":
            image.main.enter("outer", 20).call("inner", 30, 40).leave(50).leave(60).leave(70)
    image.main.leave(9 * 10**6).leave(9 * 10**6 + 1)
    image.throttle("outer", calls=10**5, ticks=5 * 10**6, own=2 * 10**6, holder="loop")
    image.throttle("inner", calls=10**5, ticks=3 * 10**6, own=3 * 10**6, holder="loop")
    trace, thread = recovered(image)
    paths = thread["tree"]["paths"]
    assert "solve;loop;inner" not in paths and paths["set_up;loop"][2] > 0
    assert paths["solve;loop;outer"][1] == pytest.approx(5 * 10**6, rel=1e-4)
    assert paths["solve;loop;outer;inner"][2] == pytest.approx(3 * 10**6, rel=1e-4)
    for name in "outer", "inner":
        assert trace.functions[name]["calls"] == 10**5 + 1 == sum(
            row[0] for path, row in paths.items() if path.endswith(name))
