"""Starts programs that the tests talk to while they run."""
import os
import signal
import subprocess

import pytest

from controlled import CONTROLLED, Puppet
from harness import build, environment


@pytest.fixture
def start():
    children = []

    def start(*command, **settings):
        with open("stderr", "w") as errors:
            children.append(subprocess.Popen(
                [str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                stderr=errors, text=True, start_new_session=True,
                env=environment(**{"output": "trace", "overhead": "off", "buffer_size": "2M",
                                   **settings})))
        return children[-1]

    yield start
    for child in children:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


@pytest.fixture
def puppet(start):
    return lambda *prefix, **settings: Puppet(
        start(*prefix, build(CONTROLLED / "puppet.c", "-pthread"), **settings))
