"""With TRACEFIT_PERSIST the trace outlives SIGKILL; and a short soak."""
import json
import os
import pathlib
import random
import shutil
import signal
import subprocess
import time

import harness
import pytest
from cases import build, counts, limits, recover

KILLS = 300


def start(threads, **settings):
    child = subprocess.Popen(
        [build("soak.c", "xray"), str(threads), "0"], stdout=subprocess.PIPE,
        env=harness.environment(persist="kept", buffer_size="256K", overhead="off", **settings))
    assert child.stdout.readline(), "each thread has done a step"
    return child


def kill(child):
    child.kill()
    child.communicate()
    assert child.returncode == -signal.SIGKILL


def test_sigkill_at_random_moments():
    chance = random.Random(5)
    reduced = 0
    for attempt in range(KILLS):
        threads = chance.randint(1, 2)
        child = start(threads, reduce=chance.choice(["duration", "duration", "depth,duration"]))
        time.sleep(chance.uniform(0, 0.012))
        kill(child)
        harness.tracefit("recover", "kept")
        harness.tracefit("check", "kept")
        summary = json.loads(pathlib.Path("kept/summary.json").read_text())
        calls = {entry["name"]: entry["calls"] for entry in summary["functions"]}
        assert (summary["state"], summary["complete"]) == ("killed", False)
        assert 0 <= 9 * calls["step"] - calls["branch"] <= 9 * threads
        assert 0 <= 10 * calls["branch"] - calls["leaf"] <= 10 * threads
        assert [line for line in summary["warnings"] if "damage" in line] == []
        assert summary["calls_kept"] > 0
        reduced += bool(summary["reductions"])
        if attempt % 30 == 0:
            trace = harness.Trace("kept")
            assert {path for path, _, _ in trace.calls()} <= {
                ("step",), ("step", "branch"), ("step", "branch", "leaf")}
        shutil.rmtree("kept")
    assert reduced > 0 and os.listdir() == []


def test_recover_leaves_a_running_process_alone():
    child = start(1)
    try:
        harness.tracefit("recover", "kept", status=None)
        assert [path.suffix for path in pathlib.Path("kept").iterdir()] == [".image"]
    finally:
        kill(child)


def test_the_file_is_removed_after_a_good_flush():
    trace = harness.record(build("soak.c", "xray"), 1, 100, persist="kept/deep")
    assert counts(trace)["step"] == 100 and os.listdir("kept/deep") == []


def test_after_a_crash_both_places_have_the_image():
    result = harness.run(build("deaths.c", "xray"), "plain", int(signal.SIGTERM), persist="kept",
                         output="trace", buffer_size="1M", status=-signal.SIGTERM)
    harness.tracefit("recover", "kept")
    kept = harness.Trace("kept")
    assert kept.summary["signal"] == signal.SIGTERM and kept.tree() == recover(result).tree()


@pytest.mark.parametrize("before,place,cause", [
    ((), "file/below", "Not a directory"), (("prlimit", "--fsize=4096"), ".", "File too large")])
def test_a_place_that_cannot_hold_the_buffer_stops_the_program(before, place, cause):
    pathlib.Path("file").touch()
    result = harness.run(*before, build("soak.c", "xray"), 1, 100, persist=place, status=2)
    assert "TRACEFIT_PERSIST" in result.stderr and cause in result.stderr
    assert not result.stdout and os.listdir() == ["file"]


@pytest.mark.parametrize("hook", ["xray", "gcc"])
def test_a_short_soak_has_exact_counts_and_flat_memory(hook):
    trace = harness.record(build("soak.c", hook), 4, 50000, buffer_size="1M")
    assert counts(trace) == {"step": 200000, "branch": 1800000, "leaf": 18000000}
    assert trace.summary["reductions"] and not limits(trace)
    early, late = map(int, trace.result.stdout.split())
    assert late - early <= 128  # pages; the monitor thread touches its tables as it needs them
