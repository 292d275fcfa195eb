"""How a job ended, from images that are written by hand."""
import ctypes
import json
import os
import random
import signal

import images as im
import pytest
from harness import tracefit
from images import Image
from reports import json_report

SECOND = 10**9 // im.TICK_NS
BY_SIGNAL, BY_ABORT, BY_EXIT = 1, 2, 3
IS_FAULT = 1
NO_STATUS = -2**31
ENDING = 7


def image(rank, ranks, calls, at=10, state=im.DIED, **fields):
    """It is in `calls` when it ends, after `at` seconds."""
    made = Image(at * SECOND, host=f"n{rank // 64}", version=5, rank=rank, ranks=ranks, state=state,
                 **fields)
    made.header.domain = b"one clock"
    for depth, name in enumerate(("main", *calls)):
        made.region(name, *((im.MPI_P2P,) if name.startswith("MPI_") else ()),
                    activity=name.startswith("MPI_"))
        made.main.enter(name, depth + 1)
    made.main.entry.tid = 100
    return made


def end(made, cause, status=NO_STATUS, number=0, sender=b"", asked_at=None, **fields):
    time = made.header.end_time
    ending = made.section(ENDING, im.Ending)
    ending.cause, ending.status, ending.tid, ending.time = cause, status, 100, time
    ending.signal = im.Signal(time=im.START + asked_at * SECOND if asked_at else time,
                              number=number, sender=bool(sender), sender_name=sender, **fields)
    made.header.signal = number if cause == BY_SIGNAL else 0
    return made


def terminated(rank, ranks, calls=("halo", "MPI_Recv"), at=11, sender=b"mpirun"):
    return end(image(rank, ranks, calls, at), BY_SIGNAL, number=signal.SIGTERM, sender=sender)


def faulted(rank, ranks, calls=("lookup",), at=10, number=signal.SIGSEGV):
    return end(image(rank, ranks, calls, at), BY_SIGNAL, number=number, code=1, flags=IS_FAULT)


def finding_of(images, *options):
    for each in images:
        # `recover` waits for ranks that are missing among recent images.
        os.utime(each.save(), (0, 0))
    tracefit("recover", "trace")
    return json_report("trace", *options)["findings"][0]


def test_one_crash_among_512_ranks_takes_a_few_lines():
    def rank(number):
        if number in (300, 77):
            return faulted(number, 512, at=10 if number == 300 else 11)
        if number == 5:
            return faulted(5, 512, ("scale",), at=11, number=signal.SIGFPE)
        calls = (f"f{number}",) if number > 490 else \
            ("halo", "MPI_Recv") if number % 2 else ("residual", "MPI_Wait")
        return terminated(number, 512, calls, at=12)
    found = finding_of(rank(number) for number in range(512) if number != 9)
    assert (found["kind"], found["function"], found["ranks"]) == ("crash", "lookup", [300, 77])
    assert found["text"] == (
        "Ranks 77, 300 died of SIGSEGV in lookup, after 10.0 s. The first was rank 300 on n4. "
        "It used a null pointer (address 0x0). "
        "The launcher then ended 508 other ranks with SIGTERM.")
    assert found["listing"] == [
        "The stack of rank 300:", "  lookup", "  main", "Where the others were:",
        "  rank 5: died of SIGFPE in scale",
        "  ranks 0, 2, 4, 6 and 241 more: in MPI_Wait, called by residual",
        "  ranks 1, 3, 7, 11 and 238 more: in MPI_Recv, called by halo",
        "  rank 9: left no image", "  rank 491: in f491", "  rank 492: in f492",
        "  and 19 more ranks at 19 other places"]
    assert found["cause"]["to_ns"] == found["from_ns"] == 10**10


@pytest.mark.parametrize("options", [(), ("--from", "1s"), ("--ranks", "1-2")])
def test_a_missing_rank_is_the_cause_and_no_host(options):
    found = finding_of([terminated(rank, 4) for rank in (0, 1, 3)], *options)
    assert found["ranks"] == [2] and found["text"].startswith("Rank 2 left no image")
    assert json_report("trace", *options)["run"]["hosts"] == 1
    assert json.load(open("trace/summary.json"))["hosts"] == ["n0"]


