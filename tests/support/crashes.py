"""Programs that die, and what the first finding must say of each.

`tools/dev test` runs each in one of the WAYS, and `tools/dev matrix` in others."""
import concurrent.futures
import dataclasses
import pathlib
import tempfile
import typing

from harness import CLANG, PROGRAMS, ROOT, TRACEFIT, build, mpirun, run, tracefit
from reports import json_report

FOLDER = ROOT / "tests" / "integration" / "crash"
# Whether it is rebuilt, the compiler and the buffer.
WAYS = ((True, "gcc", None), (False, CLANG, "256K"), (True, CLANG, "256K"), (False, "gcc", None))
RANKS = 3


@dataclasses.dataclass(frozen=True)
class Death:
    name: str
    says: tuple  # parts of the text
    function: typing.Optional[str] = ""  # "" stands for case_NAME
    marked: typing.Optional[str] = ""  # the comment on its line; "" stands for NAME
    listing: tuple = ()  # parts of that
    mpi: typing.Optional[str] = None
    ranks: tuple = (1,)
    persists: bool = False
    needs_rebuild: bool = False

    @property
    def source(self):
        return FOLDER / ("lost_rank.c" if self.mpi else "faults.c")


ENDED = "The launcher then ended the other 2 ranks with SIGTERM"
KILLED = "The launcher then killed the other 2 ranks"
DEATHS = [
    Death("null", ("The program died of SIGSEGV in case_null at faults.c:",
                   "a null pointer (address 0x8)")),
    Death("inlined", ("SIGSEGV",), "store", listing=(", inlined", "case_inlined at faults.c:")),
    Death("libc", ("SIGSEGV", "null pointer"), listing=("libc.so",)),
    Death("jump", ("It jumped to a null pointer",)),
    Death("divide", ("SIGFPE", "integer by zero")),
    Death("assert", ("SIGABRT", "An assertion failed")),
    Death("abort", ("SIGABRT", "It called abort")),
    Death("heap", ("SIGABRT", "inside free", "heap was damaged")),
    Death("exit", ("exited with status 7",), needs_rebuild=True),
    Death("overflow", ("Its stack overflowed",), "descend", None,
          listing=(", recursively", "case_overflow", "main")),
    Death("thread", ("SIGSEGV",), "on_thread", listing=("Its stack, on ",)),
    Death("handler", ("died of SIGSEGV", "null pointer")),
    Death("killed", ("The program got SIGKILL in case_killed", "out-of-memory"), marked=None,
          persists=True, needs_rebuild=True),
    Death("segv", ("Rank 1 on ", "died of SIGSEGV", "null pointer", ENDED), mpi="openmpi",
          listing=("ranks 0, 2: in MPI_Sendrecv, called by exchange at lost_rank.c:",)),
    Death("abort", ("called MPI_Abort with code 3", ENDED), mpi="openmpi"),
    Death("exit", ("exited with status 5 before MPI_Finalize", ENDED), mpi="openmpi"),
    Death("buffer", ("SIGSEGV", "inside MPI_Send"), mpi="openmpi"),
    Death("peer", ("MPI ended it for an error inside MPI_Send",), mpi="openmpi"),
    Death("terminated", ("got SIGTERM from sh", "meant for it alone", ENDED), marked=None,
          mpi="openmpi"),
    Death("all", ("All 3 ranks died of SIGSEGV",), "case_segv", "segv", mpi="openmpi",
          ranks=(0, 1, 2)),
    Death("killed", ("Rank 1 left no image", "out-of-memory", ENDED), None, None, mpi="openmpi",
          listing=("ranks 0, 2: in MPI_Sendrecv", "a message to or from rank 1: ranks 0, 2")),
    Death("killed", ("got SIGKILL in case_killed", ENDED), marked=None, mpi="openmpi",
          persists=True, needs_rebuild=True),
    Death("limit", ("ended from outside", "all 3 ranks got SIGTERM from mpirun"), None, None,
          mpi="openmpi", ranks=(), listing=("rank 1: in ", "case_limit")),
    Death("segv", ("died of SIGSEGV", KILLED + ", which left no image"), mpi="mpich"),
    Death("abort", ("MPI_Abort with code 3", KILLED + "."), mpi="mpich", persists=True,
          listing=("ranks 0, 2: in MPI_Sendrecv",)),
    Death("killed", ("All 3 ranks got SIGKILL", "Only rank 1 was outside MPI"), marked=None,
          mpi="mpich", persists=True, needs_rebuild=True),
]


def trials(turns):
    """Each death begins with another way, and then takes them in order."""
    def way(death, number):
        ways = [way for way in WAYS if way[0] or not death.needs_rebuild]
        return ways[number % len(ways)]
    return list(dict.fromkeys((death, way(death, number + turn))
                              for number, death in enumerate(DEATHS) for turn in turns))


def name_of(trial):
    death, (rebuilt, compiler, buffer) = trial
    words = death.mpi, death.name, death.persists and "persist", \
        "rebuilt" if rebuilt else "run", compiler, buffer
    return "-".join(filter(None, words))


def program_of(death, way):
    flags = run(f"mpicc.{death.mpi}", "-show").stdout.split()[1:] if death.mpi else []
    return build(death.source, *flags, compiler=way[1], traced=way[0])


def outcome(death, way, program):
    """What `recover` has printed, and the report."""
    rebuilt, _, buffer = way
    folder = pathlib.Path(tempfile.mkdtemp(dir=PROGRAMS))
    # The launcher's second between SIGTERM and SIGKILL is too short for a machine under load.
    settings = {"output": folder / "trace", "OMPI_MCA_odls_base_sigkill_timeout": 2}
    if buffer:
        settings["TRACEFIT_BUFFER_SIZE"] = buffer
    if death.persists:
        # A throttled function is on no shadow stack.
        settings.update(persist=folder / "kept", overhead="off")
    run(*(mpirun(RANKS, death.mpi) if death.mpi else ()),
        *(() if rebuilt else (TRACEFIT, "run", "--")), program, death.name, status=None, **settings)
    images = settings.get("persist", settings["output"])
    return tracefit("recover", images).stderr, json_report(images)


def run_all(request):
    """For each trial that pytest has selected, a future. Dying is mostly waiting."""
    chosen = [item.callspec.params["trial"] for item in request.session.items
              if item.module is request.module]
    programs = {trial: program_of(*trial) for trial in chosen}
    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        return {trial: pool.submit(outcome, *trial, program) for trial, program in programs.items()}


def line_of(source, mark):
    (number,) = [number for number, line in enumerate(source.read_text().splitlines(), 1)
                 if f"/* {mark} */" in line]
    return number


def judge(death, printed, report):
    first = report["findings"][0]
    function = f"case_{death.name}" if death.function == "" else death.function
    assert (first["kind"], first["function"]) == ("crash", function), first
    assert sorted(first["ranks"]) == (list(death.ranks) if death.mpi else [0]), first
    assert all(words in first["text"] for words in death.says), first
    assert all(words in "\n".join(first["listing"]) for words in death.listing), first
    assert first["advice"] and first["evidence"]
    if function:
        assert first["file"] == str(death.source)
        assert first["cause"]["rank"] == first["ranks"][0]
    if death.marked is not None:
        assert first["line"] == line_of(death.source, death.marked or death.name)
    assert any(first["text"].startswith(line.removeprefix("tracefit: "))
               for line in printed.splitlines()), printed
    assert report["run"]["hosts"] == 1
