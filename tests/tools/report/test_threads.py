"""The findings about a rank's threads, on exact times."""
import json
import pathlib

import _otf2 as otf2
import pytest

from archives import OPENMP, Archive, at, write_run
from reports import json_report

MS = 1_000_000
STEPS = 10
OURS = {"team": "omp implicit task @ solve:7", "barrier": "omp implicit barrier @ solve:7",
        "wait": "omp critical wait @ solve:9", "critical": "omp critical @ solve:9",
        "single": "omp single @ solve:8"}
SCORE_P = {"team": "!$omp parallel @app.c:7", "barrier": "!$omp implicit barrier @app.c:12",
           "wait": "!$omp critical @app.c:9", "critical": "!$omp critical sblock @app.c:9",
           "single": "!$omp single sblock @app.c:8"}
ROLES = {"barrier": otf2.REGION_ROLE_IMPLICIT_BARRIER, "wait": otf2.REGION_ROLE_CRITICAL}
both_tools = pytest.mark.parametrize("names", [OURS, SCORE_P], ids=["tracefit", "score-p"])


def findings(*options):
    return [finding for finding in json_report("trace", *options)["findings"]
            if finding["kind"] != "unexplained"]


def write_teams(work, names=OURS, ranks=1, serial=0, unit=MS, steps=STEPS):
    """Four threads. work(rank, step, thread) lists what one does before the barrier, as
    ("caller/callee", time). The main thread runs `setup` for the time `serial` before each step."""
    archive = Archive(ranks, 4)
    archive.metrics.append("read during a barrier")
    for rank in range(ranks):
        now = 0
        archive.add(at(rank, 0), (now, "Enter", "main"))
        for step in range(steps):
            if serial:
                archive.call(at(rank, 0), "setup", now, now := now + serial * unit)
            parts = [work(rank, step, thread) for thread in range(4)]
            end = now + unit * max(sum(time for _, time in part) for part in parts)
            for thread, part in enumerate(parts):
                events, time = [], now
                for path, length in part:
                    calls = [names.get(name, name) for name in path.split("/")]
                    events += [(time, "Enter", name) for name in calls]
                    time += length * unit
                    events += [(time, "Leave", name) for name in reversed(calls)]
                events += [(time, "Enter", names["barrier"]), (end, "Metric", 0, 1),
                           (end, "Leave", names["barrier"])]
                archive.call(at(rank, thread), names["team"], now, end, *events)
            now = end
        archive.add(at(rank, 0), (now, "Leave", "main"))

    def describe_constructs(definitions):
        constructs = {archive.regions.get(name): key for key, name in names.items()}
        for row in definitions:
            if row[0] == "Region" and row[1] in constructs:
                row[5:7] = ROLES.get(constructs[row[1]], otf2.REGION_ROLE_CODE), OPENMP

    archive.write(edit=describe_constructs)


def assert_one(kind, function, cost_ms, *options):
    found, = findings(*options)
    assert (found["kind"], found["function"]) == (kind, function)
    assert found["cost_ns"] == pytest.approx(cost_ms * MS, rel=0.01)
    return found


@both_tools
def test_one_thread_has_more_work(names):
    write_teams(lambda rank, step, thread: [("push", 90 if thread == 2 else 10), ("sum", 100)],
                names)
    found = assert_one("imbalance", "push", 600)
    assert found["thread"] == found["cause"]["thread"] == 2 != found["wait"]["thread"]
    assert "thread 2 of rank 0 on node0 works 46 % longer than the mean" in found["text"]
    assert names["barrier"] in found["text"]
    assert_one("imbalance", "push", 300, "--from", "950ms")


@both_tools
def test_imbalance_that_moves_is_not_put_down_to_what_runs_last(names):
    write_teams(lambda rank, step, thread: [("push", 90 if thread == step % 4 else 10),
                                            ("sum", 100)], names, steps=12)
    assert "thread" not in assert_one("imbalance", "push", 720)


@pytest.mark.parametrize("work, unit", [
    (lambda rank, step, thread: [("push", 100)], MS),
    (lambda rank, step, thread: [("push", 120 if thread == 1 else 100)], MS),
    (lambda rank, step, thread: [("push", 60 if thread == step % 4 else 10)], 1000),
], ids=["even", "one slower core", "the barrier's own cost"])
def test_healthy_teams(work, unit):
    write_teams(work, unit=unit, steps=STEPS if unit == MS else 4000)
    assert findings() == []


def test_uneven_threads_cost_nothing_on_a_rank_that_is_early():
    write_teams(lambda rank, step, thread: [("push", 100 if rank or thread == 2 else 10)], ranks=2)
    assert not any("thread" in finding for finding in findings())


