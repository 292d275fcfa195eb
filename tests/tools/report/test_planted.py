"""Real programs with planted faults, from the hooks to the report. A busy machine can stretch any
time and so bury the fault. The figures are always compared with the truth that the trace holds; the
finding is asked for if the trace shows the run as it was planted. test_report.py has each finding
on exact times."""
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


def ran_as_planted(trace, seconds, step="step"):
    """Whether the steps took little more than the `seconds` that they sleep, and the rank
    with the fault did not wait long for a CPU."""
    ranks = ranks_of(trace)
    starved = sum(row[2] for row in ranks[-1]["series"]["intervals"])
    return (trace.functions[step]["inclusive_ns"] / len(ranks) < 1.25e9 * seconds
            and starved < 0.1e9 * seconds)


def report():
    return tracefit("report", "--all", "trace").stdout


def ranks_of(trace):
    lines = (trace.directory / "profile.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines[2:]]


def test_slowdown_in_a_function_whose_calls_were_all_dropped():
    trace = record(*with_mpi(2), "slowdown", 200, buffer_size="256K", reduce="depth")
    assert trace.functions["kernel"]["kept"] == 0
    assert "TRACEFIT_BUFFER_SIZE=" in report()
    if not ran_as_planted(trace, 2.7):
        return
    found = re.search(r"Slowdown from ([\d.]+) (\w+).*, rank 1 on (\S+): kernel takes", report())
    assert found and found[3] == trace.summary["hosts"][0], report()
    steps = [start for path, start, _ in trace.calls(1) if path == ("main", "step")]
    begin = trace.definitions.clock_properties.global_offset
    assert steps[120] - begin < float(found[1]) * UNITS[found[2]] < steps[165] - begin


def test_steady_run_has_no_finding():
    trace = record(*with_mpi(2), "steady", 200)
    assert re.search(r" 800 .* kernel\n", report())
    if ran_as_planted(trace, 0.8):
        assert "Findings\n  None" in report()


def test_a_listed_window_has_whole_steps_and_is_no_finding():
    trace = record(*with_mpi(2), "steady", 400, buffer_size="512K")
    assert trace.functions["filler"]["kept"] < trace.functions["filler"]["calls"] / 2
    start, end = re.search(r"(\S+) +(\S+)  ([2-9]|\d\d+) typical steps in [^;\n]*\n",
                           report()).group(1, 2)
    tracefit("slice", "--from", start, "--to", end, "-o", "part", "trace")
    text = tracefit("report", "--all", "part").stdout
    assert int(re.search(r"([\d,]+) +100 %  filler", text)[1].replace(",", "")) >= 2000
    tracefit("slice", "-o", "whole", "trace")
    assert "filler" not in tracefit("report", "whole").stdout.split("\nTop functions")[0]


def test_imbalance_is_measured():
    trace = record(*with_mpi(3), "imbalance", 12)
    mpi = [entry["region"] for name, entry in trace.functions.items() if name.startswith("MPI_")]
    useful = [rank["threads"][0]["outside_ns"] - rank["threads"][0]["before_init_ns"][0] +
              sum(path[4] for path in rank["threads"][0]["paths"] if path[1] not in mpi)
              for rank in ranks_of(trace)]
    balance = trace.summary["efficiency"]["mpi_load_balance"]
    assert balance == pytest.approx(sum(useful) / 3 / max(useful), abs=1e-3)
    text = report()
    assert f"load balance {100 * balance:.0f} %" in text


def test_exports_of_a_late_sender():
    record(*with_mpi(2), "sender", 12)
    tracefit("export", "--format", "perfetto", "-o", "out.json", "trace")
    events = json.loads(pathlib.Path("out.json").read_text())["traceEvents"]
    assert sum(event["ph"] == "f" for event in events) == 12
    tracefit("slice", "--ranks", "1", "--min-duration", "500us", "-o", "part", "trace")
    assert " 0 messages" in tracefit("check", "part").stdout


def test_transfer_cost():
    trace = record(*with_mpi(2), "transfer", 12)
    efficiency = trace.summary["efficiency"]
    assert efficiency["mpi_communication"] < 0.6 or not ran_as_planted(trace, 1.0)
    assert efficiency["parallel"] == pytest.approx(
        efficiency["mpi_communication"] * efficiency["mpi_load_balance"], abs=1e-3)


def test_idle_workers_do_not_wait_in_the_intervals():
    trace = record(build(SOURCE, "-fopenmp"), "serial", 4, OMP_WAIT_POLICY="passive")
    series = ranks_of(trace)[0]["series"]
    serial = [(start, end) for path, start, end in trace.calls() if path[-1] == "other_work"]
    begin = trace.definitions.clock_properties.global_offset
    inside = [row for row in series["intervals"]
              if any(start < begin + row[0] and begin + row[1] < end for start, end in serial[1:])]
    assert series["lanes"] == [0, 1, 2, 3]
    assert inside or not ran_as_planted(trace, 0.64, "main")
    waiting = sum(lane[2] for row in inside for lane in row[3])
    assert waiting <= sum(row[1] - row[0] for row in inside) / 2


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
    run(build(SOURCE), "crash", 200, output="trace", overhead="off", status=-11)
    tracefit("recover", "trace")
    rank, = ranks_of(Trace())
    assert 0 < rank["series"]["intervals"][-1][1] <= rank["end_ns"]
    assert "died of SIGSEGV" in report()
