"""Hundreds of posted receives. tests/unit/mpi counts the steps that they take."""
import pytest
from jobs import arrows, both, has_everything, job, sizes, warns, within_calls
from otf2 import events


@both
@pytest.mark.parametrize("case", ["large", "large_with_threads"])
def test_800_receives_with_wildcards_and_cancellations_get_their_arrows(case, mpi):
    trace = job("pools", case, 3, mpi=mpi)
    found = sizes(trace)
    assert has_everything(trace) and found == [(1 + i) % 997 for i in range(len(found))]
    cancelled = sum(isinstance(event, events.MpiRequestCancelled)
                    for _, _, event in within_calls(trace))
    assert len(found) + cancelled == 3 * 801 and cancelled > 200


@pytest.mark.parametrize("case", ["small", "small_with_threads"])
def test_those_that_are_left_after_thinning_are_true(case):
    trace = job("pools", case, 150, buffer_size="256K")
    assert 100 < len(arrows(trace)) < trace.summary["mpi"]["messages"] / 2
    assert not trace.summary["warnings"]


@both
def test_the_requests_of_one_startall_are_no_rival_threads(mpi):
    trace = job("pools", "started_at_once", mpi=mpi)
    assert sizes(trace) == [*range(800)] * 2 and not trace.summary["warnings"]


def test_a_cancellation_costs_only_posted_receives_of_other_tags_in_its_channel():
    trace = job("pools", "crowded_channels", buffer_size="256K")
    found = sizes(trace)
    assert found[0] == 1 and found[-100:] == list(range(200, 300))
    assert warns(trace, f"{280 - len(found)} messages have no arrows: their ends")
