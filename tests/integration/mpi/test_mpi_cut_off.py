"""Jobs that are cut off with messages in flight, and their images: nothing looks out of step."""
import gzip
import os
import pathlib
import random
import signal
import subprocess

import pytest
from harness import Trace, environment, mpirun, tracefit
from jobs import HERE, both, collectives, program, sent, sizes, traced
from steps import recovered, right_steps, slips

TIMEOUT = 120


def check_sound(trace):
    assert not slips(trace) and trace.summary["missing_ranks"] == []


@both
def test_snapshots_and_a_kill_in_the_middle_of_traffic(mpi):
    command = [*mpirun(2, mpi), *traced(program("messages", mpi), "busy", 5)]
    images = pathlib.Path("images").absolute()
    settings = environment(output="trace", buffer_size="1M", overhead="off", persist=images)
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL, text=True,
                          stdout=subprocess.PIPE, env=settings) as job:
        try:
            pid = int(job.stdout.readline())
            for _ in range(3):
                path = tracefit("ctl", pid, "snapshot", "--wait", "60s").stdout.splitlines()[-1]
                check_sound(Trace(path))
            os.kill(pid, signal.SIGKILL)
        finally:
            pathlib.Path("stop").touch()
            job.wait(TIMEOUT)
    trace = recovered(images)
    check_sound(trace)
    assert trace.summary["mpi"]["messages_kept"] > 0


def golden_images(version):
    """Of `ABORT=1 TRACEFIT_BUFFER_SIZE=256K mpirun -n 2 bypass CASE`."""
    images = [gzip.decompress((HERE / "golden" / f"version-{version}-{rank}.image.gz").read_bytes())
              for rank in range(2)]
    assert all(image.startswith(b"TRACEFIT" + version.to_bytes(4, "little")) for image in images)
    return [bytearray(image) for image in images]


def recover(images, directory="trace", **options):
    pathlib.Path(directory).mkdir()
    for rank, image in enumerate(images):
        pathlib.Path(directory, f"rank-{rank}.image").write_bytes(image)
    return tracefit("recover", directory, **options)


def test_images_of_version_1_keep_all_their_arrows():
    """Of the case `unreceived`. They have no counts to compare."""
    recover(golden_images(1))
    trace = Trace()
    assert right_steps(trace) == ([*range(12), 12, 12, 14, 14], [13, 15]) and not slips(trace)
    assert sent(trace) == {(0, 1): (28, 112), (1, 0): (2, 8)}
    assert collectives(trace, 0) == [("BARRIER", 0, 0)] * 2


@pytest.mark.parametrize("version", [2, 3])
def test_later_images_are_checked(version):
    """Of the case `one_send`. Version 3 has its messages in fused records."""
    recover(golden_images(version))
    trace = Trace()
    assert right_steps(trace) == ([4, 4, 6, 6], [5, 7]) and "sends: 3, receives: 4" in slips(trace)


def test_images_of_version_4_keep_their_windows():
    """Of `windows world 3000 1500`, not rebuilt, with TRACEFIT_TABLE_SHARE=72%."""
    recover(golden_images(4))
    trace = Trace()
    assert len(trace.summary["windows"]) == 15 and not trace.summary["warnings"]
    assert len(sizes(trace)) == 619 and sizes(trace).count(777) == 4


def test_images_of_version_5_keep_callers_and_samples():
    """Of sampling/callers.c under `tracefit run`, with MPI_Abort at its end. Its file is gone, and
    its callers have filled the tables."""
    recover(golden_images(5))
    stacks = tracefit("export", "--format", "folded", "-o", "-", "trace").stdout.splitlines()
    assert sum(";MPI_Barrier " in stack for stack in stacks) == 28
    assert max(stack.count(";") for stack in stacks) > 8
    trace = Trace()
    assert trace.functions["MPI_Barrier"]["calls"] == 40016 and trace.summary["sampling"]["samples"]


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_damaged_images_do_not_end_recovery(version):
    draw = random.Random(12)
    for attempt in range(25):
        images = golden_images(version)
        image = draw.choice(images)
        used = [at for at in range(5000, len(image)) if image[at]]
        for at in draw.sample(used, 60):
            image[at] = draw.randrange(256)
        assert recover(images, f"trace-{attempt}", status=None).returncode >= 0
