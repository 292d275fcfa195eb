"""report --json and --by rank."""
import json
import pathlib

import pytest

from archives import Archive, write_run
from harness import build, mpirun, record, tracefit
from reports import by_name, json_report

PLANTED = pathlib.Path(__file__).with_name("planted.c")
MS = 10**6


def test_a_real_run_agrees_with_its_summary():
    program = build(PLANTED, "-DWITH_MPI", compiler="mpicc.openmpi")
    trace = record(*mpirun(2), program, "sender", 3)
    report = json_report()
    assert report["run"]["complete"] and report["run"]["source"] == "profile"
    for name, function in by_name(report).items():
        assert function["estimated"] == []
        for field in "calls", "inclusive_ns", "exclusive_ns":
            nodes = [node[field] for node in report["call_tree"]
                     if report["functions"][node["function"]] is function]
            assert function[field] == trace.functions[name][field] == sum(nodes)
            assert 2 * function["by_rank"][field]["mean"] == pytest.approx(function[field])
    for name, value in trace.summary["efficiency"].items():
        assert report["efficiency"][name] == pytest.approx(value, abs=1e-3)
    assert report["traffic"] == [{"ranks": [0, 1], "messages_from": [0, 3], "bytes_from": [0, 24],
                                  "messages": 3, "bytes": 24}]
    tracefit("slice", "-o", "part", "trace")
    assert json_report("part")["run"]["source"] == "timeline"


def test_findings_name_the_function_to_change_and_come_by_cost():
    ranks = [[{"relax": (work * MS, 1), "MPI_Wait": ((1000 - work) * MS, 1)}]
             for work in (100, 100, 100, 300)]
    rest, imbalance = json_report(write_run(ranks))["findings"]
    assert (rest["kind"], rest["waits_in"]) == ("unexplained", "MPI_Wait")
    assert rest["cost_ns"] == 700 * MS
    assert imbalance["text"].startswith("Load imbalance: rank 3")
    assert imbalance.items() >= {"kind": "imbalance", "function": "relax", "ranks": [3],
                                 "from_ns": 0, "to_ns": 1000 * MS, "cost_ns": 150 * MS}.items()


def test_a_finding_names_the_caller_of_what_samples_found_in_the_system():
    write_run([[{"relax": (MS, 1), "relax/(blocked: sleep)": (ms * MS, 0)}] for ms in (100, 900)])
    profile = pathlib.Path("trace/profile.jsonl")
    lines = [json.loads(line) for line in profile.read_text().splitlines()]
    for rank in lines[2:]:
        rank["threads"][0]["paths"][2][5] = 64
    profile.write_text("\n".join(map(json.dumps, lines)))
    assert [finding["function"] for finding in json_report()["findings"]] == ["relax"]


def test_names_stay_text_and_estimates_say_so():
    name = 'operator""_x<\\\n\té>'
    report = json_report(write_run([[{name: (MS, 1), "tiny": (MS, 9)}]], throttled=["tiny"]))
    assert by_name(report)[name]["estimated"] == []
    assert by_name(report)["tiny"]["estimated"] == ["calls", "inclusive_ns", "exclusive_ns"]


def test_by_rank_on_many_ranks():
    ranks = [[{"kernel": ({12: 500, 317: 2000}.get(rank, 1000) * MS, 1),
               **({"output": (512 * MS, 2)} if rank == 0 else {})}] for rank in range(512)]
    text = tracefit("report", "--by", "rank", write_run(ranks)).stdout
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert "500 ms 12 1.00 s 2.00 s 317 2.00x 512 kernel" in rows
    assert "0 ns 1 1.00 ms 512 ms 0 512.00x 1 output" in rows
    assert len(rows) < 40
    assert by_name(json_report())["output"]["by_rank"]["calls"] == \
        {"least": 0, "least_rank": 1, "mean": pytest.approx(2 / 512), "most": 2, "most_rank": 0}


@pytest.mark.parametrize("flags, cause", [(["--by", "thread"], "--by takes"),
                                          (["--json", "--html", "x"], "not both")])
def test_flags_that_are_refused(flags, cause):
    assert cause in tracefit("report", *flags, "trace", status=2).stderr


def test_all_cuts_no_name():
    name = f"void app::Solver<{', '.join(['std::vector<double>'] * 12)}>::relax<3>(int)"
    for directory, work in ("before", 100), ("trace", 900):
        write_run([[{name: (work * MS, 1)}], [{name: (MS, 1)}]], directory)
    flags = "--paths", "--intervals", "--by", "rank"
    short, whole = (tracefit("report", *flags, *more, "trace").stdout for more in ([], ["--all"]))
    assert short.count("app::Solver<>::relax<>") == whole.count(name) == whole.count("relax") > 20
    assert f", in {name}." in whole and name in json_report()["findings"][0]["text"]
    assert "  app::Solver<>::relax<>\n" in tracefit("diff", "before", "trace").stdout
    assert f"  {name}\n" in tracefit("diff", "--all", "before", "trace").stdout


def test_traffic_in_each_direction_and_in_total():
    archive = Archive(2).send(0, 10, 1).send(0, 30, 1).receive(0, 60, 80, 1)
    archive.receive(1, 5, 20, 0).receive(1, 25, 40, 0).send(1, 70, 0)
    text = tracefit("report", "--by", "rank", archive.write()).stdout
    assert "0 1 2 16 B 1 8 B 3 24 B" in " ".join(text.split())
