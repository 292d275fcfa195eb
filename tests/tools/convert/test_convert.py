"""tracefit export, slice and diff, on archives whose every figure is known."""
import json
import os
import pathlib
import random
import re
import signal
import subprocess
import tempfile

import otf2
import pytest

from archives import OPENMP, UNDEFINED, WORLD, Archive, at, write_run
from harness import TRACEFIT, run, tracefit


def export(form, *options, trace="trace"):
    return tracefit("export", "--format", form, *options, "-o", "-", trace).stdout


def recursive_archive(ranks=1):
    """main 0-100 > a 10-90 > b 20-80 > a 30-70 > leaf 40-45"""
    archive = Archive(ranks)
    names = ["main", "a", "b", "a", "leaf"]
    for rank in range(ranks):
        archive.add(rank, *zip((0, 10, 20, 30, 40), ["Enter"] * 5, names))
        archive.add(rank, *zip((45, 70, 80, 90, 100), ["Leave"] * 5, names[::-1]))
    return archive


def annotate(file, *options):
    result = run("callgrind_annotate", "--threshold=100", "--auto=no", *options, file)
    assert result.stderr == ""
    return {name: int(cost.replace(",", "")) for cost, name in
            re.findall(r"^ *([\d,]+) \(.*?\) +app\.c:(\S+)", result.stdout, re.M)}


def test_callgrind_counts_recursion_once():
    tracefit("export", "--format", "callgrind", "-o", "out", recursive_archive(2).write())
    assert annotate("out") == {"main": 40, "a": 110, "b": 40, "leaf": 10}
    assert annotate("out", "--inclusive=yes") == {"main": 200, "a": 160, "b": 120, "leaf": 10}
    assert "calls=2 11\n10 160\n" in pathlib.Path("out").read_text()


def test_totals_hold_beyond_the_limit_on_paths():
    depth, archive = 66000, Archive()
    archive.add(0, *((i, "Enter" if i < depth else "Leave", "f") for i in range(2 * depth)))
    tracefit("export", "--format", "callgrind", "-o", "out", archive.write())
    assert annotate("out") == annotate("out", "--inclusive=yes") == {"f": 2 * depth - 1}
    text = pathlib.Path("out").read_text()
    assert "<callers not recorded>" in text and f"calls={depth - 65536} " in text


def test_callgrind_per_thread():
    recursive_archive(3).write()
    files = tracefit("export", "--format=callgrind", "--per-thread", "--ranks=1-", "-o", "out",
                     "trace").stdout.split()
    assert files == ["out.1-0", "out.2-0"]
    assert annotate(files[1], "--inclusive=yes")["main"] == 100


def test_folded():
    recursive_archive(2).write()
    assert export("folded") == \
        "main 40\nmain;a 40\nmain;a;b 40\nmain;a;b;a 70\nmain;a;b;a;leaf 10\n"
    assert export("folded", "--ranks", "1").startswith("main 20\n")
    assert "rank 1;thread 0;main;a 20\n" in export("folded", "--per-thread")


def test_sampled_calling_contexts_of_another_tool():
    archive = Archive(creator="another tool")
    archive.ticks_per_second, archive.start = 1000, 5
    archive.contexts = [(archive.region("main"), UNDEFINED), (archive.region("solve"), 0),
                        (archive.region("MPI_Wait"), 1)]
    archive.add(0, (5, "CallingContextSample", 1, 3, 0), (7, "CallingContextEnter", 2, 2),
                (10, "CallingContextLeave", 2), (11, "CallingContextSample", 0, 1, 0),
                (15, "CallingContextSample", 0, 1, 0)).write()
    assert export("folded") == "main 4000000\nmain;solve 3000000\nmain;solve;MPI_Wait 3000000\n"
    tracefit("slice", "--from=3ms", "-o", "part", "trace")
    assert "4 events" in tracefit("check", "part").stdout


def test_names_stay_text():
    name = 'operator<<("a;b")\n\\</script>é'
    path = pathlib.Path(Archive().call(0, name + "@", 0, 5).write()) / "traces.def"
    path.write_bytes(path.read_bytes().replace(b"@", b"\xff"))
    assert export("folded") == 'operator<<("a_b")\\x0a\\</script>é\\xff 5\n'
    assert json.loads(export("perfetto"))["traceEvents"][-1]["name"] == name + "\\xff"
    assert '"a;b")\\x0a' in export("callgrind")


