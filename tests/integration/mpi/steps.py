"""Runs the programs of bypass.h, and tells from their steps whether an arrow is right."""
import collections
import fcntl
import pathlib

from harness import Trace, build, mpirun, record, run, tracefit
from jobs import HERE, arrows
from otf2 import events


def program_with_failures(name, compiler):
    failing = build(HERE / "failing.c", "-shared", "-fPIC", compiler=compiler, traced=False)
    return build(HERE / f"{name}.c", "-Wl,--no-as-needed", str(failing), "-ldl", compiler=compiler)


def recovered(images):
    """A launcher may return before its ranks have gone, and those lock their images."""
    for path in images.rglob("*.image"):
        with open(path) as image:
            fcntl.flock(image, fcntl.LOCK_SH)
    [directory] = {image.parent for image in images.rglob("*.image")}
    tracefit("recover", directory)
    return Trace(directory)


def stepped_job(name, case, amount=0, ranks=2, mpi="openmpi", aborts=False, **settings):
    command = [*mpirun(ranks, mpi), program_with_failures(name, f"mpicc.{mpi}"), case, amount]
    if not aborts:
        return record(*command, **settings)
    images = pathlib.Path("images").absolute()
    result = run(*command, output="trace", persist=images, overhead="off", ABORT=1, status=None,
                 **settings)
    trace = recovered(images)
    assert trace.calls(0)[-1][0][-1] == "MPI_Abort", result.stderr
    trace.result = result
    return trace


def steps_by_event(trace):
    """(rank, event, its step or None) for each event of MPI."""
    for location, stream in trace.events.items():
        stack = []
        for event in stream:
            if isinstance(event, events.Enter):
                stack.append(event.region.name)
            elif isinstance(event, events.Leave):
                stack.pop()
            elif type(event).__name__.startswith(("Mpi", "NonBlocking")):
                digits = "".join(name for name in stack if len(name) == 1)
                yield location & 0xffffffff, event, int(digits, 16) if digits else None


def right_steps(trace):
    """The steps of all arrows, and those of all collectives, each of which has to lie in one."""
    step_at, series = {}, collections.defaultdict(lambda: collections.defaultdict(list))
    begun = {}
    for rank, event, step in steps_by_event(trace):
        step_at[rank, event.time] = step
        if isinstance(event, events.NonBlockingCollectiveRequest):
            begun[rank, event.request_id] = event.time, step
        elif isinstance(event, events.NonBlockingCollectiveComplete):
            series[event.communicator][rank].append(begun[rank, event.request_id])
        elif isinstance(event, events.MpiCollectiveEnd):
            series[event.communicator][rank].append((event.time, step))
    messages, collectives = [], []
    for arrow in arrows(trace):
        step = step_at[arrow.sender, arrow.sent]
        assert step == step_at[arrow.receiver, arrow.received], arrow
        messages += [step] * (step is not None)
    for comm, members in series.items():
        first, *others = ([step for _, step in sorted(one)] for one in members.values())
        assert len(members) == len(comm.group.members) and all(one == first for one in others)
        collectives += first
    return sorted(messages), sorted(collectives)


def slips(trace):
    """The warning that the ranks' counts disagree, or ""."""
    found = [warning for warning in trace.summary["warnings"] if "calls disagree" in warning]
    assert len(found) <= 1
    return "".join(found)
