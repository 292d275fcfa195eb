"""tracefit check: each kind of fault is found, and its nearest sound neighbour passes."""
import json
import os
import pathlib
import pty
import re
import subprocess

import _otf2 as otf2
import pytest

from archives import OPENMP, OPERATION, SELF, UNDEFINED, WORLD, Archive, at, write_run
from harness import TRACEFIT, run, tracefit


def sound(archive, **options):
    return tracefit("check", archive.write(**options)).stdout


def faults(archive, **options):
    result = tracefit("check", archive.write(**options), status=1)
    assert result.stderr.count("\n") == 1
    return result.stdout


def definition(definitions, record, index=0):
    return [entry for entry in definitions if entry[0] == record][index]


BARRIER = (OPERATION["barrier"], WORLD, UNDEFINED, 0, 0)


@pytest.mark.parametrize("events, fault", [
    ([(1, "Enter", "a"), (2, "Enter", "b"), (3, "Leave", "a"), (4, "Leave", "b")],
     "nesting: rank 0 at 0.000000003 s: leaves 'a' while 'b' is still open"),
    ([(1, "Enter", "a")], "enters 'a' and never leaves it"),
    ([(1, "Leave", "a")], "leaves 'a', which is not open"),
    ([(1, "Enter", 7), (2, "Leave", 7)], "region 7 is not defined"),
    ([(1, "MpiSend", 0, 9, 0, 8)], "communicator 9 is not defined"),
    ([(1, "Metric", 3, 1)], "metric 3 is not defined"),
    ([(1, "ParameterInt", 0, 1)], "parameter 0 is not defined"),
    ([(1, "MpiSend", 1, WORLD, 0, 8)], "MPI_COMM_WORLD has no rank 1"),
    ([(1, "MpiRecv", 1, SELF, 0, 8)], "MPI_COMM_SELF has no rank 1"),
    ([(1, "MpiSend", 0, WORLD, 5, 8)], "tag 5, 8 bytes) has no receive"),
    ([(1, "MpiRecv", 0, WORLD, 5, 8)], "has no send"),
    ([(1, "MpiIrecvRequest", 4)], "request 4 is never completed"),
    ([(1, "MpiIrecvRequest", 4), (2, "MpiIrecvRequest", 4), (3, "MpiRequestCancelled", 4)],
     "0.000000001 s: request 4 is never completed"),
    ([(1, "MpiIsend", 0, WORLD, 0, 8, 4), (2, "MpiRecv", 0, WORLD, 0, 8)], "never completed"),
    ([(1, "MpiIsendComplete", 4)], "request 4 is not known"),
    ([(1, "MpiRequestTest", 4)], "request 4 is not known"),
    ([(1, "MpiIrecvRequest", 4), (2, "MpiIsendComplete", 4)], "completed as another kind"),
    ([(1, "NonBlockingCollectiveRequest", 4)], "request 4 is never completed"),
    ([(1, "NonBlockingCollectiveComplete", *BARRIER, 4)], "request 4 is not known"),
    ([(1, "MpiCollectiveBegin")], "a collective begins and never ends"),
    ([(1, "MpiCollectiveEnd", *BARRIER)], "a collective ends that has not begun"),
    ([(1, "ThreadFork", OPENMP, 2)], "a fork is never joined"),
    ([(1, "ThreadJoin", OPENMP)], "a join without a fork"),
    ([(1, "ThreadFork", OPENMP, 2), (2, "ThreadJoin", OPENMP)], "there is no team"),
    ([(1, "ThreadAcquireLock", OPENMP, 3, 1)], "acquires lock 3 and never releases it"),
    ([(1, "ThreadReleaseLock", OPENMP, 3, 1)], "without holding it"),
])
def test_fault_on_one_location(events, fault):
    assert fault in faults(Archive().add(0, *events))


def move_to_end(record, index=0):
    def edit(definitions):
        entry = definition(definitions, record, index)
        definitions.remove(entry)
        definitions.append(entry)
    return edit


def change(record, field, value, index=0):
    return lambda definitions: definition(definitions, record, index).__setitem__(field, value)