@both_tools
def test_waiting_for_a_critical_section_is_no_imbalance(names):
    write_teams(lambda rank, step, thread: [("push", 10), ("wait", 30 * thread),
                                            ("critical/tally", 30)], names)
    found = assert_one("lock", "tally", 900)
    assert names["wait"] in found["text"] and found["cause"]["thread"] != found["wait"]["thread"]


def test_a_lock_costs_nothing_beside_a_thread_that_is_late_anyway():
    write_teams(lambda rank, step, thread: [("push", 400)] if thread == 3 else
                [("wait", 90 * thread), ("critical/tally", 90)])
    assert "lock" not in [finding["kind"] for finding in findings()]


@pytest.mark.parametrize("serial, cost", [(80, 600), (10, None)])
def test_serial_stretch(serial, cost):
    write_teams(lambda rank, step, thread: [("push", 100)], serial=serial)
    assert assert_one("serialisation", "setup", cost) if cost else findings() == []


def test_small_losses_that_add_up_are_said():
    write_teams(lambda rank, step, thread: [("push", 108 if thread == 1 else 100)], serial=12)
    only, = json_report()["findings"]
    assert only["kind"] == "unexplained" and "main one runs setup" in only["listing"][-1]


@pytest.mark.parametrize("names, path", [(OURS, "single/sort"), (SCORE_P, "single/sort"),
                                         (OURS, "sort")])
def test_serial_stretch_in_a_parallel_region(names, path):
    """The last is `master` as GCC has it."""
    def work(rank, step, thread):
        chosen = step % 4 if "single" in path else 0
        return [(path, 80)] * (thread == chosen) + [("push", 100)]

    write_teams(work, names)
    assert_one("serialisation", "sort", 600)


FUNCTIONS = ["main", "update", "merge", "flush", "peek", "std::mutex::lock()"]


def write_sightings(*entries, throttled=(), archive=None):
    """A run of 2 s. An entry has the fields of one in `locks`, with names for regions."""
    write_run([[{name: (400 * MS, 1000) for name in FUNCTIONS[1:]}]], throttled=throttled,
              archive=archive)
    path = pathlib.Path("trace/profile.jsonl")
    header, regions, rank = map(json.loads, path.read_text().splitlines())
    regions["regions"][-1]["mangled"] = "_ZNSt5mutex4lockEv"
    rank["locks"] = [
        {"kind": "mutex", "brief": not holder, "sightings": 100, "ended": 20,
         "wait_ns": 4 * delay * MS, "delay_ns": delay * MS, "spans_ns": [0, 1000 * MS],
         "waiter": [FUNCTIONS.index(name) for name in waiter],
         "holder": [FUNCTIONS.index(name) for name in holder], **dict(*more)}
        for waiter, holder, delay, *more in entries]
    path.write_text("".join(json.dumps(line) + "\n" for line in (header, regions, rank)))


def test_the_holder_is_named_and_stands_for_the_waits_without_one():
    write_sightings((["std::mutex::lock()", "peek"], ["merge", "update"], 500), (["peek"], [], 100))
    found = assert_one("lock", "merge", 600)
    assert "merge runs while a mutex is held" in found["text"] and "in peek" in found["text"]
    assert (found["from_ns"], found["to_ns"]) == (0, 1000 * MS)


def test_the_wait_for_a_mutex_is_a_stretch_of_the_function_that_takes_it():
    archive = Archive(1, 2)
    for name in FUNCTIONS:
        archive.region(name)
    archive.call(at(0, 0), "merge", 150 * MS, 400 * MS)
    archive.call(at(0, 1), "peek", 0, 900 * MS, *(
        (time * MS, record, "flush") for start, end in [(100, 200), (400, 800)]
        for time, record in [(start, "Enter"), (end, "Leave")]))
    write_sightings((["peek"], ["merge"], 500), archive=archive)
    found = assert_one("lock", "merge", 500)
    assert (found["wait"]["from_ns"], found["wait"]["to_ns"]) == (200 * MS, 400 * MS)
    assert (found["cause"]["thread"], found["wait"]["thread"]) == (0, 1)


def test_the_caller_of_several_small_holders_is_named():
    write_sightings(*((["peek"], [*callee, "update", "main"], 150)
                      for callee in ([], ["merge"], ["flush"], ["peek"])))
    assert_one("lock", "update", 600)


@pytest.mark.parametrize("holder", [[], ["main"]], ids=["brief", "throttled"])
def test_without_a_holder_the_waiter_is_named(holder):
    write_sightings((["update", "main"], holder, 500), throttled=["update"])
    assert "threads in update compete" in assert_one("lock", "update", 500)["text"]


@pytest.mark.parametrize("delay, more", [(150, {}), (900, {"ended": 0}), (900, {"sightings": 5})],
                         ids=["little", "parked", "by chance"])
def test_waits_that_are_no_finding(delay, more):
    write_sightings((["peek"], ["merge"], delay, more))
    assert findings() == []
