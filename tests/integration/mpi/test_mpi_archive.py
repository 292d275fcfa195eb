"""Where OTF2 leaves a choice, the archive has what Score-P writes."""
import pytest
from jobs import both, collectives, has_everything, job

RANKS, ROOT = range(3), 1

# The ints that go from one rank to another, if each sends straight to each.
FLOWS = {
    "BCAST": lambda a, b: 2 * (a == ROOT),
    "GATHER": lambda a, b: 2 * (b == ROOT),
    "GATHERV": lambda a, b: (a + 1) * (b == ROOT),
    "SCATTER": lambda a, b: 2 * (a == ROOT),
    "SCATTERV": lambda a, b: (b + 1) * (a == ROOT),
    "REDUCE": lambda a, b: 2 * (b == ROOT),
    "ALLGATHER": lambda a, b: 2,
    "ALLGATHERV": lambda a, b: a + 1,
    "ALLTOALL": lambda a, b: 2,
    "ALLTOALLV": lambda a, b: 1 + a + b,
    "ALLTOALLW": lambda a, b: 1 + a + b,
    "ALLREDUCE": lambda a, b: 2,
    "REDUCE_SCATTER": lambda a, b: b + 1,
    "REDUCE_SCATTER_BLOCK": lambda a, b: 2,
    "SCAN": lambda a, b: 2 * (a <= b),
    "EXSCAN": lambda a, b: 2 * (a < b)}


def volume(name, rank, partners):
    return (name, sum(4 * FLOWS[name](rank, other) for other in partners),
            sum(4 * FLOWS[name](other, rank) for other in partners))


def parents(trace):
    assert trace.events
    return {(comm.name, comm.parent and comm.parent.name) for comm in trace.definitions.comms}


@both
@pytest.mark.parametrize("in_place", [0, 1])
def test_the_bytes_of_a_collective_count_for_each_partner(in_place, mpi):
    trace = job("archived", "volumes", in_place, ranks=3, mpi=mpi)
    for rank in RANKS:
        assert collectives(trace, rank) == [
            volume(name, rank, [other for other in RANKS
                                if other != rank or not in_place or name == "BCAST"])
            for name in FLOWS]


def test_across_an_intercommunicator_the_partners_are_the_other_group():
    trace = job("archived", "across", ranks=3)
    for rank in RANKS:
        assert collectives(trace, rank) == [
            volume(name, rank, [other for other in RANKS if other % 2 != rank % 2])
            for name in ("BCAST", "REDUCE", "ALLGATHER", "ALLREDUCE")]


@pytest.mark.parametrize("mpi, rounds, size", [
    ("openmpi", 1, "32M"), ("mpich", 1, "32M"), ("openmpi", 4000, "256K")])
def test_communicators_name_their_parents_even_freed_ones(mpi, rounds, size):
    trace = job("archived", "family", rounds, ranks=3, mpi=mpi, buffer_size=size)
    assert has_everything(trace) == (rounds == 1)
    assert parents(trace) == {
        ("MPI_COMM_WORLD", None), ("MPI_COMM_SELF", None), ("alone", "MPI_COMM_SELF"),
        ("copy", "MPI_COMM_WORLD"), ("backwards", "copy"), ("grid", "backwards"),
        ("group", "MPI_COMM_WORLD"), ("inter", "copy"), ("merged", "inter")}


def test_an_endless_line_of_communicators_fills_no_table():
    trace = job("archived", "dynasty", 5000, ranks=1, buffer_size="256K")
    assert has_everything(trace) and not trace.summary["warnings"]
    assert ("MPI_Comm_dup", "MPI_Comm_dup") in parents(trace)
