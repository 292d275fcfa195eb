"""What the monitor thread sees of each kind of lock."""
import collections
import json
import pathlib

import pytest

from harness import CLANG, TRACEFIT, build, record, run, tracefit

SOURCE = pathlib.Path(__file__).with_name("waits.c")
KINDS = {"for_plain": "mutex", "for_timed": "mutex", "for_recursive": "mutex",
         "for_robust": "mutex", "for_inheriting": "mutex", "to_read": "rwlock",
         "to_write": "rwlock", "for_reader": "rwlock", "for_stream": "libc"}


def command(compiler, rebuilt):
    program = build(SOURCE, "-pthread", compiler=compiler, traced=rebuilt)
    return (program,) if rebuilt else (TRACEFIT, "run", "--", program)


def profile():
    _, regions, rank = map(json.loads, pathlib.Path("trace/profile.jsonl").read_text().splitlines())
    for entry in rank.get("locks", []):
        for place in "waiter", "holder":
            entry[place] = [regions["regions"][region]["name"] for region in entry[place]]
    return rank


def waits_seen_often():
    """(waiter, kind, whether `hold` was seen to hold it)."""
    counts = collections.Counter()
    for entry in profile()["locks"]:
        counts[*entry["waiter"][:1], entry["kind"], "hold" in entry["holder"]] += entry["sightings"]
    return {key for key, count in counts.items() if count >= 3}


@pytest.mark.parametrize("compiler, rebuilt", [(CLANG, True), ("gcc", False)])
def test_each_kind_of_lock_and_nothing_else(compiler, rebuilt):
    trace = record(*command(compiler, rebuilt), lock_period="1ms")
    seen = waits_seen_often()
    assert {(waiter, kind) for waiter, kind, _ in seen} == set(KINDS.items())
    assert {waiter for waiter, _, held in seen if held} == set(KINDS) - {"for_stream"}
    rank = profile()
    waited = sum(thread.get("lock_wait_ns", 0) for thread in rank["threads"])
    assert waited == sum(entry["wait_ns"] for entry in rank["locks"])
    assert waited < trace.summary["duration_ns"]
    assert all(entry["spans_ns"] == sorted(entry["spans_ns"]) for entry in rank["locks"])


def test_a_holder_that_runs_and_has_no_hooks():
    record(*command("gcc", False), "spin", lock_period="1ms")
    assert ("for_plain", "mutex", True) in waits_seen_often()


def test_it_can_be_turned_off():
    record(*command(CLANG, True), "off", lock_period="off")
    assert "locks" not in profile()


def test_the_waits_outlive_a_crash():
    run(*command(CLANG, True), "crash", output="trace", lock_period="1ms", status=-11)
    tracefit("recover", "trace")
    assert ("for_plain", "mutex", True) in waits_seen_often()
