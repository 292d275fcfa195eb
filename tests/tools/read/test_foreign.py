"""Archives with the habits of Score-P, EZTrace and APEX."""
import re

import _otf2 as otf2
import pytest

from archives import OPENMP, UNDEFINED, Archive, at
from harness import tracefit


def entries(definitions, record):
    return [entry for entry in definitions if entry[0] == record]


def main_only(archive):
    archive.call(0, "main", 10, 20)


def one_id_for_two_groups(definitions):
    entries(definitions, "Group")[3][1] = entries(definitions, "Comm")[0][3] = 0


def a_string_twice(definitions):
    definitions.append(entries(definitions, "String")[0])


def two_events_everywhere(definitions):
    for location in entries(definitions, "Location"):
        location[4] = 2


def range_from_12_to_19(definitions):
    definitions[0][2:4] = 12, 7


def worker_outlasts_the_join(archive):
    team = archive.team(0, at(0, 1))
    archive.add(0, (10, "ThreadFork", OPENMP, 2), (11, "ThreadTeamBegin", team),
                (19, "ThreadTeamEnd", team), (20, "ThreadJoin", OPENMP))
    archive.add(at(0, 1), (12, "ThreadTeamBegin", team), (25, "ThreadTeamEnd", team))


def lock_released_late(archive):
    for location, order, start in (0, 1, 10), (at(0, 1), 2, 19):
        archive.add(location, (start, "ThreadAcquireLock", OPENMP, 3, order),
                    (start + 10, "ThreadReleaseLock", OPENMP, 3, order))


def tasks_that_cross(archive):
    archive.add(0, (1, "ThreadTaskSwitch", UNDEFINED, 0, 1), (2, "Enter", "a"),
                (3, "ThreadTaskSwitch", UNDEFINED, 0, 2), (4, "Enter", "b"),
                (5, "ThreadTaskSwitch", UNDEFINED, 0, 1), (6, "Leave", "a"),
                (7, "ThreadTaskSwitch", UNDEFINED, 0, 2), (8, "Leave", "b"))


def archive_by(creator, fill):
    archive = Archive(2, threads=2, creator=creator)
    fill(archive)
    return archive


@pytest.mark.parametrize("creator", ["", "Score-P 8.4"])
@pytest.mark.parametrize("fill, edit, warning", [
    (main_only, one_id_for_two_groups, "definition: group 0 is defined twice"),
    (main_only, a_string_twice, "definition: string 0 is defined twice"),
    (main_only, two_events_everywhere, "event count: rank 1 has 0 events"),
    (main_only, range_from_12_to_19, "time: "),
    (worker_outlasts_the_join, None, "thread team: "),
    (lock_released_late, None, "lock: "),
    (tasks_that_cross, None, "nesting: "),
    (lambda archive: archive.add(0, (1, "MpiRequestTest", 4)), None, "request: "),
    (lambda archive: archive.send(0, 100, 1).receive(1, 10, 50, 0), None, "causality: ")])
def test_what_readers_cope_with_is_a_warning(creator, fill, edit, warning):
    archive_by(creator, fill).write(edit=edit)
    assert "warning: " + warning in tracefit("check", "trace").stdout
    for command in (["report"], ["report", "--html", "page"], ["diff", "trace"],
                    ["export", "--format=perfetto", "-o", "json"], ["slice", "-o", "copy"]):
        assert tracefit(*command, "trace").stderr == ""
    tracefit("check", "copy")
    archive_by("tracefit test", fill).write("ours", edit=edit)
    assert re.search("^" + warning, tracefit("check", "ours", status=1).stdout, re.MULTILINE)


@pytest.mark.parametrize("fill, edit", [
    (lambda archive: archive.add(0, (1, "Leave", "a")), None),
    (lambda archive: archive.send(0, 1, 1), None),
    (lambda archive: archive.add(0, (1, "ThreadBegin", 9, 0)), None),
    (main_only, lambda definitions: definitions.append(["String", 0, "another text"])),
    (main_only, lambda definitions: definitions.append(entries(definitions, "Region")[0]))])
def test_what_misleads_a_reader_is_a_fault(fill, edit):
    tracefit("check", archive_by("APEX", fill).write(edit=edit), status=1)


@pytest.mark.parametrize("claim, events", [
    ("MPI_COMMUNICATION", [(1, "MpiCollectiveBegin")]),
    ("THREAD_FORK_JOIN_EVENT", [(1, "ThreadFork", OPENMP, 2)]),
    ("THREAD_LOCK_EVENT", [(1, "ThreadAcquireLock", OPENMP, 3, 1)])])
@pytest.mark.parametrize("value", ["true", "false"])
def test_records_may_lack_partners_if_the_archive_says_so(claim, events, value):
    archive = Archive(creator="Score-P 8.4").add(0, *events)
    archive.properties[f"OTF2::{claim}_COMPLETE"] = value
    tracefit("check", archive.write(), status=int(value == "true"))


def test_threads_and_teams_without_a_communicator():
    archive = Archive(creator="").add(
        0, (1, "ThreadBegin", UNDEFINED, 0), (2, "ThreadTeamBegin", UNDEFINED),
        (3, "ThreadTeamEnd", UNDEFINED), (4, "ThreadEnd", UNDEFINED, 0))
    assert tracefit("check", archive.write()).stdout.startswith("trace is sound")
    assert "has 4 of 4 events" in tracefit("slice", "-o", "copy", "trace").stdout


def test_events_are_counted_and_none_is_lost_outside_the_range():
    def edit(definitions):
        two_events_everywhere(definitions)
        range_from_12_to_19(definitions)
    Archive(creator="APEX").call(0, "main", 10, 30, (21, "Enter", "f"), (25, "Leave", "f")).write(
        edit=edit)
    assert "has 4 of 4 events" in tracefit("slice", "-o", "copy", "trace").stdout
    assert "trace: 20 ns," in tracefit("report", "trace").stdout
    assert tracefit("export", "--format=folded", "-o", "-", "copy").stdout == "main 16\nmain;f 4\n"


def test_a_slice_of_score_p_keeps_the_events_just_outside_its_range():
    Archive(creator="Score-P 8.4").call(0, "main", 10, 20).write(edit=range_from_12_to_19)
    tracefit("slice", "-o", "copy", "trace")
    assert tracefit("export", "--format=folded", "-o", "-", "copy").stdout == "main 10\n"


def late_sender(skew):
    """As EZTrace defines it: each rank has its own regions, all of them the user's."""
    archive, second = Archive(2, creator=""), 10**9
    archive.call(0, "work", 0, 4 * second).send(0, 4 * second, 1)
    archive.call(1, "work 1", 0, second).receive(1, second, 4 * second + 9 - skew, 0)

    def edit(definitions):
        regions = entries(definitions, "Region")
        for region in regions:
            region[6], region[9] = otf2.PARADIGM_USER, 0
        regions[2][2:4] = regions[0][2:4]
    return archive.write(edit=edit)


def test_regions_that_each_process_defined_for_itself():
    report = tracefit("report", late_sender(0)).stdout
    assert re.findall(r"(\d+) +100 % +work", report) == ["2"]
    assert "rank 0 on node0 works 60 % longer" in report and "wait in MPI_Recv" in report
    tracefit("slice", "--from", "1ms", "-o", "part", "trace")
    assert "1 message" in tracefit("check", "part").stdout


def test_clocks_that_disagree_blame_nobody():
    report = tracefit("report", late_sender(2 * 10**9)).stdout
    assert "Others wait" not in report and "they are 2.00 s apart" in report
