"""tracefit report on made-up runs, where the truth is exact and the noise is chosen."""
import json
import pathlib
import random
import shutil

import pytest

from archives import Archive, write_run
from harness import tracefit
from reports import json_report

MS, MIB = 10**6, 1 << 20


def report(directory, *options):
    return tracefit("report", *options, directory).stdout


def findings(directory):
    return report(directory).split("\nFindings\n")[1].split("\n\n")[0]


def lockstep(costs, ranks=4, length=40 * MS, count=100, starved=lambda rank, i: 0):
    """Ranks that meet after each step. costs(rank, interval) is {function: (ns, calls) a step}."""
    result = [[] for _ in range(ranks)]
    for i in range(count):
        work = [costs(rank, i) for rank in range(ranks)]
        busy = [sum(ns for ns, _ in step.values()) for step in work]
        period = max(busy) * 1.02
        for rank, step in enumerate(work):
            step = {**step, "MPI_Allreduce": (period - busy[rank], 1)}
            result[rank].append({"starved": starved(rank, i) * length, **{
                name: (ns * length / period, calls * length / period)
                for name, (ns, calls) in step.items()}})
    return result


def usual(kernel=1, other=1, calls=1):
    return {"kernel": (4e5 * kernel * calls, 100 * calls), "other": (6e5 * other, 10)}


def test_twelve_hours_on_many_ranks():
    ranks = lockstep(lambda rank, i: usual(1.6 if rank == 37 and i >= 50 else 1), 64, 432e9)
    text = report(write_run(ranks, hosts=[f"node{rank // 8}" for rank in range(64)]))
    assert "1. Slowdown from 6 h 00 min, rank 37 on node4: kernel takes 1.6x as long.\n" \
           "     A call went from 4.00 us to 6.40 us" in text
    assert len(text.splitlines()) <= 40 and max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize("change, expected", [
    (lambda rank, i: usual(3 if rank == 2 and i >= 70 else 1),
     "from 2.80 s, rank 2 on node0: kernel takes 3.0x as long."),
    (lambda rank, i: usual(3 if rank == 2 and 40 <= i < 60 else 1),
     "from 1.60 s to 2.40 s, rank 2"),
    (lambda rank, i: usual(other=2 if i >= 50 else 1), "other takes 2.0x as long, as on all 4"),
    (lambda rank, i: usual(calls=4 if rank == 1 and i >= 50 else 1),
     "rank 1 on node0: kernel takes 4."),
    (lambda rank, i: {**usual(), **({"new": (1e6, 1)} if rank == 3 and i >= 50 else {})},
     "from 2.00 s, rank 3 on node0: new becomes heavy"),
    (lambda rank, i: {"only": (2e6 if rank == 0 and i >= 50 else 1e6, 1)}, "only takes 2."),
    (lambda rank, i: usual(1 + i / 20 if rank == 1 else 1), "rank 1 on node0: kernel grows"),
])
def test_slowdowns(change, expected):
    assert expected in findings(write_run(lockstep(change))).splitlines()[0]


@pytest.mark.parametrize("costs", [
    lambda rank, i: usual(),
    lambda rank, i: usual(*[3 if i < 8 else 1] * 2),
    lambda rank, i: usual(1 if i >= 50 else 3),
    lambda rank, i: usual(3 if i % 4 == 0 else 1),
    lambda rank, i: {"read_mesh": (1e6, 9)} if i < 30 else usual(),
    lambda rank, i: usual(*[1.7 if i >= 50 else 1] * 2),
    lambda rank, i: usual(*[1.1 if rank == 0 else 1] * 2),
], ids=["steady", "warm-up", "speed-up", "periodic", "phases", "drift", "slower core"])
def test_no_false_finding(costs):
    assert "None" in findings(write_run(lockstep(costs)))


@pytest.mark.parametrize("seed", range(10))
def test_no_false_finding_on_a_busy_machine(seed):
    """Other jobs come and go, and take up to two thirds of a rank's CPU."""
    rng, taken = random.Random(seed), []
    for _ in range(3):
        shares = [rng.choice([0, 0.5])]
        for _ in range(99):
            shares.append(rng.choice([0, 0.5, 0.67]) if rng.random() < 0.03 else shares[-1])
        taken.append(shares)

    def costs(rank, i):
        return usual(*(rng.uniform(0.9, 1.1) / (1 - taken[rank][i]) for _ in range(2)))

    found = json_report(write_run(lockstep(costs, 3, starved=lambda r, i: taken[r][i])))["findings"]
    assert [finding["kind"] for finding in found] == ["busy-machine"]


