"""Builds and samples the programs of this folder."""
import functools
import json
import pathlib
import shutil
import tempfile

from harness import PROGRAMS, run, tracefit

HERE = pathlib.Path(__file__).parent


def copy_sources(folder):
    for name in ("nest.c", "kernel.h", "nest.f90"):
        shutil.copy(HERE / name, folder)


def sample(*command, output="trace"):
    return tracefit("run", "--", *command, output=output, sample_period="200us")


@functools.cache
def sampled(compiler="gcc", source="nest.c", *flags):
    """The trace of a program, which lies beside it with a copy of the sources."""
    folder = pathlib.Path(tempfile.mkdtemp(dir=PROGRAMS))
    copy_sources(folder)
    modules = ["-J", folder] if compiler == "gfortran" else []
    run(compiler, "-O2", "-g", *flags, *modules, folder / source, "-o", folder / "nest")
    sample(folder / "nest", output=folder / "trace")
    return folder / "trace"


def line_of(name, mark):
    lines = (HERE / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1)
                if f"/* {mark}" in line or f"! {mark}" in line)


def profile_of(trace):
    """The header and the regions."""
    header, regions = (pathlib.Path(trace) / "profile.jsonl").read_text().splitlines()[:2]
    return json.loads(header), json.loads(regions)["regions"]


def lines_text(trace="trace", *flags):
    text = tracefit("report", "--lines", *flags, trace).stdout
    return text[text.index("Hot lines"):text.index("What the trace lacks")]
