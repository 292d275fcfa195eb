"""tracefit export --format csv, read back with Python's csv."""
import collections
import csv
import pathlib

import pytest

from archives import Archive, at
from harness import ROOT, TRACEFIT, build, mpirun, record, tracefit
from plugins import host, plugin

FIGURES = "calls", "inclusive_ns", "exclusive_ns"


def table(*options):
    tracefit("export", "--format", "csv", "--force", "-o", "out.csv", *options, "trace")
    with open("out.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert rows and not any(None in row or None in row.values() for row in rows)
    return rows


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_rows_by_rank_and_by_thread():
    archive = Archive(2, threads=2)
    for rank in range(2):
        archive.add(rank, (0, "Enter", "main"), (10, "Enter", "f"), (20, "Enter", "f"),
                    (30, "Leave", "f"), (40 + rank, "Leave", "f"), (100, "Leave", "main"))
    archive.call(at(1, 1), "f", 0, 5).write()
    assert columns(table(), "rank", "function", *FIGURES, "exclusive_estimated") == [
        ("0", "main", "1", "100", "70", "0"), ("0", "f", "2", "30", "30", "0"),
        ("1", "main", "1", "100", "69", "0"), ("1", "f", "3", "36", "36", "0")]
    assert pathlib.Path("out.csv").read_bytes().count(b"\r\n") == 5
    assert columns(table("--per-thread", "--ranks=1"), "rank", "thread", "function", "calls") == [
        ("1", "0", "main", "1"), ("1", "0", "f", "2"), ("1", "1", "f", "1")]


def test_names_stay_text():
    plain = ['operator,("a;b")\r\né', "a=b"]
    formulas = ["=1+1", "+1", "-[View draw]", "@SUM(1)", "\t=1", " =1", "'quoted"]
    archive = Archive()
    for i, name in enumerate(plain + formulas + ["stray%"]):
        archive.call(0, name, 2 * i, 2 * i + 1)
    path = pathlib.Path(archive.write()) / "traces.def"
    path.write_bytes(path.read_bytes().replace(b"stray%", b"stray\xff"))
    assert [row["function"] for row in table()] == \
        plain + ["'" + name for name in formulas] + ["stray\\xff"]


def sums(rows):
    totals = collections.defaultdict(lambda: (0, 0, 0))
    for row in rows:
        region = int(row["region"])
        totals[region] = tuple(total + int(row[figure] or 0)
                               for total, figure in zip(totals[region], FIGURES))
    return totals


@pytest.mark.parametrize("throttled", [False, True])
def test_sums_are_the_summarys(throttled):
    heat = build(ROOT / "examples" / "heat.c", "-lm", compiler="mpicc.openmpi")
    settings = {"throttle_calls": 100, "overhead": "1%"} if throttled else {}
    trace = record(*mpirun(2), heat, 64, 3000, buffer_size="1M", **settings)
    expected = {function["region"]: tuple(function[figure] for figure in FIGURES)
                for function in trace.summary["functions"]}
    rows = table()
    assert sums(rows) == sums(table("--per-thread")) == expected
    assert {row["function"] for row in rows if row["calls_estimated"] == "1"} == \
        {name for name, function in trace.functions.items() if function.get("missed_calls")}


def test_a_sampled_function_has_no_calls():
    record(TRACEFIT, "run", host(traced=False), 100, plugin("inner", traced=False),
           sample_period="1ms")
    assert set(columns(table(), "calls", "calls_estimated", "exclusive_estimated")) == \
        {("", "", "1")}
