"""Ranks without tracefit, spawned processes and sessions: nothing goes wrong silently."""
import os
import pathlib
import subprocess

import pytest
from harness import Trace, environment, mpirun, record, run, tracefit
from jobs import HERE, arrows, both, has_everything, job, program, traced, warns


def mingle(mpi, launcher, layout):
    """Runs a rank for each letter: t is traced, l is traced and late, and - has no tracefit."""
    command = [program("worlds", mpi), "mingling"]
    ranks = {"t": traced(*command), "-": command,
             "l": ["sh", "-c", 'sleep 0.3; exec "$@"', "sh", *traced(*command)]}
    words = [word for letter in layout for word in [":", "-n", 1, *ranks[letter]]]
    result = run(*launcher, *words[1:], output="trace", buffer_size="1M", TMPDIR=os.getcwd(),
                 UCX_TLS="self,sm,tcp")
    assert result.stdout.split() == [str(sum(range(len(layout))))] * len(layout)
    return result


@both
@pytest.mark.parametrize("layout", ["-t", "t-", "t-ttl", "-tt-t"])
def test_a_job_goes_on_when_ranks_lack_tracefit(mpi, layout):
    result = mingle(mpi, [f"mpirun.{mpi}"], layout)
    assert result.stderr.count(f"rank {layout.index('-')} runs without tracefit") == 1
    tracefit("recover", "trace")
    trace, size = Trace(), len(layout)
    absent = [rank for rank in range(size) if layout[rank] == "-"]
    assert trace.summary["missing_ranks"] == absent and warns(trace, "runs without tracefit")
    assert {arrow[:2] for arrow in arrows(trace)} == {
        (rank, (rank + 1) % size) for rank in range(size)
        if rank not in absent and (rank + 1) % size not in absent}


ON_TWO_HOSTS = {
    "mpich": "mpirun.mpich -launcher fork -hosts 127.0.0.1:2,127.0.0.2:2".split(),
    "openmpi": ["mpirun.openmpi", "--mca", "plm_rsh_agent", HERE / "local_shell.sh",
                *"--mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo "
                 "--mca rtc ^hwloc --hostfile hosts".split()]}


@both
@pytest.mark.parametrize("layout", ["tttl", "t-tl"])
def test_ranks_on_other_hosts_are_known_to_have_tracefit_or_not(mpi, layout):
    pathlib.Path("hosts").write_text("127.0.0.2 slots=2\n127.0.0.3 slots=2\n")
    pathlib.Path("tune").write_text("-x TRACEFIT_OUTPUT -x TRACEFIT_BUFFER_SIZE")
    exports = ["--tune", "tune"] if mpi == "openmpi" else []
    mingle(mpi, ON_TWO_HOSTS[mpi] + exports, layout)
    if "-" in layout:
        tracefit("recover", "trace")
    assert len(arrows(Trace())) == (2 if "-" in layout else 4)


NO_DISCOVERY = {"mpich": ["mpirun.mpich", "-pmi-port"],
                "openmpi": ["mpirun.openmpi", "--mca", "pmix_base_collect_data", "0"]}


@both
def test_without_the_launchers_help_traced_ranks_still_meet(mpi):
    mingle(mpi, NO_DISCOVERY[mpi], "ttl")
    assert len(arrows(Trace())) == 3


@both
def test_without_the_launchers_help_ranks_say_that_they_wait(mpi):
    command = [program("worlds", mpi), "copying"]
    words = [*NO_DISCOVERY[mpi], "-n", 1, *command, ":", "-n", 1, *traced(*command)]
    with subprocess.Popen([str(word) for word in words], stdin=subprocess.DEVNULL, text=True,
                          env=environment(internal_mpi_timeout_ns=10_000_000),
                          stderr=subprocess.PIPE) as launcher:
        said = any("all ranks of a job have to be traced" in line for line in launcher.stderr)
        launcher.terminate()
        launcher.communicate(timeout=60)
    assert said


@both
def test_only_rank_0_probes_the_directory(mpi):
    watch = 'exec strace -D -e trace=%file -o calls-${PMIX_RANK-$PMI_RANK} "$@"'
    record(*mpirun(3, mpi), "sh", "-c", watch, "sh", program("worlds", mpi, traced=True),
           "mingling", output="deep/trace", control="no")

    def before_the_flush(rank):
        return pathlib.Path(f"calls-{rank}").read_text().split("libtracefit-flush")[0]
    assert "O_TMPFILE" in before_the_flush(0)
    assert "deep" not in before_the_flush(1) + before_the_flush(2)


@both
@pytest.mark.parametrize("start", ['exec "$@"', '"$@"; exit', '"$@"; true'])
def test_a_bad_directory_ends_the_whole_job_at_its_start(mpi, start):
    pathlib.Path("file").touch()
    result = run(*mpirun(3, mpi), "sh", "-c", start, "sh",
                 *traced(program("worlds", mpi), "mingling"), output="file/trace", status=None)
    assert result.returncode or "true" in start
    assert "TRACEFIT_OUTPUT: cannot write to 'file/trace'" in result.stderr
    assert "3" not in result.stdout.splitlines() and os.listdir() == ["file"]


@both
def test_rank_0_goes_on_if_it_alone_sees_the_fault_and_cannot_end_the_job(mpi):
    result = run(*mpirun(2, mpi), "sh", "-c", '"$@"; true', "sh",
                 *traced(program("worlds", mpi), "copying"), output="/proc/self/fd/trace",
                 buffer_size="1M")
    assert "the job goes on" in result.stderr and len([*pathlib.Path().glob("*/*.image")]) == 2


@pytest.mark.parametrize("case, mpi", [
    ("late_error_handler", "mpich"), ("unfinished_copy", "openmpi")])
def test_what_only_the_programs_own_mpi_allows(case, mpi):
    assert job("nonconforming", case, mpi=mpi).summary["complete"]


def test_rank_0_names_the_directory_for_all():
    command = [program("worlds"), "copying"]
    trace = record(*mpirun(1), *traced(*command), ":", "-n", 1, "env", "TRACEFIT_OUTPUT=other",
                   *traced(*command))
    assert len(arrows(trace)) == 2 and not trace.summary["warnings"]


def test_spawned_processes_are_a_job_of_their_own():
    parents = record(*mpirun(2), program("worlds", traced=True), "spawning",
                     OMPI_MCA_btl="self,tcp", OMPI_MCA_btl_tcp_if_include="lo")
    children = Trace("trace-2")
    assert len(arrows(parents)) == len(arrows(children)) == 2
    assert warns(parents, "outside MPI_COMM_WORLD") and warns(children, "MPI_Comm_get_parent")


@pytest.mark.parametrize("steps", ["IsmueF", "sImuFue"])
def test_a_session_beside_mpi_init(steps):
    trace = job("worlds", "session", steps, mpi="mpich")
    assert arrows(trace) and has_everything(trace) and not trace.summary["warnings"]


@pytest.mark.parametrize("steps", ["smue", "smIueF"])
def test_a_communicator_from_before_mpi_init_is_named_as_a_gap(steps):
    assert warns(job("worlds", "session", steps, mpi="mpich"), "without MPI_Init")


def test_a_session_that_is_left_open_leaves_images():
    """Hydra's own status is then 0 or 1, by which of the rank's descriptors it sees close first."""
    result = run(*mpirun(1, "mpich"), "sh", "-c", '"$@"; echo "status $?"', "sh",
                 *traced(program("worlds", "mpich"), "session", "sImF"), output="trace",
                 status=None)
    assert "status 0\n" in result.stdout
    tracefit("recover", "trace")
    assert "MPI_Finalize" in Trace().functions
