"""Levels, rules and snapshots in MPI jobs."""
import pathlib
import subprocess
import sys
import time

import pytest

from controlled import (BETWEEN, BURST, PATIENCE, attribute_sum, config, events, names,
                        read_line, stderr)
from harness import TRACEFIT, Trace, build, mpirun, record, tracefit

HERE = pathlib.Path(__file__).parent


def ring():
    return build(HERE / "ring.c", compiler="mpicc.openmpi")


def mpi_calls(trace):
    return sum(entry["calls"] for name, entry in trace.functions.items() if name.startswith("MPI_"))


def steps_of(trace, kind, rank):
    """ring.c sends three messages in a step, whose lengths tell which that was."""
    return [event.msg_length / 3 for event in events(trace, kind, rank)
            if event.msg_length % 3 == 0]


@pytest.mark.parametrize("base", ["off", "count", "burst"])
def test_messages_stay_paired_when_ranks_select_differently(base):
    trace = record(*mpirun(2), ring(), 10, level=base, config=config("""
        [region step]
        full = 2-4, 8
        [region step]
        ranks = 1
        full = 3-6, 8-9"""))
    assert [names(trace, rank)["MPI_Sendrecv"] for rank in (0, 1)] == [12, 18]
    for rank in 0, 1:
        assert steps_of(trace, "MpiSend", rank) == steps_of(trace, "MpiRecv", rank) == [3, 4, 8]
        assert len(events(trace, "MpiCollectiveEnd", rank)) == 3


def test_burst_leaves_no_blind_stretch():
    trace = record(*mpirun(2), ring(), 20, level="burst", burst_threshold="1ms")
    assert sum(attribute_sum(trace, "mpi_calls", rank) for rank in (0, 1)) == mpi_calls(trace)
    in_mpi = sum(entry["exclusive_ns"] for name, entry in trace.functions.items()
                 if name.startswith("MPI_"))
    summed = sum(attribute_sum(trace, "mpi_ns", rank) for rank in (0, 1))
    assert summed == pytest.approx(in_mpi, rel=0.02)
    for rank in 0, 1:
        calls = trace.calls(rank)
        assert {path for path, _, _ in calls} == {(BURST,), (BETWEEN,)}
        assert names(trace, rank)[BURST] >= 20
        assert min(end - start for path, start, end in calls if path == (BURST,)) > 0.99e6
        assert max(after[1] - before[2] for before, after in zip(calls, calls[1:])) < 100
        assert not events(trace, "MpiSend", rank)


def test_bursts_nest_in_the_invocations_that_ask_for_them():
    trace = record(*mpirun(2), ring(), 6, level="count", burst_threshold="1ms",
                   config=config("[region step]\nburst = 1-3, 5\nfull = 4"))
    paths = [path for path, _, _ in trace.calls()]
    assert paths.count(("main", "step")) == 5
    assert paths.count(("main", "step", BURST)) >= 4
    assert names(trace)["MPI_Sendrecv"] == 3
    assert attribute_sum(trace, "mpi_calls") == 4 * 4


@pytest.mark.parametrize("cap, counted", [("burst", 30), ("count", 30), ("off", 0)])
def test_a_cap_on_mpi_leaves_the_functions(cap, counted):
    trace = record(*mpirun(2), ring(), 5, level_mpi=cap)
    assert names(trace)["exchange"] == 5
    assert not [name for name in names(trace) if name.startswith("MPI_")]
    assert not events(trace, "MpiSend")
    assert trace.functions.get("MPI_Sendrecv", {"calls": 0})["calls"] == counted
    assert (attribute_sum(trace, "mpi_calls") >= 20) == (cap == "burst")


def test_a_cap_on_functions_leaves_mpi():
    trace = record(*mpirun(2), ring(), 5, level_functions="count")
    assert all(name.startswith("MPI_") for name in names(trace))
    assert steps_of(trace, "MpiSend", 0) == [1, 2, 3, 4, 5]