@pytest.mark.parametrize("edit, fault", [
    (lambda definitions: definitions.pop(0), "there are no clock properties"),
    (change("ClockProperties", 1, 0), "0 ticks a second"),
    (change("ClockProperties", 2, 15), "outside the trace's range"),
    (change("ClockProperties", 3, 15), "outside the trace's range"),
    (move_to_end("ClockProperties"), "not the first definition"),
    (change("Location", 4, 3), "has 2 events, but its definition says 3"),
    (change("Location", 5, 6), "refers to location group 6"),
    (change("Region", 2, 99), "refers to string 99"),
    (move_to_end("String"), "string 0, which is not defined before it"),
    (move_to_end("Region"), "region 0 comes after the first communicator"),
    (move_to_end("Group"), "comes before its paradigm's COMM_LOCATIONS group"),
    (change("Comm", 1, 5, index=1), "ids are not dense: communicator 5 should have id 1"),
    (change("Comm", 1, 0, index=1), "communicator 0 is defined twice"),
    (change("Group", 6, [0, 1], index=3), "has rank 1, but its paradigm has 1 location"),
    (change("Group", 6, [0, 0], index=3), "lists member 0 twice"),
    (change("Group", 3, otf2.GROUP_TYPE_COMM_SELF, index=3), "second COMM_SELF group"),
])
def test_fault_in_the_definitions(edit, fault):
    assert fault in faults(Archive().call(0, "main", 10, 20), edit=edit)


def test_other_tools_get_a_warning_for_their_layout():
    archive = Archive(creator="another tool").call(0, "main", 10, 20)
    assert "warning: definition order" in sound(archive, edit=move_to_end("Region"), name="run")
    assert "is sound" in tracefit("check", "trace/run.otf2").stdout


def test_messages_pair_by_communicator_and_tag():
    archive = Archive(2)
    backwards = archive.comm([1, 0])
    archive.send(0, 10, 1, size=1, tag=1).send(0, 20, 1, size=2, tag=2)
    archive.send(0, 30, 0, size=3, tag=1, comm=backwards)
    archive.receive(1, 40, 41, 1, size=3, tag=1, comm=backwards)
    archive.receive(1, 50, 51, 0, size=2, tag=2).receive(1, 60, 61, 0, size=1, tag=1)
    assert "3 messages" in sound(archive)


@pytest.mark.parametrize("sizes, good", [((1, 2, 3), True), ((3, 2, 1), False)])
def test_receives_pair_in_order_of_posting(sizes, good):
    archive = Archive(2)
    for i, size in enumerate(sizes):
        archive.send(0, 10 + 2 * i, 1, size=size)
    archive.add(1, (1, "MpiIrecvRequest", 9), (2, "MpiIrecvRequest", 7), (3, "MpiIrecvRequest", 8),
                (4, "MpiRequestTest", 9), (5, "MpiRequestCancelled", 9))
    archive.receive(1, 20, 21, 0, size=3)
    archive.add(1, (30, "MpiIrecv", 0, WORLD, 0, 2, 8), (31, "MpiIrecv", 0, WORLD, 0, 1, 7))
    assert "3 messages" in sound(archive) if good else "message size: " in faults(archive)


def test_a_cancelled_send_takes_no_place():
    archive = Archive(2).add(0, (1, "MpiIsend", 1, WORLD, 0, 99, 5), (2, "MpiRequestCancelled", 5))
    assert "1 message," in sound(archive.send(0, 3, 1).receive(1, 1, 9, 0))


def test_threads_of_a_rank_share_channels_and_requests():
    archive = Archive(2, threads=2)
    archive.send(at(0, 1), 10, 1, size=1).send(0, 20, 1, size=2).send(at(0, 1), 30, 1, size=3)
    archive.receive(at(1, 1), 1, 60, 0, size=1)
    archive.add(1, (2, "MpiIrecvRequest", 4)).receive(1, 3, 40, 0, size=3)
    archive.add(at(1, 1), (70, "MpiIrecv", 0, WORLD, 0, 2, 4))
    assert "3 messages" in sound(archive)


def test_each_rank_has_its_own_comm_self():
    archive = Archive(2)
    for rank in range(2):
        archive.send(rank, 1, 0, size=rank, comm=SELF).receive(rank, 5, 6, 0, size=rank, comm=SELF)
    assert "2 messages, 1 collective" in sound(archive.collective(1, 7, 8, comm=SELF))
    crossed = Archive(2).send(0, 1, 0, comm=SELF).receive(1, 5, 6, 0, comm=SELF)
    assert "has no send" in faults(crossed, directory="crossed")


def test_intercommunicator_ranks_are_the_other_side_s():
    archive = Archive(4)
    inter = archive.comm([0, 1], [3, 2])
    archive.send(1, 1, 0, comm=inter).receive(3, 1, 5, 1, comm=inter)
    for rank, root in enumerate([0xFFFFFFFD, 0xFFFFFFFE, 1, 1]):
        archive.collective(rank, 10, 20, "bcast", inter, root)
    assert "1 message, 1 collective" in sound(archive)


def test_a_stranger_to_the_communicator():
    archive = Archive(3)
    assert "without being a member" in faults(archive.send(2, 1, 0, comm=archive.comm([0, 1])))


