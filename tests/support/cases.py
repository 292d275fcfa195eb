"""Runs a case of a test program both untraced and traced, and holds the two to the same result."""
import functools
import pathlib
import shlex
import tempfile
import textwrap

import harness

CASES = harness.SHARED / "cases"

# Name -> the flags of `tracefit cc`, the C compiler, the C++ compiler.
HOOKS = {
    "xray": ([], harness.CLANG, harness.CLANGXX),
    "gcc": ([], "gcc", "g++"),
    "instrument": (["--hook=instrument-functions"], "gcc", "g++"),
    "clang": (["--hook=instrument-functions"], harness.CLANG, harness.CLANGXX),
}


@functools.cache
def build(source, hook, *flags, traced=True):
    options, c, cxx = HOOKS[hook]
    source = CASES / source
    program = pathlib.Path(tempfile.mkdtemp(dir=harness.PROGRAMS)) / source.stem
    wrapper = [harness.TRACEFIT, "cc", *options] if traced else []
    harness.run(*wrapper, cxx if source.suffix == ".cpp" else c, "-O2", "-pthread",
                "-fno-optimize-sibling-calls", source, "-o", program, *flags)
    return program


def same_as_untraced(source, hook, *arguments, flags=(), before=(), status=0, **settings):
    """Returns the traced run's result. Its output directory is `trace`."""
    plain = build(source, "gcc" if HOOKS[hook][1] == "gcc" else "xray", *flags, traced=False)
    expected = harness.run(*before, plain, *arguments, status=status, timeout=60)
    settings = {"output": "trace", "overhead": "off", "buffer_size": "4M", **settings}
    result = harness.run(*before, build(source, hook, *flags), *arguments, status=status,
                         timeout=60, **settings)
    assert result.stdout == expected.stdout
    assert [line for line in result.stderr.splitlines()
            if not line.startswith("tracefit: ")] == expected.stderr.splitlines()
    return result


def traced(source, hook, *arguments, **options):
    """The same for a run that must leave a whole trace and no image."""
    result = same_as_untraced(source, hook, *arguments, **options)
    assert "recover" not in result.stderr
    assert not list(pathlib.Path().glob("**/*.image*"))
    assert [path.name for path in pathlib.Path().glob("trace*")] == ["trace"]
    trace = harness.Trace()
    assert trace.summary["complete"]
    trace.result = result
    return trace


def recover(result):
    """Runs the command that a dying job has printed, which it must have done once."""
    (command,) = [line.split("run: ")[1] for line in result.stderr.splitlines()
                  if line.startswith("tracefit: ") and "tracefit recover" in line]
    words = shlex.split(command)
    harness.tracefit(*words[1:])
    return harness.Trace(words[2])


def tree(text):
    return textwrap.dedent(text).lstrip("\n")


def counts(trace):
    return {name: entry["calls"] for name, entry in trace.functions.items()}


def limits(trace):
    return {entry["name"]: entry["count"] for entry in trace.summary["limits"]}


def thread(index):
    """The location of a thread of rank 0."""
    return index << 32
