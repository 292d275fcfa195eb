"""The diagnosis of stuck jobs, on outputs that are written by hand: its rules, and 512 ranks."""
import json
import pathlib
import random

import pytest
from archives import write_run
from reports import json_report

SECOND = 10**9
RUN = 100 * SECOND
BARRIER, BCAST, ALLREDUCE = 0, 1, 12


def message(kind, peer=None, tag=7, comm=0):
    fields = {"kind": kind, "comm": comm, "peer": peer, "tag": tag}
    return {key: value for key, value in fields.items() if value is not None}


def call(name, *operations, until="all", function="halo", line=10, **more):
    return {"calls": [{"thread": 0, "name": name, "until": until, "operations": operations}],
            "place": (function, line), **more}


def receives(peer, **more):
    return call("MPI_Recv", message("receive", peer), **more)


def collective(name="MPI_Allreduce", operation=ALLREDUCE, root=None, **more):
    what = {"kind": "collective", "comm": 0, "number": 21, "operation": operation}
    return call(name, what if root is None else {**what, "peer": root}, function="norm", **more)


def computes(**more):
    return {"place": ("relax", 30), **more}


def unreceived(peer, tag=7, first=False, comm=0):
    return [{"peer": peer, "count": 1, "comm": comm, "tag": tag, "first": first}]


def write(ranks, quiet=60, state="snapshot", work=({"relax": (RUN, 1)},)):
    """Each rank is from the functions above, or None if it left no image."""
    path = pathlib.Path(write_run([work] * len(ranks), complete=False,
                                  state=state)) / "profile.jsonl"
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    for line, rank in zip(lines[2:], ranks):
        line["state"] = state if rank else "missing"
        if not rank:
            continue
        waiting = dict(rank)
        function, at = waiting.pop("place")
        counts = {"collectives": 20, "checksum": 5, **waiting.pop("counts", {})}
        line["ending"] = waiting.pop("ending", {"cause": "signal", "time_ns": RUN, "signal": {
            "number": 15, "sender": 1, "time_ns": RUN}})
        line["threads"][0]["stack"] = [
            {"name": name, "module": "/app", "file": "/app.c", "line": number}
            for name, number in [(function, at), ("main", 90)]]
        line["waiting"] = {"time_ns": RUN, "quiet_ns": int(quiet * SECOND), "communicators": [
            {"id": str(i), "name": name, "members": [[0, len(ranks) - 1, 1]], **counts}
            for i, name in enumerate(["MPI_COMM_WORLD", "MPI_Comm_dup"])], **waiting}
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def diagnosis(ranks, *flags, **options):
    write(ranks, **options)
    found = [finding for finding in json_report("trace", *flags)["findings"]
             if finding["kind"] in ("hang", "deadlock")]
    assert len(found) <= 1
    return found[0] if found else None


def groups(finding):
    return [line for line in finding["listing"] if not line.startswith(" ")]


def test_a_wrong_tag_among_512_ranks_is_told_in_a_few_lines():
    ranks = [collective()] * 512
    ranks[300] = receives(301, unreceived=unreceived(301, tag=8))
    found = diagnosis(ranks, state="died")
    assert (found["kind"], found["function"], found["line"], found["ranks"]) == (
        "hang", "halo", 10, [300, 301])
    assert (found["from_ns"], found["to_ns"]) == (40 * SECOND, RUN)
    assert groups(found) == [
        "rank 300 waits in MPI_Recv for a message from rank 301 (tag 7 on MPI_COMM_WORLD)",
        "ranks 0-299, 301-511 wait in MPI_Allreduce (collective 21 on MPI_COMM_WORLD) for rank 300",
        "not received: 1 message from rank 301 to rank 300 (tag 8 on MPI_COMM_WORLD)"]


def test_a_cycle_of_512_ranks_is_one_group():
    found = diagnosis([call("MPI_Send", message("send", (rank + 1) % 512)) for rank in range(512)])
    assert found["kind"] == "deadlock" and found["ranks"] == list(range(512))
    assert "wait for each other in a cycle, 0 -> 1 -> 2 -> ... -> 511 -> 0." in found["text"]
    assert len(found["listing"]) == 3


def test_the_rank_at_the_end_of_a_chain_is_named_however_many_places_there_are():
    ranks = [receives(rank + 1, line=rank % 100 + 1 if rank % 2 else 200) for rank in range(511)]
    found = diagnosis([*ranks, computes()])
    assert (found["kind"], found["function"], found["ranks"]) == ("hang", "relax", [511])
    assert "511 ranks wait for rank 511 on node0, which is not in MPI" in found["text"]
    assert groups(found)[0] == "rank 511 is running outside MPI"
    assert groups(found)[4].startswith("256 ranks (0, 2, 4, 6, ...) wait; for one, rank 0 in")
    assert groups(found)[5:] == ["and 240 ranks in 47 other places"]


def waits_for_two(name, until):
    return call(name, message("receive", 1), message("receive", 2), until=until)


