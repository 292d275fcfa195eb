"""MPI jobs that end badly: three ranks of unequal size."""
import fcntl
import json
import os
import pathlib
import shutil
import signal
import subprocess

import harness
import pytest
from cases import CASES, counts, limits, recover

WORK = 10000 + 100000 + 1000000


def program():
    return harness.build(CASES / "ranks.c", "-fno-optimize-sibling-calls", compiler="mpicc.openmpi")


def launch(*command, **settings):
    # The launcher's second between SIGTERM and SIGKILL is too short for a machine under load.
    return harness.run(*command, output="trace", overhead="off", buffer_size="8M",
                       OMPI_MCA_odls_base_sigkill_timeout=2, **settings)


def run(case, **settings):
    return launch(*harness.mpirun(3), program(), case, **settings)


def without_flush():
    os.mkdir("lonely")
    shutil.copy(harness.BUILD / "lib" / "libtracefit.so.0", "lonely")
    return os.path.abspath("lonely")


def open_calls(rank):
    lines = [json.loads(line) for line in open("trace/profile.jsonl")]
    names = [region["name"] for line in lines for region in line.get("regions", [])]
    (paths,) = [line["threads"][0]["paths"] for line in lines if line.get("rank") == rank]
    return {names[region] for _, region, *_, flags in paths if flags & 4}


@pytest.mark.parametrize("case,status,number", [
    ("aborts", 6, signal.SIGTERM), ("crashes", 128 + signal.SIGSEGV, signal.SIGSEGV),
    ("one_exits", 6, signal.SIGTERM), ("time_limit", 1, signal.SIGTERM)])
def test_every_rank_leaves_its_image(case, status, number):
    trace = recover(run(case, status=status))
    assert (trace.summary["missing_ranks"], trace.summary["signal"]) == ([], number)
    assert counts(trace)["work"] == WORK
    assert open_calls(1) == open_calls(2) == {"case_" + case, "wait_for_ever", "MPI_Recv"}


def test_ranks_that_are_killed_while_they_save_leave_whole_images():
    run("killed_while_saving", status=128 + signal.SIGKILL, **harness.interposing("mkdir"))
    for rank in range(3):
        with open(f"saving-{rank}") as mark:
            fcntl.flock(mark, fcntl.LOCK_EX)
    harness.tracefit("recover", "trace")
    trace = harness.Trace()
    assert not trace.summary["missing_ranks"] and trace.functions["work"]["kept"] == WORK


def test_recover_waits_for_an_image_that_is_being_written():
    run("finalizes", LD_LIBRARY_PATH=without_flush())
    path = pathlib.Path("trace/rank-2.image")
    whole = path.read_bytes()
    with path.open("wb", buffering=0) as image:
        fcntl.flock(image, fcntl.LOCK_EX)
        image.write(whole[:5000])
        recovery = subprocess.Popen([harness.TRACEFIT, "recover", "trace"], stderr=subprocess.PIPE,
                                    text=True)
        assert "waiting for ranks" in recovery.stderr.readline()
        image.write(whole[5000:])
    recovery.communicate(timeout=120)
    assert recovery.returncode == 0 and harness.Trace().functions["work"]["kept"] == WORK


def test_no_rank_calls_finalize():
    result = run("none_finalizes", status=1)
    assert "without MPI_Finalize" in result.stderr
    assert counts(recover(result))["work"] == WORK


def test_one_rank_cannot_write():
    result = run("one_cannot_write")
    assert not pathlib.Path("trace/traces.otf2").exists()
    assert "tracefit recover" in result.stderr
    harness.tracefit("recover", "trace")
    assert counts(harness.Trace())["work"] == WORK


def test_one_rank_cannot_load_the_flush():
    lonely = "LD_LIBRARY_PATH=" + without_flush()
    result = launch(*harness.mpirun(2), program(), "finalizes", ":",
                    "-n", 1, "env", lonely, program(), "finalizes")
    trace = recover(result)
    assert trace.summary["complete"] and counts(trace)["work"] == WORK


def test_ranks_that_checkpoint_get_a_normal_trace():
    run("checkpoints")
    assert counts(harness.Trace())["checkpoint"] == 6
    assert os.listdir() == ["trace"] and not list(pathlib.Path().glob("*/*.image"))


def test_a_fork_inside_an_mpi_call():
    run("forks_in_a_call")
    trace = harness.Trace()
    assert counts(trace)["work"] == WORK and limits(trace) == {"forks": 3}
