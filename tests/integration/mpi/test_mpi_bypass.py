"""Calls that bypass the layer or fail cost the arrows of their channel: none is wrong, no
others go, and one warning says why. Every case of bypass.c ends with four sound steps."""
import pytest
from jobs import arrows, both, job
from steps import right_steps, slips, stepped_job

endings = pytest.mark.parametrize("aborts", [False, True], ids=["finished", "aborted"])


def outcome(case, **options):
    """The steps of the case's own arrows and collectives, and the trace."""
    trace = stepped_job("bypass", case, **options)
    messages, collectives = right_steps(trace)
    last = collectives[-1]
    assert messages[-4:] == [last - 3] * 2 + [last - 1] * 2 and collectives[-2] == last - 2
    return messages[:-4], collectives[:-2], trace


@both
@pytest.mark.parametrize("case, sends, receives", [
    ("one_send", 3, 4), ("one_receive", 4, 3), ("all_sends", 0, 2), ("all_receives", 2, 0),
    ("receive_beside_unreceived", 4, 3), ("cancellation", 3, 4)])
def test_counts_that_differ(case, sends, receives, mpi):
    messages, _, trace = outcome(case, mpi=mpi)
    assert not messages
    assert (f"1 channel has no arrows (from rank 0 to 1, sends: {sends}, receives: {receives})"
            in slips(trace))
    assert "dlopen handle" in slips(trace)
    assert "MPI_COMMUNICATION_COMPLETE\0false" in (trace.directory / "traces.otf2").read_text("L1")


@both
def test_a_bypassing_send_in_a_job_that_aborts(mpi):
    messages, _, trace = outcome("one_send", mpi=mpi, aborts=True)
    assert not messages and "sends: 3, receives: 4" in slips(trace)


@endings
@pytest.mark.parametrize("case", ["cancel_but_for_size", "cancel_but_for_time"])
def test_a_bypassing_send_and_receive_that_cancel(case, aborts):
    messages, _, trace = outcome(case, aborts=aborts)
    assert not messages and "before it was sent, or with another size" in slips(trace)


def test_tags_that_share_a_counter_do_not_cancel():
    messages, _, trace = outcome("cancel_but_for_tag", buffer_size="256K")
    assert not messages and "other tags" in slips(trace)


@both
@endings
def test_messages_and_receives_that_are_left_over_cost_nothing(mpi, aborts):
    messages, _, trace = outcome("unreceived", mpi=mpi, aborts=aborts)
    assert messages == list(range(12)) and not slips(trace)


@both
def test_bypassing_waits_cost_their_own_arrows_and_no_room(mpi):
    messages, _, trace = outcome("waits", mpi=mpi, buffer_size="2M")
    assert messages == list(range(99, 2000, 100))
    assert [warning for warning in trace.summary["warnings"] if "MPI" in warning or
            "arrows" in warning] == ["1980 messages have no arrows: tracefit did not see the calls "
                                     "that completed their receives"]


@both
@pytest.mark.parametrize("case, aborts", [
    ("collective", False), ("collectives_that_cancel", False), ("collectives_that_cancel", True)])
def test_a_bypassing_collective_costs_those_of_its_communicator(case, aborts, mpi):
    messages, collectives, trace = outcome(case, mpi=mpi, aborts=aborts)
    assert (messages, collectives) == ([4], [])
    assert "calls only on these communicators: victim." in slips(trace)


@both
@pytest.mark.parametrize("case, aborts", [
    ("constructor", False), ("constructor", True), ("founder", False)])
def test_a_bypassing_constructor_costs_the_communicators_it_shifts(case, aborts, mpi):
    messages, collectives, trace = outcome(case, mpi=mpi, aborts=aborts)
    assert not messages and not collectives and "seen to make the same ones" in slips(trace)


def test_bypassing_constructors_that_cancel_over_the_ranks():
    trace = stepped_job("bypass", "constructors_that_cancel", ranks=3)
    assert right_steps(trace) == ([], []) and "seen to make the same ones" in slips(trace)


@both
def test_calls_by_their_profiling_names_are_named(mpi):
    trace = job("nonconforming", "profiling_names", mpi=mpi)
    assert not arrows(trace) and "MPI_Send" in slips(trace) and "MPI_Wait" in slips(trace)


@both
def test_a_handle_that_is_freed_and_made_again_past_the_layer_is_not_taken_for_the_old(mpi):
    messages, _, trace = outcome("destructor", mpi=mpi)
    assert messages == [0] and not slips(trace)
    assert any("a call that tracefit did not see" in one for one in trace.summary["warnings"])


@both
@pytest.mark.parametrize("case, messages, collectives", [
    ("harmless_errors", [0, 1, 2, 3], []), ("failed_wait", [0, 2, 3], []),
    ("failed_collective", [], [0, 2, 3]), ("failed_constructor", [0], [1])])
def test_errors_that_leave_the_counts_in_step(case, messages, collectives, mpi):
    found = outcome(case, mpi=mpi)
    assert (sorted(set(found[0])), found[1]) == (messages, collectives) and not slips(found[2])


@both
@pytest.mark.parametrize("case, function", [
    ("failed_send", "MPI_Send"), ("failed_receive", "MPI_Recv"),
    ("refused_collective", "MPI_Bcast")])
def test_errors_that_do_not_are_named(case, function, mpi):
    messages, collectives, trace = outcome(case, mpi=mpi)
    assert not messages and not collectives
    assert slips(trace).endswith(f"Calls of {function} returned errors.")


def test_a_persistent_collective_that_changes_places_shifts_no_other():
    _, collectives, trace = outcome("persistent_order", mpi="mpich")
    assert not collectives and not slips(trace)


@pytest.mark.parametrize("seed, mpi, ranks, aborts", [
    (1, "openmpi", 3, False), (2, "openmpi", 4, False), (3, "mpich", 2, False),
    (4, "openmpi", 3, True), (5, "mpich", 2, True)])
def test_random_calls_that_bypass_or_fail(seed, mpi, ranks, aborts):
    trace = stepped_job("bypass_random", "random", seed, ranks, mpi, aborts)
    sound = {int(step) for step in trace.result.stdout.split() if step.isdigit()}
    messages, collectives = right_steps(trace)
    assert len(sound) > 500 and not sound - {*messages, *collectives} and slips(trace)


@pytest.mark.parametrize("seed", [6, 7])
def test_the_same_in_a_buffer_that_keeps_a_few(seed):
    trace = stepped_job("bypass_random", "random", seed, 3, buffer_size="1M", table_share="60%",
                        FILLER=30)
    messages, _ = right_steps(trace)
    assert 20 < len(messages) < 500 and slips(trace)