AT_WORK = computes(quiet_ns=0)
HALTED = {"quiet_ns": 2 * SECOND}
CASES = {
    "waitall needs all": (
        [waits_for_two("MPI_Waitall", "all"), receives(0), AT_WORK], "0 -> 1 -> 0"),
    "waitany needs one": ([waits_for_two("MPI_Waitany", "any"), receives(0), AT_WORK], None),
    "any source may yet come": ([receives(None), receives(0), AT_WORK], None),
    "no source is left": ([receives(None), receives(0), receives(1)], "0 -> 1 -> 0"),
    "a rank waits for itself": ([receives(0), AT_WORK], "rank 0 waits for itself"),
    "the message is on its way": (
        [receives(1, unreceived=unreceived(1)), receives(0), AT_WORK], None),
    "a receive takes the open send": (
        [call("MPI_Send", message("send", 1)),
         receives(0, posted=[message("receive", 0, 9)], unreceived=unreceived(0, 9)), AT_WORK],
        None),
    "an early message is no near miss": (
        [receives(1, unreceived=unreceived(1, 8)), receives(0)], "0 -> 1 -> 0"),
    "the first of its kind is": (
        [receives(1, unreceived=unreceived(1, 8, first=True)), receives(0)], "with tag 8"),
    "another communicator": ([receives(1, unreceived=unreceived(1, comm=1)), collective()],
                             "tag 7 on a communicator from MPI_Comm_dup"),
    "another source": ([receives(1, unreceived=unreceived(2)), collective(), collective()],
                       "Rank 2 has sent rank 0"),
    "two roots": ([collective("MPI_Bcast", BCAST, root) for root in (0, 0, 2)],
                  "but rank 2 called it with root 2"),
    "one has left as another operation": (
        [collective("MPI_Barrier", BARRIER), call("MPI_Finalize", until="finalized", counts={
            "collectives": 21, "checksum": 5 * 31 + BCAST})], "but rank 1 called MPI_Bcast"),
    "all are in one collective": ([collective()] * 3, "MPI_Allreduce does not return on any rank"),
    "a rank does not answer": (
        [collective(), None, collective()], "rank 1 on node0, which has left"),
    "a serial phase": ([collective(**HALTED), computes(**HALTED)], None),
    "as long as one before": ([collective(longest_quiet_ns=31 * SECOND),
                               computes(longest_quiet_ns=31 * SECOND)], None),
    "a timeout says what is long": ([collective(timeout_ns=3 * SECOND, **HALTED),
                                     computes(**HALTED)], "not in MPI"),
    "a cycle needs no patience": ([receives(1, **HALTED), receives(0, **HALTED)], "0 -> 1 -> 0"),
    "one of polls does": ([receives(1, until="polled", **HALTED), receives(0, **HALTED)], None),
    "so does one with lost counts": (
        [receives(1, partial=True, **HALTED), receives(0, **HALTED)], None),
    "one began after the other's image": (
        [receives(1, time_ns=RUN - 3 * SECOND), receives(0, **HALTED)], None),
    "most ranks compute": ([collective(), computes(), computes()], None),
    "others are at work": ([receives(1), computes(), AT_WORK], None),
    "all are blocked": ([computes(blocked_ns=50 * SECOND)] * 2, "no thread has run for 50.0 s"),
}


@pytest.mark.parametrize("name", CASES)
def test_what_counts_as_stuck(name):
    ranks, says = CASES[name]
    found = diagnosis(ranks)
    assert says in found["text"] if says else found is None, found


@pytest.mark.parametrize("last, hangs", [("relax", True), ("write_results", False)])
def test_a_rank_that_moves_on_to_other_functions_is_in_no_endless_loop(last, hangs):
    work = [{name: (RUN // 10, 1)} for name in ["relax"] * 8 + [last] * 2]
    assert bool(diagnosis([collective(), computes()], work=work)) == hangs


@pytest.mark.parametrize("blocked, hangs", [(15 * SECOND, True), (0, False)])
def test_a_rank_that_runs_gets_more_time_than_one_that_is_blocked(blocked, hangs):
    assert bool(diagnosis([collective(), computes(blocked_ns=blocked)], quiet=15)) == hangs


def test_ranks_that_wait_for_one_that_crashed_are_no_hang():
    fault = {"cause": "signal", "time_ns": RUN - SECOND, "signal": {"number": 11, "address": "0"}}
    assert diagnosis([collective(), computes(ending=fault)], state="died") is None
    assert json_report()["findings"][0]["kind"] == "crash"


def test_a_part_before_the_hang_has_none():
    assert diagnosis([receives(1), receives(0)], "--to", "30s") is None
    assert json_report("trace", "--ranks", "1")["findings"][0]["kind"] == "deadlock"


def test_any_mix_of_calls_and_nonsense_gets_a_report():
    draw = random.Random(17)

    def operation():
        return {"kind": draw.choice(["receive", "send", "isend", "collective", "constructor", "?"]),
                **{key: draw.choice([0, 0, 1, 1, 2, 21, -1, 2**40])
                   for key in ("comm", "peer", "tag", "number", "operation") if draw.random() < .9}}

    for attempt in range(25):
        pathlib.Path("trace").exists() and pathlib.Path("trace").rename(f"trace-{attempt}")
        diagnosis([draw.choice([None, computes(), *(
            call("MPI_Wait", *(operation() for _ in range(draw.randrange(4))),
                 until=draw.choice(["all", "any", "polled", "finalized"]), posted=[operation()],
                 unreceived=[{**operation(), "count": draw.randrange(-1, 3)}]) for _ in range(9))])
            for _ in range(3)])
