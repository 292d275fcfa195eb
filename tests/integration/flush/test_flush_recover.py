"""tracefit recover, damaged images, failing disks and the golden files.

To renew the golden files after a change of format, run this with UPDATE_GOLDEN=1."""
import fcntl
import itertools
import json
import os
import pathlib
import random
import shutil

import pytest

import images as im
from harness import Trace, build, run, tracefit
from images import Image

HERE = pathlib.Path(__file__).parent
GOLDEN = HERE / "golden"


def rank_image(rank, ranks, **fields):
    image = Image(5000, rank=rank, ranks=ranks, **{"state": im.DIED, "signal": 15, **fields})
    image.main.enter("main", 1)
    for i in range(200):
        image.main.enter("step", 10 + 20 * i).call("leaf", 12 + 20 * i, 14 + 20 * i + i % 9)
        image.main.leave(28 + 20 * i)
    return image


def contents(directory):
    paths = pathlib.Path(directory).rglob("*")
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_missing_ranks_are_named_and_tolerated():
    rank_image(1, 6).save()
    rank_image(5, 6, signal=11).save()
    pathlib.Path("trace/rank-2.image").write_bytes(b"TRACEFIT")
    errors = tracefit("recover", "trace").stderr
    assert "ranks 0, 2-4 of 6 are missing" in errors
    assert "rank-2.image: it ends inside its header" in errors
    trace = Trace()
    assert trace.summary["missing_ranks"] == [0, 2, 3, 4]
    assert (trace.summary["program"], trace.summary["signal"]) == ("demo", 11)
    assert [len(trace.calls(rank)) for rank in range(6)] == [0, 401, 0, 0, 0, 401]


def test_repeating_it_changes_nothing_and_more_images_get_a_new_folder():
    rank_image(0, 2).save()
    tracefit("recover", "trace/")
    before = contents("trace")
    assert "nothing to do" in tracefit("recover", "trace").stderr
    assert contents("trace") == before

    rank_image(1, 2).save("elsewhere", "RANK-1.IMAGE")
    for _ in range(2):
        tracefit("recover", "trace", "elsewhere")
    assert before.items() <= contents("trace").items()
    folder, = pathlib.Path("trace").glob("job-*")
    assert Trace(folder).summary["missing_ranks"] == []


@pytest.mark.parametrize("name", ["traces/0.evt", "traces/0.def", "traces.def"])
def test_a_trace_that_is_cut_short_is_made_again_beside_it(name):
    image = rank_image(0, 1).save()
    tracefit("recover", "trace")
    os.truncate(f"trace/{name}", 10)
    before = contents("trace")
    tracefit("recover", "trace")
    assert before.items() <= contents("trace").items()
    folder, = pathlib.Path("trace").glob("job-*")
    assert Trace(folder).summary["calls_kept"] == 401
    image.unlink()
    assert "its trace is damaged" in tracefit("recover", "trace", status=1).stderr


def test_each_job_gets_a_folder():
    for job in 1, 2:
        rank_image(0, 1, job=job).save(name=f"{job}.image")
    assert "2 jobs" in tracefit("recover", "trace").stderr
    assert [Trace(f"trace/job-{job:016x}").summary["job"][-1] for job in (1, 2)] == ["1", "2"]


def test_of_two_images_of_a_rank_the_whole_one_is_used():
    whole = rank_image(0, 1).save(name="b.image")
    pathlib.Path("trace/a.image").write_bytes(whole.read_bytes()[:-300])
    assert "leaving out trace/a.image" in tracefit("recover", "trace").stderr
    assert Trace().summary["calls_kept"] == 401


def test_what_cannot_be_recovered_gets_one_clear_line():
    def refusal(*arguments, status=1):
        line, = tracefit("recover", *arguments, status=status).stderr.splitlines()
        return line

    assert "needs the directory" in refusal(status=2)
    assert "unknown flag --fast" in refusal("--fast", ".", status=2)
    assert "No such file" in refusal("nowhere")
    assert "holds no images" in refusal(".")
    path = rank_image(0, 1, version=99).save()
    assert "another format version" in refusal("trace")
    rank_image(0, 1000000).save()
    assert "more than the 60000" in refusal("trace")
    path.write_text("hello, world")
    assert "not a tracefit image" in refusal("trace")
    with rank_image(0, 1).save().open() as live:
        fcntl.flock(live, fcntl.LOCK_EX)
        assert "still running" in refusal("trace")
    pathlib.Path("trace/traces.otf2").write_text("someone's")
    assert "holds traces.otf2 already" in refusal("trace")
    assert pathlib.Path("trace/traces.otf2").read_text() == "someone's"


def test_what_a_killed_flush_left_is_replaced():
    rank_image(0, 1).save()
    tracefit("recover", "trace")
    os.mkdir("trace/incomplete")
    os.rename("trace/summary.json", "trace/incomplete/summary.json")
    tracefit("recover", "trace")
    assert Trace().summary["calls_kept"] == 401 and not os.path.exists("trace/incomplete")


