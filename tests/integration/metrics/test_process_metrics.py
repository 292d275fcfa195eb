"""The process's metrics."""
import collections
import pathlib

import otf2
from harness import TRACEFIT, build, record, run

CONSUMER = pathlib.Path(__file__).parent / "consumer.c"
MIB = 1 << 20


def series(trace):
    """(name, unit) -> (time, value) in order."""
    values = collections.defaultdict(list)
    for events in trace.events.values():
        for event in events:
            if isinstance(event, otf2.events.Metric):
                for member, value in zip(event.metric.members, event.values):
                    if member.metric_type == otf2.MetricType.RUSAGE:
                        values[member.name, member.unit].append((event.time, value))
    return values


def test_metrics_follow_what_the_program_uses():
    trace = record(build(CONSUMER), 0, metric_period="10ms")
    assert "metric" in trace.summary["hooks"]
    values = series(trace)
    last = {key: points[-1][1] for key, points in values.items()}
    assert 64 * MIB < last["resident_memory", "bytes"] < 160 * MIB
    assert 64 * MIB <= last["io_read_bytes", "bytes"] < 66 * MIB
    assert 32 * MIB <= last["io_written_bytes", "bytes"] < 33 * MIB
    assert last["user_cpu_time", "ns"] + last["system_cpu_time", "ns"] >= 100e6
    assert last["minor_page_faults", "faults"] >= 32
    assert last["voluntary_context_switches", "switches"] >= 1
    assert {("major_page_faults", "faults"), ("involuntary_context_switches", "switches")} < {*last}
    for key, points in values.items():
        totals = [value for _, value in points]
        assert len(totals) >= 2
        assert totals == sorted(totals) or key[0] == "resident_memory", key
    assert [each.type for each in trace.definitions.locations] == [otf2.LocationType.CPU_THREAD]


def test_metrics_thin_out_and_still_cover_the_run():
    trace = record(build(CONSUMER), 3000, metric_period="100us", buffer_size="256K",
                   table_share="75%")
    [(_, start, end)] = trace.calls()
    times = [time for time, _ in series(trace)["resident_memory", "bytes"]]
    assert times[0] < (start + end) / 2 and times[-1] >= end
    assert len(times) * 20 < trace.summary["budget_bytes"]
    assert {step.get("stream") for step in trace.summary["reductions"]} == {"metric"}


def test_metrics_can_be_turned_off():
    trace = record(build(CONSUMER), 0, metric_period="off")
    assert "metric" not in trace.summary["hooks"] and not series(trace)


def test_metrics_alone_are_no_trace():
    result = run(TRACEFIT, "run", "--", build(CONSUMER, traced=False), 0, output="trace",
                 sample_period="off")
    assert "nothing was recorded" in result.stderr and not pathlib.Path("trace").exists()
