"""MPI jobs with threads or samples, under reduction."""
import pathlib

import otf2
import pytest
from harness import ROOT, TRACEFIT, build, mpirun, record

HERE = pathlib.Path(__file__).parent


def test_each_rank_has_its_own_teams():
    program = build(HERE / "ranks.c", "-fopenmp", compiler="mpicc.openmpi")
    trace = record(*mpirun(2), program, buffer_size="256K")
    assert trace.result.stdout == f"{2 * 2048 * 66}\n"
    assert trace.summary["reductions"] and not trace.summary["warnings"]
    teams = {location: {tuple(member._ref for member in event.thread_team.group.members)
                        for event in events if isinstance(event, otf2.events.ThreadTeamBegin)}
             for location, events in trace.events.items()}
    for rank in 0, 1:
        [team] = teams[rank]
        assert team[0] == rank and sorted(team) == [i << 32 | rank for i in range(2 + rank)]
        assert all(teams[member] == {team} for member in team)
    # MPI_Finalize came while the workers were idle in their last barrier.
    for rank in 0, 1:
        ends = [event.time for event in trace.events[rank]
                if isinstance(event, otf2.events.Enter) and event.region.name == "MPI_Finalize"]
        assert all(end < start for start in ends for _, _, end in trace.calls(1 << 32 | rank))


@pytest.mark.parametrize("prefix", [[], [TRACEFIT, "run", "--libomp", "--"]],
                         ids=["libgomp", "libomp"])
def test_the_fortran_example(prefix):
    wave = build(ROOT / "examples" / "wave.f90", "-fopenmp", compiler="mpifort.openmpi")
    trace = record(*mpirun(2), *prefix, wave, 1500, buffer_size="256K", OMP_NUM_THREADS=2,
                   GOMP_SPINCOUNT=0)
    assert trace.summary["reductions"] and not trace.summary["warnings"]
    assert {"fentry", "mpi", "openmp"} <= set(trace.summary["hooks"])
    assert max(entry["calls"] for name, entry in trace.functions.items()
               if name.startswith("omp parallel @")) == 2 * 1500
    for worker in 1 << 32, 1 << 32 | 1:
        assert any(isinstance(event, otf2.events.ThreadTeamBegin) for event in trace.events[worker])


def test_samples_leave_room_in_the_tables_for_mpi():
    trace = record(*mpirun(2), TRACEFIT, "run", "--", "lmp", "-in", "/dev/null", "-log", "none",
                   sample_period="100us", buffer_size="256K")
    assert trace.functions["MPI_Finalize"]["calls"] == 2
    assert not any("before MPI_Init" in warning for warning in trace.summary["warnings"])


def test_lammps_shows_its_force_routine():
    trace = record(*mpirun(2), TRACEFIT, "run", "--", "lmp", "-in", HERE / "melt.in",
                   "-log", "none", sample_period="200us", buffer_size="1M")
    assert "Total wall time" in trace.result.stdout
    own = [entry for entry in trace.summary["functions"] if entry["name"].startswith("LAMMPS_NS")]
    assert max(own, key=lambda entry: entry["samples"])["name"].startswith(
        "LAMMPS_NS::PairLJCut::compute")
    assert trace.functions["MPI_Allreduce"]["calls"] > 0
    drawn = {location & 0xffffffff for location in trace.events
             for path, _, _ in trace.calls(location) if "PairLJCut::compute" in path[-1]}
    assert drawn == {0, 1}