@pytest.mark.parametrize("error, good", [(0, False), (49, False), (50, True)])
def test_receive_before_send_within_the_clock_error(error, good):
    archive = Archive(2).send(0, 100, 1).receive(1, 10, 50, 0)
    archive.properties["TRACEFIT::CLOCK_ERROR_NS"] = error
    assert "is sound" in sound(archive) if good else "50 ns before rank 0 sends" in faults(archive)


def test_clock_offsets_are_applied():
    archive = Archive(2).send(0, 100, 1).receive(1, 10, 50, 0).call(0, "last", 200, 300)
    assert "1 message" in sound(archive, offsets={1: 60})


@pytest.mark.parametrize("second, fault", [
    (None, "has 1 of 2 members; rank 1 is missing"),
    ((10, 20, "reduce", WORLD, 0), "another operation"),
    ((10, 20, "bcast", WORLD, 1), "another root"),
    ((10, 20, "bcast", WORLD, 2), "has no rank 2"),
    ((1, 5, "bcast", WORLD, 0), "5 ns before rank 0 begins it"),
])
def test_collectives_must_agree(second, fault):
    archive = Archive(2).collective(0, 10, 20, "bcast", root=0)
    assert fault in faults(archive.collective(1, *second) if second else archive)


def test_only_some_members_must_wait():
    archive = Archive(2).collective(0, 1, 2, "bcast", root=0).collective(1, 5, 6, "bcast", root=0)
    archive.collective(0, 10, 11, "reduce", root=1).collective(1, 15, 16, "reduce", root=1)
    assert "2 collectives" in sound(archive)
    archive.collective(0, 20, 21).collective(1, 25, 26)
    assert "causality" in faults(archive, directory="barrier")


@pytest.mark.parametrize("posted, fault", [((1, 2), None), ((2, 1), "another operation")])
def test_non_blocking_collectives_go_by_posting(posted, fault):
    archive = Archive(2)
    allreduce = (OPERATION["allreduce"], WORLD, UNDEFINED, 8, 8)
    for rank, order in enumerate([(1, 2), posted]):
        archive.add(rank, *((1, "NonBlockingCollectiveRequest", request) for request in order))
        ends = [(5, "NonBlockingCollectiveComplete", *BARRIER, 1),
                (5, "NonBlockingCollectiveComplete", *allreduce, 2)]
        archive.add(rank, *(ends if rank else ends[::-1]))
    assert fault in faults(archive) if fault else "2 collectives" in sound(archive)


@pytest.mark.parametrize("worker, fault", [
    ((12, 18), None), (None, "rank 0 thread 1 is missing"), ((5, 18), "before its fork"),
    ((12, 25), "after its join"), ((12,), "a team begins and never ends"),
])
def test_teams(worker, fault):
    archive = Archive(threads=2)
    team = archive.team(0, at(0, 1))
    archive.add(0, (10, "ThreadFork", OPENMP, 2), (11, "ThreadTeamBegin", team),
                (19, "ThreadTeamEnd", team), (20, "ThreadJoin", OPENMP))
    archive.add(at(0, 1), *((time, record, team) for time, record in
                            zip(worker or (), ("ThreadTeamBegin", "ThreadTeamEnd"))))
    assert fault in faults(archive) if fault else "1 thread team" in sound(archive)


@pytest.mark.parametrize("second, good", [(20, True), (15, False)])
def test_one_holder_of_a_lock_at_a_time(second, good):
    archive = Archive(threads=2)
    for location, order, start, end in ((0, 1, 10, 20), (at(0, 1), 2, second, 30)):
        archive.add(location, (start, "ThreadAcquireLock", OPENMP, 3, order),
                    (end, "ThreadReleaseLock", OPENMP, 3, order))
    assert "sound" in sound(archive) if good else "before rank 0 releases" in faults(archive)


def test_calling_contexts_do_not_mix_with_calls():
    archive = Archive()
    archive.contexts = [(archive.region("main"), UNDEFINED)]
    archive.add(0, (1, "CallingContextEnter", 0, 2), (2, "CallingContextLeave", 0))
    assert "is sound" in sound(archive)
    assert "are mixed" in faults(archive.call(0, "main", 3, 4), directory="mixed")


@pytest.mark.parametrize("fields, function, fault", [
    ({}, {}, None),
    ({"ranks": 2}, {}, "it has 2 ranks"),
    ({"calls_kept": 2}, {}, '"calls_kept" is 2'),
    ({"complete": False}, {}, "TRACEFIT::COMPLETE is true"),
    ({"functions": []}, {}, "not among the functions"),
    ({}, {"kept": 2}, "2 calls of 'main' were kept; there are 1"),
    ({}, {"name": "other"}, "is not the archive's region 0"),
])
def test_summary_agrees(fields, function, fault):
    archive = Archive().call(0, "main", 1, 2)
    archive.properties["TRACEFIT::COMPLETE"] = "true"
    archive.write()
    pathlib.Path("trace/summary.json").write_text("\ufeff" + json.dumps({
        "format": 1, "ranks": 1, "complete": True, "calls_kept": 1,
        "functions": [{"name": "main", "region": 0, "calls": 5, "kept": 1, **function}], **fields}))
    assert (fault or "is sound") in tracefit("check", "trace", status=int(bool(fault))).stdout