def test_perfetto_has_calls_counters_and_flows():
    archive = Archive(2).send(0, 1500, 1, size=64, tag=3).receive(1, 1000, 4000, 0, 64, 3)
    archive.metrics = ["heat"]
    archive.add(0, (5000, "Metric", 0, 42)).write()
    events = json.loads(export("perfetto"))["traceEvents"]
    assert [(e["ph"], e["pid"], e["ts"], e["name"]) for e in events if e["ph"] != "M"] == [
        ("B", 1, 1.5, "MPI_Send"), ("E", 1, 1.501, "MPI_Send"), ("C", 1, 5, "heat"),
        ("B", 2, 1, "MPI_Recv"), ("E", 2, 4, "MPI_Recv"),
        ("s", 1, 1.5, "message"), ("f", 2, 3.999, "message")]
    assert events[-2]["args"] == {"tag": 3, "bytes": 64} and events[-2]["id"] == events[-1]["id"]
    assert events[0]["args"]["name"] == "rank 0 on node0"
    assert {e["ph"] for e in json.loads(export("perfetto", "--ranks=1"))["traceEvents"]} == \
        {"M", "B", "E"}


def test_export_overwrites_only_on_request():
    recursive_archive().write()
    pathlib.Path("out").write_text("precious")
    command = ["export", "--format", "folded", "trace", "-o"]
    assert "--force" in tracefit(*command, "out", status=1).stderr
    assert pathlib.Path("out").read_text() == "precious"
    tracefit(*command, "out", "--force")
    assert pathlib.Path("out").read_text().startswith("main 20")
    assert "No space left" in tracefit(*command, "/dev/full", status=1).stderr
    assert "No such file" in tracefit(*command, "nowhere/out", status=1).stderr
    assert sorted(os.listdir()) == ["out", "trace"]


WRITERS = [["export", "--format=folded", "-o"], ["export", "--format=perfetto", "-o"],
           ["report", "--html"]]


@pytest.mark.parametrize("command", WRITERS)
def test_a_file_under_dev_is_not_overwritten(command):
    with tempfile.NamedTemporaryFile("w+", dir="/dev/shm") as file:
        print("precious", file=file, flush=True)
        error = tracefit(*command, file.name, recursive_archive().write(), status=1).stderr
        assert "--force" in error and pathlib.Path(file.name).read_text() == "precious\n"


@pytest.mark.parametrize("command", WRITERS)
def test_a_linked_file_is_replaced_whole_or_not_at_all(command):
    file = pathlib.Path("my file")
    file.write_text("precious")
    os.symlink(file, "link")
    os.truncate(recursive_archive().write("cut") + "/traces/0.evt", 30)
    tracefit(*command, "link", "--force", "cut", status=1)
    assert file.read_text() == "precious"
    tracefit(*command, "link", "--force", recursive_archive().write())
    assert "leaf" in file.read_text() and os.path.islink("link")
    assert sorted(os.listdir()) == ["cut", "link", "my file", "trace"]


@pytest.mark.parametrize("command", WRITERS)
def test_a_fatal_signal_leaves_no_draft(command):
    run("prlimit", "--fsize=1", "--core=0", TRACEFIT, *command, "out", recursive_archive().write(),
        status=-signal.SIGXFSZ)
    assert os.listdir() == ["trace"]


def test_dev_stdout_is_appended_to():
    run("sh", "-c", 'echo first >log; "$0" export -f folded -o /dev/stdout "$1" >>log', TRACEFIT,
        recursive_archive().write())
    assert pathlib.Path("log").read_text().startswith("first\nmain 20\n")


def test_files_per_thread_are_written_all_or_none():
    pathlib.Path("out.1-0").write_text("precious")
    command = ["export", "--format=callgrind", "--per-thread", recursive_archive(2).write(), "-o"]
    assert "out.1-0 exists" in tracefit(*command, "out", status=1).stderr
    assert "is a directory" in tracefit(*command, "./", status=1).stderr
    assert sorted(os.listdir()) == ["out.1-0", "trace"]


