"""With room for everything, every message and collective is in the trace, under both MPIs."""
from jobs import (arrows, attributes, both, collectives, counts, has_everything, job, sent, sizes,
                  warns, within_calls)
from otf2 import events


@both
def test_blocking_messages(mpi):
    trace = job("messages", "blocking", mpi=mpi)
    assert sorted(arrow[:4] for arrow in arrows(trace)) == [
        (0, 0, 6, 7), (0, 1, 1, 8), (0, 1, 2, 2), (0, 1, 3, 24), (0, 1, 4, 0), (0, 1, 5, 5),
        (1, 0, 5, 6), (1, 1, 6, 7)]
    assert sent(trace) == {(0, 0): (1, 7), (0, 1): (5, 39), (1, 0): (1, 6), (1, 1): (1, 7)}
    assert attributes(trace, "MPI_Recv", 1)[2] == {"peer": 0, "tag": 3, "bytes": 24}
    assert counts(trace)["MPI_Finalize"] == counts(trace)["MPI_Init_thread"] == 2
    assert "MPI_COMMUNICATION_COMPLETE\0true" in (trace.directory / "traces.otf2").read_text("L1")


@both
def test_persistent_requests(mpi):
    assert sizes(job("messages", "persistent", mpi=mpi)) == [1, 2, 100000] * 4


@both
def test_a_matched_probe_is_where_its_receive_is_posted(mpi):
    found = arrows(job("messages", "matched", mpi=mpi))
    assert [arrow.bytes for arrow in sorted(found, key=lambda arrow: arrow.received)] == [3, 2, 1]


@both
def test_a_cancelled_receive_shifts_no_arrow(mpi):
    trace = job("messages", "cancelled", mpi=mpi)
    assert sizes(trace) == [1, 2, 3]
    assert [call.region.name for _, call, event in within_calls(trace)
            if isinstance(event, events.MpiRequestCancelled)] == ["MPI_Wait", "MPI_Request_free"]


def test_a_freed_wildcard_receive_ends_the_arrows_and_says_so():
    trace = job("messages", "freed")
    assert sizes(trace) == [1]
    assert sent(trace) == {(0, 1): (4, 16)}
    assert warns(trace, "a receive was freed")


@both
def test_calls_that_fail(mpi):
    trace = job("messages", "failing", mpi=mpi)
    last = arrows(trace)[-1]
    assert last.received > trace.calls(1)[-2][1] and last.sent >= trace.calls(0)[-2][1]
    assert sent(trace) == {(0, 1): (3, 24)}


@both
def test_looking_at_a_truncated_receive_does_not_end_the_program(mpi):
    trace = job("messages", "truncated", mpi=mpi)
    assert sizes(trace).count(8) >= 5
    assert mpi == "openmpi" or warns(trace, "their receives were freed")


def test_a_wildcard_that_is_waited_for_last_holds_nothing_up():
    trace = job("messages", "neglected", 3000, buffer_size="1M")
    assert has_everything(trace) and not trace.summary["warnings"]


def test_tags_received_in_reverse():
    assert len(arrows(job("messages", "reversed", 2000))) == 2000


@both
def test_wildcards_and_waits_in_any_order(mpi):
    trace = job("messages", "shuffled", 100, mpi=mpi)
    assert has_everything(trace) and len(arrows(trace)) > 800


def test_what_mpi_4_adds():
    trace = job("messages", "newer", mpi="mpich")
    assert sorted(sizes(trace)) == [1, 1, 2, 2, 3, 3, 4, 4]
    assert sent(trace) == {(0, 1): (5, 110), (1, 0): (4, 10)}
    assert collectives(trace, 0) == [("ALLREDUCE", 16, 16)] * 2
    assert counts(trace)["MPI_Sendrecv_c"] == 2
    assert warns(trace, "1 partitioned")


def test_polls_that_find_nothing_are_merged():
    trace = job("messages", "polling", 50000)
    for name in "MPI_Testany", "MPI_Iprobe":
        runs = attributes(trace, name, 1)
        assert sum(run.get("polls", 1) for run in runs) == counts(trace)[name] == 50000
        assert len(runs) < 5000


def test_pcontrol_pauses_and_later_arrows_are_true():
    trace = job("messages", "paused")
    assert sizes(trace) == [1, 4, 5]
    assert len(collectives(trace, 1)) == 3
    assert sent(trace) == {(0, 1): (5, 15)}