def test_a_part_before_the_crash_does_not_have_it():
    finding_of([faulted(0, 2), terminated(1, 2)])
    report = json_report("trace", "--to", "5s")
    assert "crash" not in [finding["kind"] for finding in report["findings"]]
    assert "A normal end" in str(report["gaps"])


def test_waiting_for_the_dead_is_no_finding():
    finding_of([faulted(0, 3, at=1), terminated(1, 3, ("work",)), terminated(2, 3)])
    report = json_report()
    assert [finding["kind"] for finding in report["findings"]] == ["crash"]
    assert "A normal end" not in str(report["gaps"])


def working(rank, ranks, **options):
    return terminated(rank, ranks, ("work",), **options)


@pytest.mark.parametrize("images,ranks,says", [
    # A rank that faults while the job is being ended is not why it was.
    (lambda: [working(0, 3, at=9), working(1, 3, at=9), faulted(2, 3)], [],
     "ended from outside after 9.00 s: 2 of 3 ranks got SIGTERM from mpirun"),
    # Programs save their state after SIGTERM, and then exit.
    (lambda: [end(image(rank, 2, ("save",)), BY_EXIT, 1, signal.SIGTERM, b"slurmstepd", 8)
              for rank in range(2)], [], "after 8.00 s: all 2 ranks got SIGTERM from slurmstepd"),
    # A launcher that ends most ranks before they have saved.
    (lambda: [working(1, 4)], [], "1 of 4 ranks got SIGTERM"),
    # Each host has a daemon of its own, and the first has the launcher itself.
    (lambda: [working(rank, 65, at=9 if rank == 64 else 10,
                      sender=b"orted" if rank == 64 else b"mpirun") for rank in range(65)], [],
     "all 65 ranks got SIGTERM"),
    # MPI ends a rank whose partner has gone.
    (lambda: [end(image(0, 4, ("halo", "MPI_Recv")), BY_EXIT, 1), terminated(1, 4),
              terminated(3, 4)], [2], "Rank 2 left no image"),
    (lambda: [end(image(1, 3, ("check", "MPI_Abort")), BY_ABORT, -1)], [1],
     "called MPI_Abort with code -1 in check"),
    # An image from before there were endings.
    (lambda: [image(0, 2, ("halo", "MPI_Recv"), 11, signal=signal.SIGTERM),
              image(1, 2, ("lookup",), signal=signal.SIGBUS)], [1], "died of SIGBUS in lookup"),
], ids="late-fault checkpoint few-images daemons lost-partner abort older".split())
def test_the_first_cause(images, ranks, says):
    found = finding_of(images())
    assert (found["kind"], found["ranks"]) == ("crash", ranks) and says in found["text"], found


def test_an_output_from_before_there_were_endings():
    finding_of([terminated(0, 2), faulted(1, 2)])

    def older(fields):
        return {key: value for key, value in fields.items() if key not in ("ending", "stack")}
    for name, texts in (("summary.json", [open("trace/summary.json").read()]),
                        ("profile.jsonl", open("trace/profile.jsonl").readlines())):
        with open(f"trace/{name}", "w") as file:
            file.writelines(json.dumps(json.loads(text, object_hook=older)) + "\n"
                            for text in texts)
    found = json_report()["findings"][0]
    assert found["ranks"] == [1] and "died of SIGSEGV, after" in found["text"]


def test_a_damaged_table_costs_only_itself():
    draw = random.Random(17)
    for rank in range(40):
        made = faulted(rank, 40)
        ref, size = made.header.sections[ENDING], ctypes.sizeof(im.Ending) + 200
        made.allocate(200)
        made.tables[ref:ref + size] = draw.randbytes(size)
        table = made.section(ENDING, im.Ending)
        if rank % 4:
            table.words = 25
            made.tables[ref + size - 200:ref + size - 192] = bytes([100, 0, 0, 0, rank, 0, 0, 0])
        made.save()
    tracefit("recover", "trace")
    assert {entry["name"]: entry["calls"] for entry in json_report()["functions"]}["lookup"] == 40
