"""What the benchmarks share: building programs, running them side by side, and the report."""
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

BENCH = pathlib.Path(__file__).resolve().parent
BUILD = pathlib.Path(os.environ.get("TRACEFIT_BUILD_DIR", BENCH.parent / "build")).resolve()
TRACEFIT = str(BUILD / "tools" / "tracefit")
CLANG, CLANGXX = "clang-22", "clang++-22"
XRAY = ["-fxray-instrument", "-fxray-instruction-threshold=1"]


class Variant(NamedTuple):
    """A command, and its settings without the TRACEFIT_ in front."""

    command: Sequence[str]
    settings: Mapping[str, str] = {}


@contextmanager
def scratch_directory() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="tracefit-bench-") as directory:
        os.chdir(directory)
        yield
        os.chdir("/")


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items()
           if not name.startswith("TRACEFIT_") and name != "MALLOC_PERTURB_"}
    env.update(TRACEFIT_QUIET="yes", TRACEFIT_SAMPLE_PERIOD="off")  # unless it is asked for
    env.update({"TRACEFIT_" + name.upper(): value for name, value in settings.items()})
    return env


def build(name: str, *command: str | pathlib.Path) -> str:
    subprocess.run([*command, "-O2", "-o", name], check=True)
    return "./" + name


def summary(directory: str) -> Any:
    return json.loads(pathlib.Path(directory, "summary.json").read_text())


def pin() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def take_turns(variants: Mapping[str, Variant], rounds: int,
               pinned: bool = True) -> dict[str, list[float]]:
    """Each program does a round of work for each line that it reads, and prints what that took.
    They take turns, so that all meet the same noise."""
    children = {name: subprocess.Popen(variant.command, env=environment(variant.settings),
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                                       preexec_fn=pin if pinned else None)
                for name, variant in variants.items()}
    results: dict[str, list[float]] = {name: [] for name in children}
    for _ in range(rounds):
        for name, child in children.items():
            assert child.stdin and child.stdout
            child.stdin.write(b"\n")
            results[name].append(float(child.stdout.readline()))
    for name, child in children.items():
        child.communicate()
        if child.returncode:
            sys.exit(f"{name} ended with status {child.returncode}")
    return results


def median_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> float:
    return statistics.median(a / b for a, b in zip(numerators, denominators))


class Usage(NamedTuple):
    cpu_seconds: float
    peak_bytes: int  # never less than this script had when it forked


def run_together(variants: Sequence[Variant]) -> list[Usage]:
    """Starts all at once on one core. They then meet the same noise, and their CPU times compare
    to about 0.1 %."""
    children = [subprocess.Popen(variant.command, env=environment(variant.settings),
                                 stdout=subprocess.DEVNULL, preexec_fn=pin) for variant in variants]
    usages = []
    for child in children:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"{child.args!r} ended with status {child.returncode}")
        usages.append(Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024))
    return usages


def report(what: str, figure: float, unit: str = "", at_most: float | None = None,
           at_least: float | None = None) -> None:
    line = f"{what:<62} {figure:10.3f} {unit:<4}"
    if at_most is not None:
        line += f" target <= {at_most:g}: {'met' if figure <= at_most else 'MISSED'}"
    if at_least is not None:
        line += f" target >= {at_least:g}: {'met' if figure >= at_least else 'MISSED'}"
    print(line.rstrip(), flush=True)