def test_giving_up_midway_leaves_no_draft():
    archive = Archive()
    archive.add(0, *((i, "MpiSend", 0, WORLD, 0, 8) for i in range(80000))).write()
    error = tracefit(*WRITERS[1], "out", "trace", status=1, TMPDIR="absent").stderr
    assert "set TMPDIR" in error and os.listdir() == ["trace"]


@pytest.mark.parametrize("arguments, status, cause", [
    (["export", "-o", "x"], 2, "--format is missing"),
    (["export", "--format", "svg", "-o", "x"], 2, "'svg'"),
    (["export", "--format", "folded"], 2, "-o FILE"),
    (["slice"], 2, "-o DIR2"),
    (["slice", "-o", "x", "--from", "5"], 2, "not a time"),
    (["slice", "-o", "x", "--from", "2s", "--to", "1s"], 2, "before --to"),
    (["slice", "-o", "x", "--ranks", "a"], 2, "not a list of ranks"),
    (["slice", "-o", "x", "--ranks", "0-1"], 1, "no rank 1"),
    (["slice", "-o", "x", "--from", "1s"], 1, "after the end"),
    (["slice", "-o", "trace"], 1, "not empty"),
    (["diff"], 2, "two traces"),
])
def test_refusals(arguments, status, cause):
    error = tracefit(*arguments, recursive_archive().write(), status=status).stderr
    assert cause in error and error.count("\n") == 1 and os.listdir() == ["trace"]


def test_slice_cuts_calls_at_the_edges():
    tracefit("slice", "--from", "25ns", "--to", "75ns", "--min-duration", "6ns", "-o", "part",
             recursive_archive().write())
    assert export("folded", trace="part") == "main;a;b 10\nmain;a;b;a 40\n"
    tracefit("slice", "--from", "50ns", "--to", "60ns", "-o", "quiet", "trace")
    assert export("folded", trace="quiet") == "main;a;b;a 10\n"


