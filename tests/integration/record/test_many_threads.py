"""Threads share one budget, and hand their locations on."""
import json
import pathlib
import re

from harness import CLANGXX, build, record

HERE = pathlib.Path(__file__).parent


def threads(mode, count, **settings):
    return record(build(HERE / "threads.cpp", compiler=CLANGXX), mode, count, **settings)


def locations(trace):
    rank = json.loads((trace.directory / "profile.jsonl").read_text().splitlines()[2])
    return [thread for thread in rank["threads"] if thread["kind"] == "program"]


def test_pthreads_and_std_threads_have_their_names():
    trace = threads("names", 0)
    assert trace.events
    names = {re.sub(r"\d", "N", location.name) for location in trace.definitions.locations}
    assert {"Master thread", "Thread N (solver)", "Thread N (writer)"} <= names


def test_one_busy_thread_gets_nearly_all_of_the_budget():
    alone, among_idle = (threads("busy", count, buffer_size="2M", reduce="occurrence",
                                 output=f"trace{count}").summary for count in (0, 16))
    assert alone["reductions"] and among_idle["reductions"]
    assert among_idle["calls_kept"] > 0.8 * alone["calls_kept"]
    assert among_idle["calls_kept"] * 8 > among_idle["budget_bytes"]


def test_256_threads_in_the_default_budget():
    trace = threads("crowd", 256)
    assert trace.summary["reductions"] and not trace.summary["limits"]
    assert trace.functions["leaf"]["calls"] == 256 * 60000 + 1
    assert trace.functions["work"]["kept"] >= 256
    assert len(locations(trace)) == 257


def test_50000_short_threads_take_few_locations():
    trace = threads("short", 50000, buffer_size="1M")
    assert trace.functions["brief"]["calls"] == trace.functions["leaf"]["calls"] == 50000
    assert not trace.summary["limits"]
    assert len(locations(trace)) <= 3
    assert len(list((trace.directory / "traces").iterdir())) <= 8
