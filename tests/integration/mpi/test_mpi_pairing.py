"""Whatever is dropped, and wherever: the arrows that are left are true, and the totals exact."""
import collections

import pytest
from harness import Trace, mpirun, record, run, tracefit
from jobs import (arrows, attributes, collectives, each_its_own, has_everything, job, program, sent,
                  sizes, traced, warns)

ROUNDS = 6000


def tenths(trace):
    found = collections.Counter(size // 10 for size in sizes(trace))
    return [found[tenth] for tenth in range(10)]


@pytest.fixture(scope="module")
def shuffled_totals(tmp_path_factory):
    trace = job("messages", "shuffled", ROUNDS, ranks=3, output=tmp_path_factory.mktemp("ample"))
    assert has_everything(trace)
    return sent(trace)


@pytest.mark.parametrize("policy", ["duration", "occurrence", "depth", "class", "depth,duration"])
def test_every_strategy_with_a_different_budget_on_each_rank(policy, shuffled_totals):
    command = [program("messages", traced=True), "shuffled", ROUNDS]
    trace = record(*each_its_own(*[["env", f"TRACEFIT_BUFFER_SIZE={size}", *command]
                                   for size in ("256K", "600K", "16M")]), reduce=policy)
    assert trace.summary["reductions"] and not has_everything(trace)
    assert sent(trace) == shuffled_totals
    assert [warning.split()[0] for warning in trace.summary["warnings"]
            if "not the same on all ranks" in warning] == ["TRACEFIT_BUFFER_SIZE"]
    if policy != "class":
        assert len(arrows(trace)) > 300 and collectives(trace, 0)


@pytest.mark.parametrize("setting", ["LEVEL=off", "LEVEL=count", "LEVEL=burst", "LEVEL_MPI=off"])
def test_a_rank_at_a_lower_level(setting):
    command = [program("messages", traced=True), "shuffled", 200]
    trace = record(*each_its_own(command, command, ["env", "TRACEFIT_" + setting, *command]))
    found = collections.Counter(arrow[:2] for arrow in arrows(trace))
    assert found[0, 1] == sent(trace)[0, 1][0] == sent(trace)[2, 0][0]


@pytest.mark.parametrize("case", ["steady", "fresh_tags", "wildcards"])
@pytest.mark.parametrize("windows, least_share", [("off", 1 / 20), ("auto", 1 / 100)])
def test_600000_messages_in_512k_leave_arrows_all_through_the_run(case, windows, least_share):
    trace = job("messages", case, 300000, buffer_size="512K", windows=windows)
    found = tenths(trace)
    assert sum(found) >= 1000 and min(found) >= sum(found) * least_share
    assert sent(trace) == {(0, 1): (300000, 14850000), (1, 0): (300000, 14850000)}
    assert not trace.summary["warnings"]


def test_more_ends_than_one_round_of_pairing_takes():
    assert has_everything(job("messages", "steady", 80000))


def test_a_long_wait_without_its_arrow_says_whom_it_waited_for():
    trace = job("messages", "long_wait", 50000, buffer_size="256K", windows="off")
    assert 77 not in sizes(trace)
    assert attributes(trace, "MPI_Wait", 1) == [{"peer": 0, "tag": 9, "bytes": 77}]


def test_a_million_communicators():
    trace = job("communicators", "churn", 1000000, ranks=1, buffer_size="512K")
    assert min(tenths(trace)) > 10 and not trace.summary["warnings"]
    assert sent(trace) == {(0, 0): (1000000, 49500000)}


def test_full_tables_cost_arrows_but_no_totals():
    trace = job("communicators", "hoard", buffer_size="256K")
    assert 0 < len(arrows(trace)) < 800 and warns(trace, "their table is full")
    assert sent(trace) == {(0, 1): (400, 1600), (1, 0): (400, 3200)}
    trace = job("messages", "reversed", 1000, buffer_size="256K", output="requests")
    assert len(arrows(trace)) < 1000 and warns(trace, "requests were not followed")
    assert sent(trace) == {(0, 1): (1000, 3500)}


@pytest.mark.parametrize("size", ["256K", "512K"])
@pytest.mark.parametrize("policy", ["duration", "occurrence", "depth", "class",
                                    "depth,class,duration"])
def test_a_small_buffer_holds_250_requests_under_every_strategy(policy, size):
    trace = record(*mpirun(1), program("messages", traced=True), "crowded", 250, buffer_size=size,
                   reduce=policy, overhead="5%")
    assert not trace.summary["warnings"] and len(arrows(trace)) == 250


def test_tags_that_share_a_counter_and_change_places_are_warned_of():
    trace = job("messages", "reversed", 200, buffer_size="256K")
    lost = 200 - len(arrows(trace))
    [warning] = trace.summary["warnings"]
    assert 0 < lost < 200 and warning.startswith(f"{lost} messages have no arrows: their ends")


def test_cancelling_a_receive_that_found_no_room_shifts_no_arrow():
    trace = job("messages", "swamped", buffer_size="256K")
    assert len(arrows(trace)) in (0, 5) and warns(trace, "went unfollowed")


def test_after_mpi_abort_and_with_a_rank_missing(tmp_path):
    command = [program("messages"), "aborted", 200]
    run(*mpirun(3), *traced(*command), output="trace", persist=tmp_path / "images", status=7)
    images = sorted((tmp_path / "images").rglob("*.image"))
    assert len(images) == 3
    (tmp_path / "part").mkdir()
    for image in images[:2]:
        (tmp_path / "part" / image.name).write_bytes(image.read_bytes())
    tracefit("recover", images[0].parent)
    trace = Trace(images[0].parent)
    assert len(arrows(trace)) > 2500 and len(collectives(trace, 0)) >= 50
    assert trace.calls(2)[-1][0] == ("MPI_Abort",) and not warns(trace, "disagree")
    tracefit("recover", "part")
    part = Trace("part")
    assert len({arrow[:2] for arrow in arrows(part)}) == 1 and not collectives(part, 0)
    assert not warns(part, "disagree")


def test_64_ranks():
    trace = job("messages", "shuffled", 10, ranks=64, buffer_size="256K", timeout=300)
    assert has_everything(trace) and len(sent(trace)) == 64
