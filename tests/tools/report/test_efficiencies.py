"""What the efficiencies rate, and the threads' numbers, in real runs. The figures are compared with
the trace's own times, so a busy machine changes both sides."""
import json
import pathlib

import pytest

from harness import CLANG, TRACEFIT, Trace, build, mpirun, record, run, tracefit
from reports import assert_factors_multiply, by_name, json_report

SOURCE = pathlib.Path(__file__).with_name("hybrid.c")
MS = 10**6


def hybrid(compiler=CLANG, traced=True):
    flags = run("mpicc.openmpi", "--showme").stdout.split()[1:]
    return build(SOURCE, "-fopenmp", *flags, compiler=compiler, traced=traced)


def record_hybrid(*arguments, compiler=CLANG, ranks=1, **settings):
    return record(*mpirun(ranks), hybrid(compiler), *arguments, OMP_WAIT_POLICY="passive",
                  **settings)


def rank_line(rank=0):
    return json.loads(pathlib.Path("trace/profile.jsonl").read_text().splitlines()[2 + rank])


def times_of(trace, name, location):
    return [(start, end) for path, start, end in trace.calls(location) if path[-1] == name]


def assert_as_summary(efficiency, trace):
    for name, value in trace.summary["efficiency"].items():
        assert efficiency[name] == pytest.approx(value, abs=2e-3), name


def test_only_the_time_between_init_and_finalize_is_rated():
    trace = record_hybrid("late", ranks=2)
    assert_factors_multiply(trace.summary["efficiency"], 2e-3)
    tracefit("slice", "-o", "whole", "trace")
    for report in json_report(), json_report("whole"):
        assert_as_summary(report["efficiency"], trace)
        assert_as_summary(by_name(report)["main"]["efficiency"], trace)
        for rank in report["ranks"]:
            (_, begin), = times_of(trace, "MPI_Init_thread", rank["rank"])
            (end, _), = times_of(trace, "MPI_Finalize", rank["rank"])
            assert sum(rank["main_thread"].values()) == pytest.approx(end - begin, abs=MS)
            tasks = [end - start for thread in (1, 2, 3)
                     for path, start, end in trace.calls(thread << 32 | rank["rank"])
                     if len(path) == 1 and start > begin]
            assert sum(rank["worker_threads"].values()) == pytest.approx(sum(tasks), abs=MS)
        assert all(entry["efficiency"] is None for entry in report["intervals"]
                   if entry["to_ns"] < 300 * MS)
        assert "read_input" not in [finding["function"] for finding in report["findings"]]


def test_the_start_is_left_out_after_a_crash_and_without_a_timeline():
    run(*mpirun(1), hybrid(), "late", "crash", output="trace", overhead="off", level="count",
        OMP_WAIT_POLICY="passive", status=None)
    tracefit("recover", "trace")
    trace, report = Trace(), json_report()
    assert trace.summary["signal"] == 11 and trace.functions["read_input"]["kept"] == 0
    before = sum(thread.get("before_init_ns", [0])[0] for thread in rank_line()["threads"])
    assert before >= trace.functions["read_input"]["inclusive_ns"] >= 80 * MS
    assert_as_summary(report["efficiency"], trace)
    assert sum(report["ranks"][0]["main_thread"].values()) <= \
        report["run"]["duration_ns"] - 20 * MS - trace.functions["MPI_Init_thread"]["exclusive_ns"]


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_threads_that_work_only_before_init_are_no_cpus(compiler):
    trace = record_hybrid("late", "idle", compiler=compiler)
    assert json_report()["ranks"][0]["workers"] == 0
    assert trace.summary["efficiency"]["openmp_parallel"] == 1


def test_a_kernel_is_rated_by_its_team_and_helpers_are_no_workers():
    trace = record_hybrid("nowait")
    tracefit("slice", "-o", "whole", "trace")
    times = [sum(end - start for start, end in times_of(trace, "even_kernel", thread << 32))
             for thread in range(4)]
    for report in json_report(), json_report("whole"):
        assert report["ranks"][0]["workers"] == 3
        assert_as_summary(report["efficiency"], trace)
        kernel = report["functions"].index(by_name(report)["even_kernel"])
        nodes = [node for node in report["call_tree"] if node["function"] == kernel]
        assert len(nodes) == 2
        for entry in *nodes, report["functions"][kernel]:
            assert entry["efficiency"]["parallel"] == \
                pytest.approx(sum(times) / 4 / max(times), abs=1e-3)
            assert entry["efficiency"]["openmp_serialisation"] == pytest.approx(1)
    helper, = [thread for thread in rank_line()["threads"] if "helper" in thread["name"]]
    assert helper["index"] == 4 and not helper["worker"]
    assert sum(entry["calls"] for name, entry in trace.functions.items()
               if name.startswith("omp parallel")) == 4


def test_a_sampled_kernel_is_rated_by_its_team():
    trace = record(*mpirun(1), TRACEFIT, "run", "--", hybrid(traced=False), "slow",
                   sample_period="1ms", OMP_WAIT_POLICY="passive")
    report = json_report()
    kernel = by_name(report)["even_kernel"]
    assert kernel["calls"] is None and "inclusive_ns" in kernel["estimated"]
    index = report["functions"].index(kernel)
    region = trace.functions["even_kernel"]["region"]
    times = [sum(path[3] for path in thread["tree"]["paths"] if path[1] == region)
             for thread in rank_line()["threads"][:4]]
    assert not any(finding["function"] and finding["function"].startswith("(")
                   for finding in report["findings"])
    for node in report["call_tree"]:
        if node["function"] == index:
            assert node["efficiency"]["parallel"] == \
                pytest.approx(sum(times) / 4 / max(times), abs=1e-3)


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_threads_carry_their_openmp_numbers(compiler):
    trace = record_hybrid("bystander", "slow", "nested", compiler=compiler)
    tracefit("export", "--format", "folded", "--per-thread", "-o", "folded", "trace")
    folded = pathlib.Path("folded").read_text().splitlines()
    threads = {thread["index"]: thread for thread in rank_line()["threads"]}
    for number in 1, 2, 3:
        name = f"on_thread_{number}"
        assert len(times_of(trace, name, number << 32)) == 5
        assert trace.functions[name]["region"] in [path[1] for path in threads[number]["paths"]]
        assert threads[number]["name"].startswith(f"Thread {number}")
        assert {line.split(";")[1] for line in folded if name in line} == {f"thread {number}"}
    assert len(times_of(trace, "on_another_thread", 4 << 32)) == 1
    assert not threads[4]["worker"]
    series = rank_line()["series"]
    useful = {lane: sum(row[3][place][0] for row in series["intervals"])
              for place, lane in enumerate(series["lanes"])}
    assert useful[2] >= trace.functions["on_thread_2"]["inclusive_ns"] >= 300 * MS
    assert max(threads) > 4 and all(not times_of(trace, "on_another_thread", thread << 32)
                                    for thread in range(4))
    assert all(finding["thread"] == 2 for finding in json_report()["findings"]
               if finding["function"] == "on_thread_2")
