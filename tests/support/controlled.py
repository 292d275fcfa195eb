"""What the tests of levels, rules and live control share."""
import collections
import pathlib
import select
import textwrap
import time

import otf2

from harness import SHARED, Trace, build, record, tracefit

CONTROLLED = SHARED / "controlled"
BURST, BETWEEN = "(compute burst)", "(between bursts)"
PATIENCE = 40


def config(text, name="rules.ini"):
    pathlib.Path(name).write_text(textwrap.dedent(text))
    return name


def steps(*arguments, rules=None, compiler="clang-22", **settings):
    if rules:
        settings["config"] = config(rules)
    return record(build(CONTROLLED / "steps.c", compiler=compiler), *arguments,
                  **{"buffer_size": "2M", **settings})


def names(trace, location=0):
    return collections.Counter(path[-1] for path, _, _ in trace.calls(location))


def leaves(trace, parent="step", location=0):
    """For each call of `parent` in the timeline, how many leaves lie beneath it."""
    counts = []
    for path, _, _ in trace.calls(location):
        if path[-1] == parent:
            counts.append(0)
        elif path[-1] == "leaf" and parent in path:
            counts[-1] += 1
    return counts


def events(trace, kind, location=0):
    return [event for event in trace.events[location] if type(event) is getattr(otf2.events, kind)]


def levels(trace, location=0):
    return [event.string for event in events(trace, "ParameterString", location)
            if event.parameter.name == "detail level"]


def attribute_sum(trace, name, location=0):
    return sum(value for event in events(trace, "Enter", location)
               for key, value in (event.attributes or {}).items() if key.name == name)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def read_line(child):
    assert select.select([child.stdout], [], [], PATIENCE)[0]
    return child.stdout.readline().strip()


def stderr():
    return pathlib.Path("stderr").read_text()


class Puppet:
    """A running puppet.c."""

    def __init__(self, child):
        self.child, self.pid = child, child.pid
        assert read_line(child) == "ready", stderr()

    def tell(self, line):
        self.child.stdin.write(line + "\n")
        self.child.stdin.flush()

    def answer(self):
        return int(read_line(self.child))

    def do(self, *lines):
        for line in lines:
            self.tell(line)
            answer = self.answer()
        return answer

    def ctl(self, *words, **options):
        return tracefit("ctl", self.pid, *words, **options)

    def snapshot(self):
        return Trace(self.ctl("snapshot").stdout.splitlines()[-1])

    def finish(self):
        self.child.stdin.close()
        assert self.child.wait(PATIENCE) == 0, stderr()
        return Trace("trace")