def test_a_lasting_lack_of_cpu_is_no_slowdown():
    def shared(rank, i):
        return 0.5 * (rank == 1 and i >= 50)

    ranks = lockstep(lambda rank, i: usual(*[1 / (1 - shared(rank, i))] * 2), length=10e9,
                     starved=shared)
    assert "Slowdown" not in findings(write_run(ranks))


def test_throttling_is_no_slowdown_and_hides_none():
    def costs(slower):
        return lambda rank, i: {"step": (1e5, 1), "step/tiny": (9e5, 1000)} if i < 2 + 38 * (
            slower == 1) else {"step": (8e5 * (slower if i >= 50 else 1), 1)}

    assert "None" in findings(write_run(lockstep(costs(1), 1), throttled=["tiny"]))
    text = report(write_run(lockstep(costs(3), 1), "slow", throttled=["tiny"]))
    assert ": step takes" in text and "includes the throttled functions that it calls" in text
    assert "~" in next(line for line in text.splitlines() if line.endswith("  tiny"))
    assert "TRACEFIT_OVERHEAD" in text


def test_probes_tell_which_throttled_function_got_slower():
    def costs(rank, i):
        hot = 4e5 * (4 if i >= 50 else 1)
        if i % 20 == 1:
            return {"step": (1e5, 1), "step/hot": (hot, 1000), "step/cold": (9e5, 1000)}
        return {"step": (1e6 + hot, 1)}

    text = findings(write_run(lockstep(costs, 1, 1e9), throttled=["hot", "cold"]))
    assert "rank 0 on node0: hot makes step take" in text and "from 400 ns to 1.60 us" in text


def test_a_network_that_gets_slower():
    ranks = [[{"work": (share * 10e9, share * 1e4), "MPI_Wait": ((1 - share) * 10e9, share * 1e4)}
              for share in [0.95] * 48 + [0.7] * 48]] * 2
    assert "Slowdown from 480 s, rank 0 on node0: MPI_Wait takes 8.1x" in findings(write_run(ranks))


def test_efficiencies_leave_out_start_up():
    ranks = [[{"MPI_Init": (5e9, 1), "work": (work * 1e8, 1), "MPI_Wait": ((10 - work) * 1e8, 1)}]
             for work in (8, 6, 4, 2)]
    text = report(write_run(ranks, hosts=["a", "a", "b", "b"]), "--paths")
    assert "Load imbalance: rank 0 on a works 60 % longer than the mean, in work." in text
    assert "Parallel efficiency 50 %\n  MPI 50 %: communication 80 %, load balance 62 % " \
           "(in a host 88 %, between hosts 71 %)" in text
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "1.00 s 50 % 62 % 80 % 100 % main" in lines
    assert "800 ms 62 % 62 % 100 % 100 % work" in lines


def test_efficiencies_over_time():
    ranks = [[{"work": (1e9, 1)}] * 20, [{"work": (1e9, 1)}] * 10 + [{"MPI_Wait": (1e9, 1)}] * 10]
    table = report(write_run(ranks), "--intervals").split("Over time\n")[1].splitlines()[1:21]
    assert [line.split()[2] for line in table] == ["100"] * 10 + ["50"] * 10


@pytest.mark.parametrize("size, expected", [
    (lambda i: 100 + 5 * i, True), (lambda i: 100 + 20 * min(i, 20), False),
    (lambda i: 100 + 50 * (i % 7), False), (lambda i: 100 + 300 * (i > 60), False),
], ids=["leak", "start-up", "sawtooth", "one step"])
def test_growing_memory(size, expected):
    archive = Archive(2)
    archive.metrics = ["resident_memory"]
    for i in range(121):
        archive.add(0, (i * 10**9, "Metric", 0, 100 * MIB))
        archive.add(1, (i * 10**9, "Metric", 0, size(i) * MIB))
    text = findings(archive.write())
    assert "Growing memory: rank 1" in text and "5 MiB a second" in text if expected \
        else "None" in text