def test_a_rule_can_name_an_mpi_call():
    trace = record(*mpirun(2), ring(), 5, level="off",
                   config=config("[region MPI_Sendrecv]\nfull = 4-6"))
    assert trace.tree() == "MPI_Sendrecv\n" * 3
    assert steps_of(trace, "MpiRecv", 1) == [2]


def test_rules_need_no_rebuild():
    plain = build(HERE / "ring.c", compiler="mpicc.openmpi", traced=False)
    trace = record(*mpirun(2), TRACEFIT, "run", "--", plain, 5, level="burst",
                   config=config("[region MPI_Sendrecv]\nfull = 4-6"))
    assert names(trace)["MPI_Sendrecv"] == 15 and "MPI_Allreduce" not in names(trace)
    assert names(trace)[BURST] >= 5
    assert steps_of(trace, "MpiRecv", 1) == [2]


def test_one_rank_gets_a_snapshot_of_all(start):
    job = start(*mpirun(3), ring(), 100000, "stop")
    pid = read_line(job)
    assert "rank 0 of 3" in tracefit("ctl", pid, "status").stdout
    whole = Trace(tracefit("ctl", pid, "snapshot", "--wait", "60s").stdout.splitlines()[-1])
    own = Trace(tracefit("ctl", pid, "snapshot", "--own").stdout.splitlines()[-1])
    pathlib.Path("stop").touch()
    assert job.wait(PATIENCE) == 0, stderr()
    assert whole.summary["missing_ranks"] == [] and own.summary["missing_ranks"] == [1, 2]
    assert all(steps_of(whole, "MpiRecv", rank)[:4] == [1, 2, 3, 4] for rank in range(3))
    assert Trace("trace").summary["complete"]
    assert not list(pathlib.Path("trace").glob(".*"))


def test_ranks_share_a_rules_snapshot_and_all_wait_for_its_script():
    pathlib.Path("tune.py").write_text(
        "import os\nopen('runs', 'a').write('x')\n"
        "open(os.environ['TRACEFIT_CONFIG'], 'w').write('[region step]\\nfull = 4')")
    trace = record(*mpirun(2), ring(), 5, level="count", config=config(f"""
        [region step]
        limit = 1
        script = {sys.executable} tune.py
        reload = yes"""))
    assert pathlib.Path("runs").read_text() == "x"
    assert Trace("trace/snapshot-step-1").functions["step"]["calls"] == 2
    assert steps_of(trace, "MpiRecv", 0) == steps_of(trace, "MpiRecv", 1) == [1, 4]


def test_a_snapshot_just_before_the_end_has_all_ranks(start):
    job = start(*mpirun(3), ring(), 100000, "stop")
    asker = subprocess.Popen([TRACEFIT, "ctl", read_line(job), "snapshot", "--wait", "600s"],
                             stdout=subprocess.PIPE, text=True)
    request = pathlib.Path("trace/.tracefit-request")
    while not request.is_symlink() and asker.poll() is None:
        time.sleep(0.001)
    pathlib.Path("stop").touch()
    assert job.wait(PATIENCE) == 0, stderr()
    snapshot = Trace(asker.communicate(timeout=PATIENCE)[0].splitlines()[-1])
    assert snapshot.summary["missing_ranks"] == []


def test_a_snapshot_does_not_wait_for_ranks_that_have_ended(start):
    deaf = ["env", "TRACEFIT_CONTROL=no"]
    job = start(*mpirun(1), ring(), 100000, "stop", ":", "-n", 1, *deaf, ring(), 100000, "stop")
    asker = subprocess.Popen([TRACEFIT, "ctl", read_line(job), "snapshot", "--wait", "600s"],
                             stdout=subprocess.PIPE, text=True)
    while not pathlib.Path("trace/.tracefit-request").is_symlink():
        assert asker.poll() is None
        time.sleep(0.01)
    pathlib.Path("stop").touch()
    assert job.wait(PATIENCE) == 0, stderr()
    snapshot = Trace(asker.communicate(timeout=PATIENCE)[0].splitlines()[-1])
    assert snapshot.summary["missing_ranks"] == [1]
    assert not list(snapshot.directory.glob(".*"))
