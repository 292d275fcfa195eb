"""Real programs with planted faults, from the hooks to the report. A busy machine can add findings
of its own and stretch any time, so the tests look for the planted one and compare with the truth
that the trace itself holds."""
import json
import pathlib
import re

import otf2
import pytest

from harness import Trace, build, mpirun, record, run, tracefit

SOURCE = pathlib.Path(__file__).with_name("planted.c")
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def with_mpi(ranks):
    return *mpirun(ranks), build(SOURCE, "-DWITH_MPI", compiler="mpicc.openmpi")


def report():
    return tracefit("report", "--all", "trace").stdout


def ranks_of(trace):
    lines = (trace.directory / "profile.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines[2:]]


def test_slowdown_in_a_function_whose_calls_were_all_dropped():
    trace = record(*with_mpi(2), "slowdown", 200, buffer_size="256K", reduce="depth")
    assert trace.functions["kernel"]["kept"] == 0
    found = re.search(r"Slowdown from ([\d.]+) (\w+).*, rank 1 on (\S+): kernel takes", report())
    assert found and found[3] == trace.summary["hosts"][0], report()
    steps = [start for path, start, _ in trace.calls(1) if path == ("main", "step")]
    begin = trace.definitions.clock_properties.global_offset
    assert steps[120] - begin < float(found[1]) * UNITS[found[2]] < steps[165] - begin
    assert "TRACEFIT_BUFFER_SIZE=" in report()


@pytest.mark.parametrize("fault, finding", [("calls", "kernel takes"), ("new", "late_comer ")])
def test_more_calls_and_a_new_function(fault, finding):
    record(build(SOURCE), fault, 200, buffer_size="256K")
    assert re.search(r"Slowdown from .*: " + finding, report()), report()


def test_steady_run_has_no_finding():
    record(*with_mpi(2), "steady", 200)
    assert "Findings\n  None" in report()


def test_imbalance_is_measured_and_named():
    trace = record(*with_mpi(3), "imbalance", 12)
    mpi = [entry["region"] for name, entry in trace.functions.items() if name.startswith("MPI_")]
    useful = [rank["threads"][0]["outside_ns"] +
              sum(path[4] for path in rank["threads"][0]["paths"] if path[1] not in mpi)
              for rank in ranks_of(trace)]
    balance = trace.summary["efficiency"]["mpi_load_balance"]
    assert balance == pytest.approx(sum(useful) / 3 / max(useful), abs=1e-3) and balance < 0.8
    text = report()
    assert re.search(r"Load imbalance: rank 2 on .* mostly in other_work", text), text
    assert re.search(r"Wait at collectives: rank 2 on .* in MPI_Allreduce", text), text
    assert f"load balance {100 * balance:.0f} %" in text


def test_late_sender_and_its_exports():
    record(*with_mpi(2), "sender", 12)
    assert re.search(r"Late sender: rank 1 on .* in MPI_Recv", report()), report()
    tracefit("export", "--format", "perfetto", "-o", "out.json", "trace")
    events = json.loads(pathlib.Path("out.json").read_text())["traceEvents"]
    assert sum(event["ph"] == "f" for event in events) == 12
    tracefit("slice", "--ranks", "1", "--min-duration", "500us", "-o", "part", "trace")
    assert " 0 messages" in tracefit("check", "part").stdout


def test_transfer_cost():
    trace = record(*with_mpi(2), "transfer", 12)
    efficiency = trace.summary["efficiency"]
    assert efficiency["mpi_communication"] < 0.6
    assert efficiency["parallel"] == pytest.approx(
        efficiency["mpi_communication"] * efficiency["mpi_load_balance"], abs=1e-3)


@pytest.mark.parametrize("fault, metric, finding", [
    ("serial", "openmp_serialisation", r"Serial part: .* mostly in other_work"),
    ("threads", "openmp_load_balance", r"Thread imbalance: thread \d+ of rank 0"),
])
def test_openmp(fault, metric, finding):
    trace = record(build(SOURCE, "-fopenmp"), fault, 8)
    assert 0.25 < trace.summary["efficiency"][metric] < 0.75
    assert re.search(finding, report()), report()


def test_idle_workers_do_not_wait_in_the_intervals():
    trace = record(build(SOURCE, "-fopenmp"), "serial", 4)
    series = ranks_of(trace)[0]["series"]
    serial = [(start, end) for path, start, end in trace.calls() if path[-1] == "other_work"]
    begin = trace.definitions.clock_properties.global_offset
    inside = [row for row in series["intervals"]
              if any(start < begin + row[0] and begin + row[1] < end for start, end in serial[1:])]
    assert inside and series["lanes"] == [0, 1, 2, 3]
    waiting = sum(lane[2] for row in inside for lane in row[3])
    assert waiting < sum(row[1] - row[0] for row in inside) / 2


def test_growing_memory():
    record(build(SOURCE), "leak", 250, metric_period="10ms")
    assert "Growing memory: rank 0" in report()


def test_intervals_add_up_to_the_totals():
    trace = record(build(SOURCE), "steady", 200, buffer_size="256K")
    rank, = ranks_of(trace)
    intervals = rank["series"]["intervals"]
    assert [row[0] for row in intervals[1:]] == [row[1] for row in intervals[:-1]]
    kernel = trace.functions["kernel"]
    shares = [share for row in intervals for share in row[4] if share[0] == kernel["region"]]
    assert sum(share[2] for share in shares) == kernel["calls"] == 400
    assert sum(share[1] for share in shares) == pytest.approx(kernel["exclusive_ns"], rel=0.01)
    assert sum(row[3][0][0] for row in intervals) == \
        pytest.approx(intervals[-1][1] - intervals[0][0], rel=0.05)
    values = [event.values[0] for events in trace.events.values() for event in events
              if isinstance(event, otf2.events.Metric)
              and event.metric.members[0].name == "threads_useful"]
    assert len(values) == len(intervals) and sorted(values)[len(values) // 2] == \
        pytest.approx(1, abs=0.1)


def test_callgrind_agrees_with_the_summary():
    trace = record(build(SOURCE), "steady", 5)
    tracefit("export", "--format", "callgrind", "-o", "out", "trace")
    text = run("callgrind_annotate", "--inclusive=yes", "--threshold=100", "out").stdout
    assert re.search(rf"{trace.functions['step']['inclusive_ns']:,} .*planted\.c:step\n", text)
    assert "planted.c:filler (5,000x)" in text


def test_intervals_outlive_a_crash():
    run(build(SOURCE), "crash", 100, output="trace", overhead="off", status=-11)
    tracefit("recover", "trace")
    rank, = ranks_of(Trace())
    assert rank["series"]["intervals"][-1][1] > rank["end_ns"] / 2
    assert "died of signal 11" in report()
