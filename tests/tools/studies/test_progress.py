"""Progress shows on a terminal, is erased at the end, and never shows elsewhere."""
import contextlib
import os
import pathlib
import pty
import select
import shutil
import subprocess

import pytest

from archives import Archive
from harness import ROOT, TRACEFIT, build, environment, tracefit
from made_up import made_up

ERASE = b"\r\033[K"


class Terminal:
    """Runs the tool with its standard error on a pseudo-terminal."""

    def __init__(self, *arguments, with_output=False, **settings):
        self.master, slave = pty.openpty()
        self.child = subprocess.Popen([TRACEFIT, *arguments], env=environment(**settings),
                                      stdin=subprocess.PIPE, stderr=slave,
                                      stdout=slave if with_output else subprocess.DEVNULL)
        os.close(slave)
        self.seen = b""

    def read(self):
        if not select.select([self.master], [], [], 60)[0]:
            self.child.kill()
            pytest.fail(f"nothing follows {self.seen}")
        with contextlib.suppress(OSError):
            self.seen += os.read(self.master, 1 << 16)
            return True
        return False

    def wait_for(self, work):
        while b"\rtracefit: " + work not in self.seen:
            assert self.read(), self.seen

    def finish(self):
        while self.read():
            pass
        os.close(self.master)
        self.child.stdin.close()
        self.child.wait()
        return self.seen


def hold_up(path):
    """Puts a pipe in a file's place. Returns a function that lets its reader go on."""
    path = pathlib.Path(path)
    data = path.read_bytes()
    path.unlink()
    os.mkfifo(path)
    return lambda: path.write_bytes(data)


@pytest.mark.parametrize("command", [
    ["report"], ["report", "--html=page"], ["export", "--format=csv", "-o", "out"], ["diff", "one"],
    ["scaling", "one"], ["select", "%%", "/bin/true", "--profile"]], ids=lambda words: words[0])
def test_reading_a_profile(command):
    made_up("one", {"solve": 2})
    release = hold_up(made_up("two", *[{"solve": 1}] * 2) + "/profile.jsonl")
    terminal = Terminal(*command, "two")
    terminal.wait_for(b"reading the profile")
    release()
    assert ERASE in terminal.finish().rpartition(b" s)")[2] and terminal.child.returncode == 0


def large_archive():
    def claim_many_events(definitions):
        next(entry for entry in definitions if entry[0] == "Location")[4] = 10**7

    return Archive().call(0, "main", 1, 2).write(edit=claim_many_events)


@pytest.mark.parametrize("command, work", [
    (["report"], b"searching"), (["report", "--html=page", "--force"], b"drawing"),
    (["export", "--format=perfetto", "-o", "/dev/null"], b"exporting"),
    (["slice", "-o", "part"], b"writing")])
def test_passes_over_the_events(command, work):
    seen = Terminal(*command, large_archive()).finish()
    assert b"\rtracefit: " + work + b"   0 %" in seen and ERASE in seen.rpartition(b" s)")[2]
    assert "\r" not in tracefit(*command, "trace", status=None).stderr


def test_output_to_the_terminal_is_left_alone():
    seen = Terminal("export", "--format=perfetto", "-o", "-", large_archive(),
                    with_output=True).finish()
    assert b"traceEvents" in seen and b"exporting" not in seen


def test_an_error_takes_the_place_of_the_line():
    path = pathlib.Path(made_up("run", {"solve": 1}), "profile.jsonl")
    path.write_text("{")
    release = hold_up(path)
    terminal = Terminal("report", "run")
    terminal.wait_for(b"reading the profile")
    release()
    assert ERASE + b"tracefit: run/profile.jsonl:1" in terminal.finish()


def test_recovering():
    pause = build(pathlib.Path(__file__).with_name("pause.c"), "-shared", "-fPIC", traced=False)
    shutil.copytree(ROOT / "tests" / "integration" / "flush" / "golden", "dead",
                    ignore=shutil.ignore_patterns("*.json*"))
    terminal = Terminal("recover", "dead", LD_PRELOAD=pause)
    terminal.wait_for(b"recovering 100 %")
    terminal.child.stdin.close()
    assert ERASE + b"tracefit: the trace is" in terminal.finish()