def test_what_the_trace_lacks():
    text = report(write_run(
        [[{"work": (1e9, 1)}]], complete=False, state="died", signal=11, missing_ranks=[4, 5],
        keep_more_bytes=3 * MIB, keep_all_bytes=900 * MIB, warnings=["a library is stripped"],
        reductions=[{"strategy": "duration", "resolution_ns": 1000},
                    {"strategy": "duration", "stream": "message", "one_in": 8},
                    {"strategy": "duration", "resolution_ns": 2000}]))
    for words in ("died of signal 11", "All of 2 ranks", "1 in 8 messages, calls under 2.00 us",
                  "TRACEFIT_BUFFER_SIZE=3M would keep more, and about 900M all", "is stripped"):
        assert words in text


def test_samples_inside_mpi_do_not_count_twice():
    profile = pathlib.Path(write_run([[{"MPI_Wait": (6e9, 1)}]])) / "profile.jsonl"
    header, regions, rank = map(json.loads, profile.read_text().splitlines())
    regions["regions"] += [{"name": name} for name in ("solve", "PMPI_Wait", "poll")]
    rank["threads"][0]["paths"] = [[-1, 1, 1, 6000 * MS, 6000 * MS, 0]]
    rank["threads"].append({"index": 1, "kind": "samples", "paths": [
        [-1, 2, 0, 10000 * MS, 4000 * MS, 0], [0, 3, 0, 6000 * MS, 0, 0],
        [1, 4, 0, 6000 * MS, 6000 * MS, 0]]})
    profile.write_text("\n".join(map(json.dumps, (header, regions, rank))))
    text = " ".join(report("trace").split())
    assert "~4.00 s 40.0 % ~10.0 s - - solve" in text and "poll" not in text


GOLDEN = pathlib.Path(__file__).with_name("golden_profile.jsonl")


def test_golden_profile_however_it_was_saved():
    write_run([[{"work": (1, 1)}]])
    shutil.copy(GOLDEN, "trace/profile.jsonl")
    text = report("trace", "--intervals")
    assert "OpenMP 75 %: serialisation 83 %, load balance 90 %" in text
    assert "500 ns      50 %" in text
    pathlib.Path("trace/profile.jsonl").write_bytes(
        b"\xef\xbb\xbf" + GOLDEN.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert report("trace", "--intervals") == text


@pytest.mark.parametrize("old, new, cause", [
    ('"format":1', '"format":2', ":1: its format is not 1"),
    ('"ranks":1', '"ranks":2', "ends before its last rank"),
    ("[0,1,1,", "[7,1,1,", ":3: a rank, path or interval is out of place"),
    ('"series":{', '"series":', ":3: "),
])
def test_damaged_profile(old, new, cause):
    write_run([[{"work": (1, 1)}]])
    pathlib.Path("trace/profile.jsonl").write_text(GOLDEN.read_text().replace(old, new))
    assert cause in tracefit("report", "trace", status=1).stderr


@pytest.mark.parametrize("hook, words", [("xray", "about"), ("instrument-functions", "at least")])
def test_the_cost_in_a_summary_of_the_first_release(hook, words):
    text = report(write_run(lockstep(lambda rank, i: usual()), hooks=[hook],
                            overhead={"estimated": 0.006}))
    assert f"\ntracing cost {words} 0.6 %\n" in text
    assert ("The full cost of tracing" in text) == (hook != "xray")
    assert max(map(len, text.splitlines())) <= 100


def test_the_wait_for_a_cpu_in_a_sampled_region_is_not_put_down_to_the_construct():
    """The intervals have the kernel's CPU time, and the rest of the region in its construct."""
    def costs(rank, i):
        slower = 4 if i >= 50 else 1
        return {"omp for": (6e5 * slower, 1), "omp for/kernel": (4e5 * slower, 0),
                "MPI_Bcast": (1e6, 1)}

    profile = pathlib.Path(write_run(lockstep(costs, 1, 1e9))) / "profile.jsonl"
    header, regions, rank = map(json.loads, profile.read_text().splitlines())
    regions["regions"][1]["class"] = "openmp"
    construct, kernel = rank["threads"][0]["paths"][1:3]
    whole = construct[4] + kernel[4]
    rank["threads"][0].update(paths=[[-1, 1, construct[2], whole, whole, 0]], tree={"paths": [
        [-1, 1, construct[2], whole, 0, 32], [0, 2, 0, whole, whole, 112]]})
    profile.write_text("\n".join(map(json.dumps, (header, regions, rank))))
    assert "rank 0 on node0: kernel takes" in findings("trace")
