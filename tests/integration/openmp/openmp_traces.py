"""What the tests of both OpenMP runtimes ask of a trace."""
import collections
import pathlib

import otf2

HERE = pathlib.Path(__file__).parent
CONSTRUCTS = HERE / "constructs.c"


def line_of(mark):
    lines = CONSTRUCTS.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"/* {mark} */"))


def kind_of(name):
    return name.split(" @ ")[0]


def calls_by_kind(trace):
    calls = collections.Counter()
    for entry in trace.summary["functions"]:
        calls[kind_of(entry["name"])] += entry["calls"]
    return calls


def events_of(trace, kind):
    return [event for events in trace.events.values() for event in events
            if isinstance(event, kind)]


def team_sizes(trace):
    """The size of each run of a parallel region that the trace has."""
    begins = collections.Counter(len(event.thread_team.group.members)
                                 for event in events_of(trace, otf2.events.ThreadTeamBegin))
    assert all(count % size == 0 for size, count in begins.items())
    return {size: count // size for size, count in begins.items()}