def test_an_image_that_is_cut_short_gives_what_is_left():
    path = rank_image(0, 1, state=im.FINISHED).save()
    os.truncate(path, path.stat().st_size - 2 * im.BIN_SIZE - 1)
    assert "cut short" in tracefit("recover", "trace").stderr
    summary = Trace().summary
    assert 0 < summary["calls_kept"] < summary["calls_seen"] == 401 and not summary["complete"]


def test_a_list_that_runs_in_a_circle_is_read_once():
    image = rank_image(0, 1)
    image.region("main").next = image.region("leaf").ref
    image.save()
    assert "circle" in tracefit("recover", "trace").stderr
    assert Trace().summary["calls_kept"] == 401


def test_damage_gives_a_sound_trace_or_an_error():
    image, draw, sound = rank_image(0, 1), random.Random(1), 0
    whole = bytes(image)
    places = [range(8, 400), range(4700, image.used), range(len(image.tables), len(whole))]
    for case in range(60):
        data = bytearray(whole)
        for _ in range(draw.choice([1, 3, 10])):
            data[draw.choice(draw.choice(places))] = draw.choice([0, 1, 255, draw.randrange(256)])
        os.mkdir(f"{case}")
        pathlib.Path(f"{case}/a.image").write_bytes(data)
        result = tracefit("recover", case, status=None)
        assert result.returncode in (0, 1) and result.stderr.startswith("tracefit: "), case
        if result.returncode == 0:
            # A count that has changed may contradict the timeline, which has to be sound.
            faults = tracefit("check", case, status=None).stdout
            assert all(" is sound" in line or line.startswith("summary:")
                       for line in faults.splitlines()), (case, faults)
            sound += " is sound" in faults
    assert sound > 40


@pytest.mark.parametrize("mode", [{}, {"FAIL_ONCE": 1}])
def test_a_failure_at_any_write_leaves_one_message_and_no_trace(mode):
    disk = build(HERE / "failing_disk.c", "-shared", "-fPIC", traced=False)
    for rank in range(3):
        rank_image(rank, 3).save()
    before = sorted(os.listdir("trace"))
    for operation in itertools.count(1):
        result = tracefit("recover", "trace", status=None, LD_PRELOAD=disk, FAIL_AT=operation,
                          ASAN_OPTIONS="verify_asan_link_order=0:detect_leaks=0", **mode)
        if result.returncode == 0:
            break
        line, = result.stderr.splitlines()
        assert result.returncode == 1 and line.endswith("to trace: No space left on device")
        assert sorted(os.listdir("trace")) == before
    assert operation > 35 and Trace().summary["calls_kept"] == 3 * 401


def test_a_size_limit_in_the_middle_of_a_long_timeline_does_not_end_the_program():
    program = build(HERE.parents[2] / "bench/flush/workload.c", "-pthread")
    result = run("prlimit", "--fsize=5000000", program, "tree", 600000, 1, output="trace",
                 overhead="off")
    assert "File too large" in result.stderr and not list(pathlib.Path("trace").glob("traces*"))


def golden_images():
    images = [Image(1000, rank=rank, ranks=2, place="Package 0", tables=7168, state=im.DIED,
                    signal=15, cut_band=2 * rank) for rank in range(2)]
    for rank, image in enumerate(images):
        image.region("main", file=image.text("demo.c"), line=3)
        image.region("MPI_Send", im.MPI_P2P, activity=1, role=3)
        image.main.enter("main", 1).enter("solve", 10).call("tiny", 20, 22)
        image.main.call("solve", 30, 300 + 300 * rank).leave(700)
        image.main.call("MPI_Send", 710, 900, im.TAG, 7)
        done = image.region("done", im.USER)
        image.main.record(im.MARKER_ROW, 0, im.MARKER, 905, 905, done.id, 0)
    images[0].thread(b"io").call("write", 100, 200)
    images[1].step(500, im.DURATION, 2)
    images[1].note("a warning")
    return images


def includes(actual, expected):
    """Fields may be added within a format."""
    if isinstance(expected, dict):
        return all(key in actual and includes(actual[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(includes, actual, expected))
    return actual == expected


def test_golden_images_give_the_golden_output():
    update = os.environ.get("UPDATE_GOLDEN")
    for image in golden_images() if update else []:
        image.save(GOLDEN)
    shutil.copytree(GOLDEN, "trace", ignore=shutil.ignore_patterns("*.json*"))
    tracefit("recover", "trace")
    for name in ["summary.json", "profile.jsonl"] if update else []:
        shutil.copy(f"trace/{name}", GOLDEN)

    trace = Trace()
    assert trace.tree(1) == "main\n  solve\n    solve\n  MPI_Send\n"
    expected = json.loads((GOLDEN / "summary.json").read_text())
    for estimate in "version", "overhead", "keep_more_bytes", "keep_all_bytes":
        del expected[estimate]
    assert includes(trace.summary, expected), trace.summary
    actual, expected = ([json.loads(line) for line in open(directory / "profile.jsonl")]
                        for directory in (trace.directory, GOLDEN))
    assert includes(actual, expected), actual
