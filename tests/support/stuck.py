"""Jobs that get stuck, and what `ctl diagnose` and the report of their images must say."""
import concurrent.futures
import contextlib
import dataclasses
import os
import pathlib
import signal
import subprocess
import tempfile

from controlled import PATIENCE, eventually, read_line
from harness import PROGRAMS, SHARED, TRACEFIT, build, environment, mpirun, tracefit
from reports import json_report

STUCK = SHARED / "stuck"
WAYS = [(mpi, how, size) for how in ("rebuilt", "run") for size in ("32M", "256K")
        for mpi in ("openmpi", "mpich")]


@dataclasses.dataclass(frozen=True)
class Fault:
    name: str
    kind: str
    function: str
    ranks: tuple
    says: tuple
    source: str = "ranks.c"


FAULTS = {fault.name: fault for fault in [
    Fault("wrong_tag", "hang", "wrong_tag", (0, 1), (
        "rank 0 waits in MPI_Waitall for a message from rank 1 (tag 7 on MPI_COMM_WORLD)",
        "Rank 1 has sent rank 0 a message with tag 40007 on MPI_COMM_WORLD",
        "ranks 1-2 wait in MPI_Allreduce (collective 11 on MPI_COMM_WORLD) for rank 0")),
    Fault("wrong_comm", "hang", "wrong_comm", (2, 0), (
        "rank 2 waits in MPI_Sendrecv for a message from rank 0 (tag 3 on communicator 'solver')",
        "rank 2 a message with tag 3 on MPI_COMM_WORLD", "Check the communicator")),
    Fault("wrong_peer", "hang", "wrong_peer", (1, 0), (
        "Rank 0 has sent rank 2 a message with tag 4", "Check the destination")),
    Fault("many_requests", "hang", "many_requests", (1, 0), (
        "from rank 1 (tag 13 on", "Rank 1 is sending rank 0 a message with tag 31")),
    Fault("endless_loop", "hang", "endless_loop", (2,), (
        "2 ranks wait for rank 2", "not in MPI", "running in endless_loop at ranks.c:")),
    Fault("empty_pipe", "hang", "empty_pipe", (1,), (
        "2 ranks wait for rank 1", "blocked in read, called by empty_pipe at ranks.c:",
        "for a message from any rank (any tag on MPI_COMM_WORLD)")),
    Fault("all_send", "deadlock", "all_send", (0, 1, 2), (
        "0 -> 1 -> 2 -> 0", "in MPI_Send for rank 1 to receive (tag 1 on MPI_COMM_WORLD)")),
    Fault("both_receive", "deadlock", "both_receive", (1, 2), (
        "1 -> 2 -> 1", "in MPI_Recv for a message from rank 2 (tag 9 on MPI_COMM_WORLD)")),
    Fault("all_poll", "deadlock", "all_poll", (0, 2, 1), (
        "0 -> 2 -> 1 -> 0", "in a loop of MPI_Test for a message from rank 2 (tag 2 on")),
    Fault("skipped", "deadlock", "skipped", (1,), (
        "ranks 0, 2 wait in MPI_Barrier (collective 6 on communicator 'solver')",
        "which rank 1 has not called")),
    Fault("other_collective", "deadlock", "other_collective", (2,), (
        "Ranks 0-1 called MPI_Allreduce (collective 11", "rank 2 called MPI_Barrier")),
    Fault("lone_split", "deadlock", "lone_split", (0,), (
        "rank 0 waits in MPI_Comm_split on communicator 'solver'", "ranks 1-2 have not called")),
    Fault("one_too_many", "deadlock", "one_too_many", (0,), (
        "in MPI_Probe for a message from any rank (tag 6", "has reached MPI_Finalize")),
    Fault("two_orders", "deadlock", "transfer", (0,), (
        "2 threads wait for locks", "threads 1-2", "transfer at threads.c:"), "threads.c"),
    Fault("openmp_locks", "deadlock", "swap_cells", (0,), (
        "2 threads wait for locks", "swap_cells at threads.c:"), "threads.c"),
    Fault("no_input", "hang", "read_input", (0,), (
        "no thread has run", "blocked in read, called by read_input at threads.c:"), "threads.c"),
]}


