"""The call tree of a thread, from images that are written by hand."""
import json
import pathlib

import images as im
from harness import Trace, tracefit
from images import Image

RECURSIVE, CALLS, INCLUSIVE, EXCLUSIVE, SAMPLED = 1, 8, 16, 32, 64
CALLER = SAMPLED | INCLUSIVE | EXCLUSIVE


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