@pytest.mark.parametrize("calls, name", [(3000, "f"), (1, "f" * 9000)], ids=["events", "strings"])
def test_slice_that_cannot_be_written_leaves_nothing(calls, name):
    archive = Archive()
    for i in range(calls):
        archive.call(0, name, 2 * i, 2 * i + 1)
    result = run("sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$0" slice -o part trace', TRACEFIT,
                 archive.write(), status=1)
    assert "cannot write part" in result.stderr and not os.path.exists("part")


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_slice_that_is_interrupted_leaves_nothing(number, existing):
    """The markers are read last, so a pipe in their place holds it up with most files written."""
    Archive(2, creator="Score-P 8.4").call(0, "main", 1, 2).write()
    os.mkfifo("trace/traces.marker")
    if existing:
        os.makedirs("new/part")
    before = sorted(pathlib.Path().rglob("*"))
    with subprocess.Popen([TRACEFIT, "slice", "-o", "new/part", "trace"],
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as child:
        with open("trace/traces.marker", "wb"):
            assert os.path.exists("new/part/traces/1.evt")
            child.send_signal(number)
            assert child.wait() == -number
    assert sorted(pathlib.Path().rglob("*")) == before


def busy_archive(seed):
    """Three ranks with messages of all sizes, requests, collectives, teams and locks."""
    rng, archive = random.Random(seed), Archive(3, threads=2)
    teams = [archive.team(rank, at(rank, 1)) for rank in range(3)]
    for rank in range(3):
        archive.add(rank, (0, "Enter", "main"))
    for step in range(40):
        now, size = 100 * step, step + 1
        sender, receiver = rng.sample(range(3), 2)
        if rng.random() < 0.5:
            archive.send(sender, now + 5, receiver, size)
            archive.receive(receiver, now + 1, now + rng.randint(6, 30), sender, size)
        else:
            archive.call(sender, "MPI_Isend", now + 1, now + rng.randint(3, 9),
                         (now + 2, "MpiIsend", receiver, WORLD, 0, size, 1))
            archive.call(receiver, "MPI_Irecv", now + 1, now + 9, (now + 2, "MpiIrecvRequest", 1))
            archive.call(sender, "MPI_Wait", now + 10, now + 30, (now + 20, "MpiIsendComplete", 1))
            archive.call(receiver, "MPI_Wait", now + 10, now + rng.randint(12, 30),
                         (now + 11, "MpiIrecv", sender, WORLD, 0, size, 1))
        for rank, team in enumerate(teams):
            archive.collective(rank, now + rng.randint(31, 40), now + rng.randint(41, 50))
            archive.add(rank, (now + 55, "ThreadFork", OPENMP, 2))
            for thread in range(2):
                held = now + 62 + 10 * thread
                archive.add(at(rank, thread), (now + 60, "ThreadTeamBegin", team))
                archive.call(at(rank, thread), "body", now + 61, now + 85,
                             (held, "ThreadAcquireLock", OPENMP, 1, 2 * step + thread),
                             (held + 9, "ThreadReleaseLock", OPENMP, 1, 2 * step + thread))
                archive.add(at(rank, thread), (now + 90, "ThreadTeamEnd", team))
            archive.add(rank, (now + 95, "ThreadJoin", OPENMP))
    for rank in range(3):
        archive.add(rank, (4000, "Leave", "main"))
    return archive


def calls_and_sends(directory):
    calls, sends, stacks = set(), set(), {}
    with otf2.reader.open(f"{directory}/traces.otf2") as reader:
        for location, event in reader.events:
            stack = stacks.setdefault(location._ref, [])
            if isinstance(event, otf2.events.Enter):
                stack.append(event.time)
            elif isinstance(event, otf2.events.Leave):
                calls.add((location._ref, event.region.name, stack.pop(), event.time))
            elif isinstance(event, (otf2.events.MpiSend, otf2.events.MpiIsend)):
                sends.add((location._ref, event.receiver, event.time // 100))
    return calls, sends


@pytest.mark.parametrize("seed", range(12))
def test_any_slice_is_sound_and_has_what_was_asked(seed):
    rng = random.Random(seed)
    calls, sends = calls_and_sends(busy_archive(seed).write())
    start, end = rng.randint(0, 1500), rng.randint(2000, 4000)
    ranks, least = sorted(rng.sample(range(3), rng.choice([2, 3]))), rng.choice([0, 0, 5, 30])
    tracefit("slice", f"--from={start}ns", f"--to={end}ns", f"--min-duration={least}ns",
             "--ranks", ",".join(map(str, ranks)), "-o", "part", "trace")
    tracefit("check", "part")
    kept_calls, kept_sends = calls_and_sends("part")
    assert kept_calls == {(where, name, max(a, start), min(b, end)) for where, name, a, b in calls
                          if where & UNDEFINED in ranks and b - a >= least
                          and a <= end and b >= start}
    assert least or kept_sends >= {(a, b, step) for a, b, step in sends if {a, b} <= set(ranks)
                                   and start <= 100 * step <= end - 30}


def test_slice_without_metrics():
    archive = Archive().call(0, "main", 1, 3, (2, "Metric", 0, 7))
    archive.metrics = ["load"]
    result = tracefit("slice", "--no-metrics", "-o", "part", archive.write())
    assert "2 of 3 events" in result.stdout
    assert export("folded", trace="part") == "main 2\n"


def test_slice_of_everything_is_a_copy():
    whole = tracefit("check", busy_archive(0).write()).stdout
    tracefit("slice", "-o", "copy", "trace")
    assert tracefit("check", "copy").stdout == whole.replace("trace", "copy")


def test_diff():
    write_run([[{"solve": (4e9, 10), "io": (1e9, 5), "same": (1e9, 1)}]] * 2, "before")
    write_run([[{"solve": (6e9, 20), "extra": (5e8, 1), "same": (1e9, 1)}]] * 4, "after")
    lines = [" ".join(line.split()) for line in
             tracefit("diff", "before", "after").stdout.splitlines()]
    assert "duration 6.00 s 7.50 s +25 %" in lines
    assert lines[-3:] == ["4.00 s 6.00 s +2.00 s +50 % +100 % solve",
                          "1.00 s 0 ns -1.00 s gone gone io",
                          "0 ns 500 ms +500 ms new new extra"]
    assert "No function's time or calls differ" in tracefit("diff", "after", "after").stdout
