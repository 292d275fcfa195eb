"""Builds and runs programs as a user would, and reads their traces back through OTF2."""
import atexit
import functools
import json
import os
import pathlib
import shutil
import signal
import subprocess
import tempfile

import otf2

ROOT = pathlib.Path(__file__).resolve().parents[2]
SHARED = ROOT / "tests" / "programs"  # the sources that several folders build
BUILD = pathlib.Path(os.environ.get("TRACEFIT_BUILD_DIR", ROOT / "build")).resolve()
TRACEFIT = BUILD / "tools" / "tracefit"
CLANG, CLANGXX = "clang-22", "clang++-22"

PROGRAMS = pathlib.Path(tempfile.mkdtemp(prefix="tracefit-tests-"))
atexit.register(shutil.rmtree, PROGRAMS, ignore_errors=True)


def environment(**settings):
    """Ours without any tracefit setting, plus `settings`: buffer_size=... sets
    TRACEFIT_BUFFER_SIZE, and a name in capitals is set as it is."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("TRACEFIT_")}
    env.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
               OMPI_MCA_btl="self,vader", OMPI_MCA_pml="ob1", OMPI_MCA_mpi_yield_when_idle="1",
               OMPI_MCA_rmaps_base_oversubscribe="1", OMPI_MCA_hwloc_base_binding_policy="none",
               OMPI_CC=CLANG, OMPI_CXX=CLANGXX, MPICH_CC=CLANG, MPICH_CXX=CLANGXX,
               UCX_TLS="self,sm")
    # With its default, Open MPI 4.1 now and then hangs in MPI_Dist_graph_create, untraced too.
    env["OMPI_MCA_topo"] = "basic"
    # How much of a small buffer samples take depends on the machine's load.
    if "buffer_size" in settings:
        settings = {"sample_period": "off", **settings}
    for name, value in settings.items():
        env[name if name[0].isupper() else "TRACEFIT_" + name.upper()] = str(value)
    return env


def run(*command, status=0, timeout=120, **settings):
    """Runs a command and checks its exit status, unless `status` is None."""
    command = [str(word) for word in command]
    with subprocess.Popen(command, env=environment(**settings), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          errors="replace", start_new_session=True) as child:
        try:
            out, err = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            raise
    assert status in (None, child.returncode), f"{' '.join(command)}\n{out}\n{err}"
    return subprocess.CompletedProcess(command, child.returncode, out, err)


def tracefit(*arguments, **options):
    return run(TRACEFIT, *arguments, **options)


def mpirun(ranks, mpi="openmpi"):
    """The words to put before a command."""
    return [f"mpirun.{mpi}", "-n", str(ranks)]


@functools.cache
def build(source, *flags, compiler=CLANG, traced=True):
    """Compiles `source` once, through `tracefit cc` if `traced`, and returns the program."""
    program = pathlib.Path(tempfile.mkdtemp(dir=PROGRAMS)) / pathlib.Path(source).stem
    wrapper = [TRACEFIT, "cc"] if traced else []
    run(*wrapper, compiler, "-O2", "-g", source, "-o", program, *flags)
    return program


def interposing(*names):
    """The settings under which tracefit calls these functions of libc as the program defines them,
    or a preloaded library."""
    auditor = build(ROOT / "tests" / "support" / "interpose.c", "-shared", "-fPIC", traced=False)
    return {"LD_AUDIT": auditor, "INTERPOSE": " ".join(names)}


class Trace:
    """An output directory that passes `tracefit check`."""

    def __init__(self, directory="trace"):
        self.directory = pathlib.Path(directory)
        tracefit("check", directory)
        self.summary = json.loads((self.directory / "summary.json").read_text())
        self.functions = {entry["name"]: entry for entry in self.summary["functions"]}

    def archive_size(self):
        files = [*self.directory.glob("traces.*"), *(self.directory / "traces").iterdir()]
        return sum(path.stat().st_size for path in files)

    @functools.cached_property
    def events(self):
        """Location id -> its events in order. A thread's id is thread << 32 | rank."""
        with otf2.reader.open(str(self.directory / "traces.otf2")) as reader:
            self.definitions = reader.definitions
            events = {location._ref: [] for location in reader.definitions.locations}
            for location, event in reader.events:
                events[location._ref].append(event)
        return events

    def calls(self, location=0):
        """(names from the outermost caller down, start, end) of each call, by start."""
        calls, stack = [], []
        for event in self.events[location]:
            if isinstance(event, otf2.events.Enter):
                callers = calls[stack[-1]][0] if stack else ()
                stack.append(len(calls))
                calls.append((callers + (event.region.name,), event.time))
            elif isinstance(event, otf2.events.Leave):
                calls[stack.pop()] += (event.time,)
        return calls

    def tree(self, location=0):
        """The calls as text, one a line, indented by two blanks a level."""
        return "".join("  " * (len(path) - 1) + path[-1] + "\n"
                       for path, _, _ in self.calls(location))


def record(*command, output="trace", **settings):
    """Runs a traced command without throttling and returns its Trace, with `.result`."""
    result = run(*command, output=output, **{"overhead": "off", **settings})
    trace = Trace(output)
    trace.result = result
    return trace
