"""report --from, --to and --ranks, and the report of a slice: they rate only what they hold."""
import pathlib
import random
import re

import pytest

from archives import Archive, write_run
from harness import build, mpirun, record, tracefit
from reports import by_name, json_report

PLANTED = pathlib.Path(__file__).with_name("planted.c")
MS = 10**6


def uneven_steps(ranks, steps=10):
    """Rank r works r + 1 tenths of each step of 100 ms, or of the rest of 8, and then waits."""
    archive = Archive(ranks)
    for rank in range(ranks):
        for now in range(0, steps * 100 * MS, 100 * MS):
            arrival = now + (rank % 8 + 1) * 10 * MS
            archive.call(rank, "work", now, arrival)
            archive.collective(rank, arrival, now + 100 * MS, "allreduce")
    return archive.write()


def assert_within_bounds(*arguments):
    """Gives the report."""
    *flags, directory = arguments
    report = json_report(directory, *flags)
    part = report["part"] or {"from_ns": 0, "to_ns": report["run"]["duration_ns"]}
    length, held = part["to_ns"] - part["from_ns"], {rank["rank"] for rank in report["ranks"]}
    for finding in report["findings"]:
        assert part["from_ns"] <= finding["from_ns"] <= finding["to_ns"] <= part["to_ns"]
        assert finding["cost_ns"] <= length and held >= set(finding["ranks"])
    for rank in report["ranks"]:
        assert sum(rank["main_thread"].values()) <= length + 4
    assert sum(node["exclusive_ns"] for node in report["call_tree"]) <= \
        length * report["run"]["threads"]
    for node in report["call_tree"]:
        if node["parent"] is not None:
            assert node["inclusive_ns"] <= report["call_tree"][node["parent"]]["inclusive_ns"]
    assert all(held >= set(pair["ranks"]) for pair in report["traffic"])
    text = tracefit("report", "--all", "--paths", "--intervals", "--by", "rank", *arguments).stdout
    assert not re.search(r"\b(nan|inf)\b", text)
    assert all(float(share) <= 100 for share in re.findall(r"([\d.]+) %", text)), text
    return report


def test_ranks_that_a_slice_leaves_out_count_nowhere():
    tracefit("slice", "--ranks", "7", "-o", "part", uneven_steps(65))
    report = assert_within_bounds("part")
    assert [rank["rank"] for rank in report["ranks"]] == [7]
    rest, = report["findings"]
    assert rest["kind"] == "unexplained" and "ranks that this report lacks" in rest["advice"]
    assert report["efficiency"]["parallel"] == pytest.approx(0.8)
    assert ": 1.00 s, 1 rank, 1 thread," in tracefit("report", "part").stdout


def test_the_start_of_a_run_is_not_rated():
    archive = Archive(2).call(0, "MPI_Init", 0, 2000 * MS)
    archive.call(1, "import", 0, 1900 * MS).call(1, "MPI_Init", 1900 * MS, 2000 * MS)
    archive.call(0, "work", 2000 * MS, 3000 * MS).call(1, "work", 2000 * MS, 3000 * MS)
    tracefit("slice", "--to", "1s", "-o", "part", archive.write())
    for report in json_report("trace", "--to", "1s"), json_report("part"):
        assert (report["efficiency"], report["findings"]) == (None, [])
    assert "No efficiencies" in tracefit("report", "part").stdout
    assert json_report("trace", "--to", "2.5s")["efficiency"]["parallel"] == 1


def test_a_rank_without_hooks_computes_all_through_a_slice():
    archive = Archive(2).collective(0, MS, 2 * MS).collective(1, MS, 2 * MS)
    archive.collective(0, 500 * MS, 1000 * MS).collective(1, 999 * MS, 1000 * MS)
    tracefit("slice", "--from", "300ms", "--to", "700ms", "-o", "part", archive.write())
    assert [rank["main_thread"]["useful_ns"] for rank in json_report("part")["ranks"]] == \
        [200 * MS, 400 * MS]


