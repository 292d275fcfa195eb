"""Runs MPI jobs, and pairs the messages of their traces as any OTF2 reader would."""
import collections
import json
import pathlib

import pytest
from harness import TRACEFIT, build, mpirun, record
from otf2 import events
from otf2.definitions import Comm, InterComm

# In OTF2 3.0.2, InterComm inherits the fields of Comm by mistake, and wants its parent to be
# another InterComm. So it cannot be read.
InterComm._fields = tuple(field._replace(type=Comm) if field.name == "parent" else field
                          for field in InterComm._fields[:1] + InterComm._fields[-4:])

HERE = pathlib.Path(__file__).parent
both = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
Arrow = collections.namedtuple("Arrow", "sender receiver tag bytes comm sent received")


def program(name, mpi="openmpi", traced=False):
    return build(HERE / f"{name}.c", "-pthread", compiler=f"mpicc.{mpi}", traced=traced)


def traced(*command):
    return [TRACEFIT, "run", "--", *command]


def job(name, case, amount=0, ranks=2, mpi="openmpi", **settings):
    return record(*mpirun(ranks, mpi), *traced(program(name, mpi), case, amount), **settings)


def each_its_own(*commands):
    """The words for a job with one rank for each command."""
    return [*mpirun(1), *commands[0]] + [word for command in commands[1:]
                                         for word in [":", "-n", "1", *command]]


def within_calls(trace):
    """(rank, the innermost call's Enter, event) for each event of MPI."""
    for location, stream in trace.events.items():
        stack = []
        for event in stream:
            if isinstance(event, events.Enter):
                stack.append(event)
            elif isinstance(event, events.Leave):
                stack.pop()
            elif type(event).__name__.startswith(("Mpi", "NonBlocking")):
                assert stack and stack[-1].region.name.startswith("MPI_")
                yield location & 0xffffffff, stack[-1], event


def world_rank(comm, own, peer):
    groups = [comm.groupA, comm.groupB] if hasattr(comm, "groupA") else [comm.group]
    members = [[location._ref for location in group.members] for group in groups]
    return (members[-1] if own in members[0] else members[0])[peer]


def arrows(trace):
    """By the time of sending."""
    all_events = list(within_calls(trace))
    posts = {(rank, event.request_id): (event.time, position)
             for position, (rank, _, event) in enumerate(all_events)
             if isinstance(event, events.MpiIrecvRequest)}
    sends, receives = collections.defaultdict(list), collections.defaultdict(list)
    for position, (rank, _, event) in enumerate(all_events):
        when = event.time, position
        if isinstance(event, (events.MpiSend, events.MpiIsend)):
            peer = world_rank(event.communicator, rank, event.receiver)
            sends[event.communicator, rank, peer, event.msg_tag].append((when, event))
        elif isinstance(event, (events.MpiRecv, events.MpiIrecv)):
            peer = world_rank(event.communicator, rank, event.sender)
            when = posts[rank, event.request_id] if isinstance(event, events.MpiIrecv) else when
            receives[event.communicator, peer, rank, event.msg_tag].append((when, event))
    assert sends.keys() == receives.keys()
    found = []
    for channel, sent in sends.items():
        comm, sender, receiver, tag = channel
        for (_, send), (_, receive) in zip(sorted(sent), sorted(receives[channel]), strict=True):
            assert send.msg_length == receive.msg_length
            found.append(Arrow(sender, receiver, tag, send.msg_length, comm.name, send.time,
                               receive.time))
    assert len(found) == trace.summary["mpi"]["messages_kept"]
    return sorted(found, key=lambda arrow: arrow.sent)


def sizes(trace):
    return [arrow.bytes for arrow in arrows(trace)]


def collectives(trace, rank):
    """(operation, bytes sent, bytes received)."""
    return [(str(event.collective_op).split(".")[-1], event.size_sent, event.size_received)
            for own, _, event in within_calls(trace) if own == rank and hasattr(event, "size_sent")]


def attributes(trace, name, rank=0):
    """Those of each call of one function."""
    return [{key.name: value for key, value in (event.attributes or {}).items()}
            for event in trace.events[rank]
            if isinstance(event, events.Enter) and event.region.name == name]


def counts(trace):
    return {entry["name"]: entry["calls"] for entry in trace.summary["functions"]
            if entry["class"].startswith("mpi")}


def sent(trace):
    """(sender, receiver) -> (messages, bytes), from the profile."""
    lines = map(json.loads, (trace.directory / "profile.jsonl").read_text().splitlines())
    return {(line["rank"], peer): (messages, size)
            for line in lines for peer, messages, size in line.get("sent", [])}


def has_everything(trace):
    totals = trace.summary["mpi"]
    return (totals["messages_kept"], totals["collectives_kept"]) == (totals["messages"],
                                                                     totals["collectives"])


def warns(trace, text):
    return any(text in warning for warning in trace.summary["warnings"])