def command_of(fault, way):
    mpi, how, _ = way
    front = [] if how == "rebuilt" else [TRACEFIT, "run", "--"]
    if fault.source == "threads.c":
        program = build(STUCK / fault.source, "-pthread", "-fopenmp", traced=not front)
        return [*front, program, fault.name]
    program = build(STUCK / fault.source, compiler=f"mpicc.{mpi}", traced=not front)
    return [*mpirun(3, mpi), *front, program, fault.name]


class Job:
    def __init__(self, child, directory):
        self.child, self.directory, self.output = child, directory, directory / "trace"

    def messages(self):
        return (self.directory / "stderr").read_text()

    def diagnose(self, *flags):
        return tracefit("ctl", self.child.pid, "diagnose", *flags).stdout

    def diagnose_until(self, *parts):
        said = []

        def has_all():
            said.append(self.diagnose())
            return all(part in said[-1] for part in parts)

        try:
            eventually(has_all)
        except AssertionError as error:
            raise AssertionError(f"{parts} are not all in: {said[-1:]}") from error
        return said[-1]

    def run_out_of_time(self):
        """Returns the report of its images."""
        assert self.child.poll() is None
        self.child.terminate()
        self.child.wait(PATIENCE)
        tracefit("recover", self.output)
        return json_report(self.output)


@contextlib.contextmanager
def started(words, size="32M", **settings):
    """A job that has said that it is ready."""
    directory = pathlib.Path(tempfile.mkdtemp(dir=PROGRAMS))
    env = environment(output=directory / "trace", TRACEFIT_BUFFER_SIZE=size, **settings)
    with open(directory / "stderr", "w") as messages, subprocess.Popen(
            [str(word) for word in words], env=env, cwd=directory, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=messages, text=True, start_new_session=True) as child:
        try:
            job = Job(child, directory)
            assert read_line(child) == "ready", job.messages()
            yield job
        finally:
            if child.poll() is None:
                child.terminate()
                try:
                    child.wait(PATIENCE)
                except subprocess.TimeoutExpired:
                    os.killpg(child.pid, signal.SIGKILL)


def text_of(finding):
    return "\n".join([finding["text"], finding["advice"], *finding["listing"]])


def is_stuck_in(diagnosis):
    """Whether the report of its snapshot says so."""
    report = tracefit("report", diagnosis.split("tracefit report ")[1].strip()).stdout
    return diagnosis.split(":")[0] + ":" in report


def check_planted(fault, way):
    with started([*command_of(fault, way), "planted"], way[2]) as job:
        # The report asks for a standstill that is a fair part of the run.
        eventually(lambda: is_stuck_in(job.diagnose_until(*fault.says, "Evidence: ")))
        first = job.run_out_of_time()["findings"][0]
    assert (first["kind"], first["function"], tuple(first["ranks"])) == (
        fault.kind, fault.function, fault.ranks), first
    assert all(part in text_of(first) for part in fault.says), first
    assert first["file"].endswith(fault.source) and first["line"] and first["cost_ns"], first


def check_healthy(fault, way):
    with started([*command_of(fault, way), "healthy"], way[2]) as job:
        said = job.diagnose()
        report = job.run_out_of_time()
    assert "Deadlock" not in said and "hangs" not in said and "Evidence" not in said
    assert not {"hang", "deadlock"} & {finding["kind"] for finding in report["findings"]}


def check_together(trials, at_once=3):
    """(check, fault's name, way) -> its future. They mostly wait."""
    for _, name, way in trials:
        command_of(FAULTS[name], way)
    with concurrent.futures.ThreadPoolExecutor(at_once) as pool:
        return {trial: pool.submit(trial[0], FAULTS[trial[1]], trial[2]) for trial in trials}


def name_of(trial):
    check, name, way = trial
    return "-".join([name, check.__name__.removeprefix("check_"), *way])


def chosen(request):
    """The trials that pytest has selected."""
    return [item.callspec.params["trial"] for item in request.session.items
            if item.module is request.module and "trial" in item.fixturenames]