@pytest.mark.parametrize("name", ["traces/0.evt", "traces.def", "traces.otf2"])
@pytest.mark.parametrize("left", [None, 0, 0.5])
def test_lost_or_cut_files(name, left):
    archive = Archive()
    for i in range(50):
        archive.call(0, "f", 2 * i, 2 * i + 1)
    path = pathlib.Path(archive.write()) / name
    data = path.read_bytes()
    path.unlink()
    if left is not None:
        path.write_bytes(data[:int(left * len(data))])
    for command in (["check"], ["report"], ["slice", "-o", "out"],
                    ["export", "--format=perfetto", "-o", "out"]):
        assert tracefit(*command, "trace", status=1, timeout=60).stderr.startswith("tracefit: ")
    assert not os.path.exists("out")


@pytest.mark.parametrize("name", ["traces/1.evt", "traces/1.def", "traces.def", "traces.marker",
                                  "summary.json", "profile.jsonl"])
def test_a_cut_file_of_an_output_directory_is_named(name):
    path = pathlib.Path(write_run([[{"work": (1000, 1)}]] * 2, functions=[], calls_kept=0)) / name
    tracefit("check", "trace")
    path.write_bytes(path.read_bytes()[:-5] if path.exists() else b"")
    commands = [["check"], ["report"], ["report", "--html", "out"]]
    if name.startswith("traces"):
        commands += [["slice", "-o", "out"], ["export", "--format=perfetto", "-o", "out"]]
    for command in commands:
        result = tracefit(*command, "trace", status=1)
        assert re.search(f"{path}(:4)?: it is cut short", result.stdout + result.stderr)
        assert result.stderr.count("\n") == 1 and not os.path.exists("out")


@pytest.mark.parametrize("text, cause", [(None, "No such file"), ("[]", "its format is not 1"),
                                         ('{"format": 2}', "its format is not 1")])
def test_a_profile_needs_its_summary(text, cause):
    path = pathlib.Path(write_run([[{"work": (1000, 1)}]])) / "summary.json"
    path.unlink()
    if text:
        path.write_text(text)
    assert f"{path}: {cause}" in tracefit("check", "trace", status=1).stdout
    assert f"{path}: {cause}" in tracefit("report", "trace", status=1).stderr
    assert "holds no images" in tracefit("recover", "trace", status=1).stderr


def test_file_cut_after_its_first_chunk():
    archive = Archive()
    for i in range(15000):
        archive.call(0, "f", 2 * i, 2 * i + 1)
    path = pathlib.Path(archive.write()) / "traces/0.evt"
    for size in (300000, 256 << 10):
        os.truncate(path, size)
        assert "rank 0" in tracefit("check", "trace", status=1, timeout=60).stdout


def test_long_lists_are_cut_unless_asked():
    archive = Archive().add(0, *((i, "MpiRequestTest", i) for i in range(25)))
    assert "15 more of this kind" in faults(archive)
    assert tracefit("check", "--all", "trace", status=1).stdout.count("is not known") == 25


def test_more_locations_than_open_files():
    archive = Archive(1100)
    for rank in range(1100):
        archive.send(rank, 1, (rank + 1) % 1100).receive(rank, 2, 3, (rank - 1) % 1100)
    result = run("sh", "-c", 'ulimit -n 16; "$0" slice -o copy trace && "$0" check copy', TRACEFIT,
                 archive.write())
    assert "1,100 messages" in result.stdout


def test_progress_shows_on_a_terminal_only():
    Archive().call(0, "main", 1, 2).write(edit=change("Location", 4, 1000000))
    master, terminal = pty.openpty()
    subprocess.run([TRACEFIT, "check", "trace"], stdout=subprocess.DEVNULL, stderr=terminal)
    assert b"\rtracefit: checking" in os.read(master, 4096)
    assert "checking" not in tracefit("check", "trace", status=1).stderr


def test_what_is_no_trace():
    os.mkdir("dead")
    assert "no .otf2 file" in tracefit("check", "dead", status=1).stderr
    pathlib.Path("dead/0.image").touch()
    assert "tracefit recover dead" in tracefit("check", "dead", status=1).stderr
    assert "No such file" in tracefit("check", "nowhere", status=1).stderr
    for arguments in ([], ["a", "b"], ["--what", "a"]):
        assert tracefit("check", *arguments, status=2).stderr.count("\n") == 1