def test_a_part_of_a_timeline_is_its_slice():
    flags = ["--from", "205ms", "--to", "705ms", "--ranks", "0,2"]
    tracefit("slice", *flags, "-o", "part", uneven_steps(4))
    for report in json_report("trace", *flags), json_report("part"):
        work = by_name(report)["work"]
        assert (work["calls"], work["exclusive_ns"], work["estimated"]) == (12, 200 * MS, [])
        assert report["efficiency"]["mpi_load_balance"] == pytest.approx(2 / 3)
        assert [finding["ranks"] for finding in report["findings"]
                if finding["text"].startswith("Load")] == [[2]]


def test_a_part_of_a_profile_comes_from_its_intervals():
    def interval(rank, i):
        slow = rank == 1 and i >= 10
        return {"MPI_Wait": (0 if slow else 600 * MS, 10), "step": (100 * MS, 10),
                "step/kernel": (900 * MS if slow else 300 * MS, 100)}

    write_run([[interval(rank, i) for i in range(20)] for rank in range(3)])
    assert json_report("trace", "--to", "10s")["efficiency"]["mpi_load_balance"] == 1
    report = json_report("trace", "--from", "12.5s", "--ranks", "1-2")
    assert report["part"] == {"from_ns": 12500 * MS, "to_ns": 20000 * MS, "ranks": 2,
                              "estimated": True}
    assert report["efficiency"]["mpi_load_balance"] == pytest.approx(0.7)
    kernel = by_name(report)["kernel"]
    assert (kernel["calls"], kernel["exclusive_ns"]) == (1500, pytest.approx(9000 * MS))
    assert kernel["estimated"] == ["calls", "inclusive_ns", "exclusive_ns"]
    assert by_name(report)["main"]["inclusive_ns"] == pytest.approx(15000 * MS)
    text = tracefit("report", "--from", "12.5s", "trace").stdout
    assert "12.5 s to 20.0 s of 20.0 s" in text and "estimates, from the profile's" in text
    assert by_name(json_report("trace", "--ranks", "1"))["kernel"]["estimated"] == []


@pytest.mark.parametrize("buffer_size", ["32M", "256K"])
def test_random_parts_of_a_real_run(buffer_size):
    program = build(PLANTED, "-DWITH_MPI", compiler="mpicc.openmpi")
    trace = record(*mpirun(3), program, "slowdown", 40, buffer_size=buffer_size)
    duration, rng = trace.summary["duration_ns"], random.Random(buffer_size)
    for number in range(6):
        start = rng.randrange(duration)
        end = start + 1 + int(duration * rng.random() ** 3)
        ranks = sorted(rng.sample(range(3), rng.randint(1, 3)))
        flags = ["--from", f"{start}ns", "--to", f"{end}ns", "--ranks", ",".join(map(str, ranks))]
        tracefit("slice", *flags, "-o", f"part{number}", "trace")
        part, sliced = assert_within_bounds(*flags, "trace"), assert_within_bounds(f"part{number}")
        assert {rank["rank"] for rank in sliced["ranks"]} <= \
            {rank["rank"] for rank in part["ranks"]} == set(ranks)
        if part["run"]["source"] == "timeline":
            for name, function in by_name(sliced).items():
                assert by_name(part)[name]["exclusive_ns"] == function["exclusive_ns"]
    middle = f"{duration // 2}ns"
    halves = [by_name(json_report("trace", flag, middle)) for flag in ("--from", "--to")]
    assert sum(half["kernel"]["exclusive_ns"] for half in halves if "kernel" in half) == \
        pytest.approx(trace.functions["kernel"]["exclusive_ns"], rel=0.05)


@pytest.mark.parametrize("flags, status, cause", [
    (["--from", "2s"], 1, "after the end"), (["--ranks", "5"], 1, "rank 5"),
    (["--from", "2ms", "--to", "1ms"], 2, "before --to"), (["--to", "soon"], 2, "--to")])
def test_parts_that_do_not_exist(flags, status, cause):
    assert cause in tracefit("report", *flags, write_run([[{"work": (10 * MS, 1)}]]),
                             status=status).stderr