@both
def test_a_collectives_call_has_the_bytes_in_its_buffers(mpi):
    table = """BARRIER 0 0 0 0, BCAST 0 12 12 0, GATHER 8 16 8 0, GATHERV 4 12 8 0,
        SCATTER 16 8 0 8, SCATTERV 12 4 0 8, REDUCE 20 0 20 20, ALLGATHER 12 24 12 24,
        ALLGATHERV 4 12 8 12, ALLTOALL 16 16 16 16, ALLTOALLV 12 8 12 16, ALLTOALLW 12 8 12 16,
        ALLREDUCE 24 24 24 24, REDUCE_SCATTER 12 4 12 8, REDUCE_SCATTER_BLOCK 16 8 16 8,
        SCAN 28 28 28 28, EXSCAN 32 0 32 32"""
    rows = [row.split() for row in table.split(",")]
    trace = job("communicators", "collectives", mpi=mpi)
    for rank in 0, 1:
        assert [found[0] for found in collectives(trace, rank)] == [row[0] for row in rows] * 2
        for name, *sizes_by_rank in rows[1:]:
            expected = [{"bytes": sum(map(int, sizes_by_rank[2 * rank:2 * rank + 2]))}]
            assert attributes(trace, "MPI_" + name.capitalize(), rank) == expected
            assert attributes(trace, "MPI_I" + name.lower(), rank) == expected


@both
def test_every_way_to_make_a_communicator(mpi):
    ranks = 4 if mpi == "openmpi" else 2
    trace = job("communicators", "constructors", ranks=ranks, mpi=mpi)
    assert has_everything(trace) and len(trace.summary["warnings"]) == 1
    assert warns(trace, f"{ranks} neighbourhood collectives")
    found = arrows(trace)
    assert {arrow.tag for arrow in found} == set(range(1, 17))
    assert all(arrow.bytes == 4 * (1 + arrow.sender) for arrow in found)
    assert {arrow[:2] for arrow in found if arrow.comm == "backwards"} == {
        (rank, (rank - 1) % ranks) for rank in range(ranks)}


@both
def test_attribute_callbacks_may_communicate(mpi):
    trace = job("communicators", "callbacks", mpi=mpi)
    assert has_everything(trace) and len(arrows(trace)) == 4
    assert trace.tree().endswith("MPI_Comm_free\n  MPI_Sendrecv\n  MPI_Barrier\n"
                                 "MPI_Finalize\n  MPI_Sendrecv\n  MPI_Barrier\n")


@both
def test_windows_and_files_carry_their_bytes_and_romio_is_not_counted(mpi):
    trace = job("communicators", "windows_and_files", mpi=mpi, OMPI_MCA_io="romio321")
    expected = {"Put": 12, "Get": 16, "Accumulate": 20, "Get_accumulate": 24, "Fetch_and_op": 4,
                "File_write_at_all": 40, "File_iwrite_at": 28, "File_read_at": 8}
    for name, size in expected.items():
        assert attributes(trace, "MPI_" + name) == [{"bytes": size}]
    assert len(trace.calls()) == 22 and all(len(path) == 1 for path, _, _ in trace.calls())
    assert not trace.summary["warnings"]


@both
def test_threads_with_tags_of_their_own(mpi):
    trace = job("communicators", "threads", 300 if mpi == "openmpi" else 20, mpi=mpi)
    assert has_everything(trace)
    assert all(arrow.bytes % 3 == arrow.tag for arrow in arrows(trace))


def test_threads_that_share_a_tag_get_no_wrong_arrow():
    trace = job("communicators", "rivals", 1000)
    assert len(arrows(trace)) <= trace.summary["mpi"]["messages"] == 6000


@both
def test_a_persistent_send_that_races_another_thread_gets_no_arrow(mpi):
    trace = job("communicators", "overtaking", mpi=mpi)
    assert [arrow.tag for arrow in arrows(trace)] == [6, 6, 5] and warns(trace, "thread")


def test_threads_that_make_communicators_of_one_group_at_once():
    totals = job("communicators", "founders", 20).summary["mpi"]
    assert totals["collectives_kept"] == totals["collectives"] == 60


def test_members_that_disagree_on_a_communicator_are_warned_of():
    trace = job("communicators", "miscounted")
    assert len(collectives(trace, 0)) == 1 and warns(trace, "seen to make the same ones")


@both
def test_requests_that_another_thread_completes(mpi):
    trace = job("communicators", "handed_over", mpi=mpi)
    assert sorted(sizes(trace)) == [4, 8]
    assert {type(event).__name__ for event in trace.events[1 << 32]} >= {
        "MpiIrecv", "MpiIsendComplete", "NonBlockingCollectiveComplete"}


def test_call_sites():
    callers = [call["caller"] for call in
               attributes(job("messages", "blocking", call_sites="yes"), "MPI_Send")]
    assert len(set(callers)) == 2 and all("blocking" in caller for caller in callers)
