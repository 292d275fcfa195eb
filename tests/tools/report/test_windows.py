"""Windows in made-up runs: they are listed, can be cut out, and change no finding."""
import json
import pathlib
import re

import pytest

from archives import Archive, window, write_run
from harness import tracefit

US, MS, S = 10**3, 10**6, 10**9
HOUR = 3600 * S


def report(directory, *options):
    return tracefit("report", *options, directory).stdout


def section(text, title):
    return text.split(f"\n{title}")[1].split("\n\n")[0]


def twelve_hours():
    """Each window has a call and a message that reach from its first nanosecond to its last."""
    windows = [window(start, start + 12 * MS, 4, ranks=2)
               for start in range(123_456_789, 12 * HOUR, HOUR // 10)]
    windows += [window(start, start + (6 + 3 * i) * MS, 3, ranks=1 if i == 3 else 2,
                       slowest_ns=3 * i * MS, usual_ns=3 * MS)
                for i in range(2, 6) for start in [2 * i * HOUR + 987_654_321]]
    windows.sort(key=lambda entry: entry["from_ns"])
    archive = Archive(2)
    for entry in windows:
        archive.send(0, entry["from_ns"], 1).receive(1, entry["from_ns"], entry["to_ns"], 0)
    return write_run([[{"work": (12 * HOUR, 1)}]] * 2, archive=archive, windows=windows,
                     buffer_used=0.91)


def test_the_slowest_windows_and_a_typical_one_are_listed():
    assert section(report(twelve_hours()), "Windows in full detail") == """\
: 4 slow and 120 typical, under 0.1 % of the run; the buffer ended 91 % full
              from                to  holds
  36000.987654321s  36001.008654321s  a slow step of 15.0 ms, 5.0x the usual 3.00 ms
  28800.987654321s  28801.005654321s  a slow step of 12.0 ms, 4.0x the usual 3.00 ms
  21600.987654321s  21601.002654321s  a slow step of 9.00 ms, 3.0x the usual 3.00 ms; 1 of 2 ranks
  21600.123456789s  21600.135456789s  4 typical steps in 12.0 ms
  and 120 more; --all lists them
  Where only some ranks kept a window, the arrows to the others are missing.
  To cut one out: tracefit slice --from 36000.987654321s --to 36001.008654321s -o part DIR"""
    assert len(re.findall(r"\n +[\d.]+s +[\d.]+s  ", report("trace", "--all"))) == 124


def test_the_start_up_is_not_offered_as_typical():
    text = report(write_run([[{"work": (S, 1)}]], windows=[
        window(0, MS, 0), window(MS, 9 * MS, 0), window(500 * MS, 502 * MS, 2)]))
    assert "2 typical steps in 2.00 ms" in text and "stretch" not in text


def test_a_run_without_windows_lists_none():
    assert "Windows" not in report(write_run([[{"work": (S, 1)}]]))


def test_the_printed_command_cuts_out_just_that_window():
    command = re.search("tracefit (slice .*) DIR", report(twelve_hours()))[1]
    tracefit(*command.split(), "trace")
    assert " 1 message" in tracefit("check", "part").stdout
    assert "1 slow, 100 % of the run\n" in report("part")
    assert "0.000000000s      0.021000000s  21.0 ms around a slow step" in report("part")


def test_perfetto_has_the_windows():
    tracefit("export", "--format", "perfetto", "-o", "out.json", twelve_hours())
    events = json.loads(pathlib.Path("out.json").read_text())["traceEvents"]
    windows = [(event["name"], event["ts"], event["dur"]) for event in events if event["ph"] == "X"]
    assert len(windows) == 124 and windows[0] == ("window", 123456.789, 12000)
    assert ("slow step", 36000987654.321, 21000) in windows


def test_the_disk_is_told_from_the_buffer():
    text = report(write_run(
        [[{"work": (S, 1)}]], trace_size_bytes=100 << 20, windows=[window(0, MS)],
        reductions=[{"strategy": "duration", "resolution_ns": 1000, "for": "memory"},
                    {"strategy": "duration", "stream": "message", "one_in": 8},
                    {"strategy": "duration", "resolution_ns": 4000, "for": "disk"},
                    {"strategy": "duration", "resolution_ns": 2000, "for": "disk"}]))
    assert section(text, "What the trace lacks\n").splitlines() == [
        "  - Outside the windows, to fit 100 MiB on disk: calls under 4.00 us. "
        "The totals count every call.",
        "    A larger TRACEFIT_TRACE_SIZE, or off, keeps more.",
        "  - Outside the windows, to fit the buffer: all but 1 in 8 messages.",
        "    A larger TRACEFIT_BUFFER_SIZE keeps more."]


def reduced_trace(directory, windows, slower=1):
    """200 steps of 20 ms. Outside the windows, `step` lacks its 16 calls of `kernel`."""
    archive = Archive()
    archive.properties["TRACEFIT::RESOLUTION_NS"] = 2 * MS
    archive.windows = [window(first * 20 * MS, last * 20 * MS) for first, last in windows]
    now = 0
    for step in range(200):
        solve = 3 * MS * (slower if step >= 100 else 1)
        archive.add(0, (now, "Enter", "step")).call(0, "solve", now, now + solve)
        now += solve
        for i in range(16 * any(first <= step < last for first, last in windows)):
            archive.call(0, "kernel", now + i * MS, now + (i + 1) * MS)
        now += 17 * MS
        archive.add(0, (now, "Leave", "step"))
    return archive.write(directory)


@pytest.mark.parametrize("slower", [1, 4])
def test_without_a_profile_a_window_is_no_change_in_the_program(slower):
    plain = report(reduced_trace("plain", [], slower), "--intervals")
    text = report(reduced_trace("trace", [(30, 90)], slower), "--intervals")
    assert ("solve takes 4.0x as long" in text) == (slower == 4)
    for title in ("Findings", "Over time"):
        assert section(text, title) == section(plain, title)
    assert re.search(r" 960 .* kernel\n", text)


def test_a_slice_of_one_window_has_its_short_calls_over_time():
    tracefit("slice", "--from", "600ms", "--to", "1.8s", "-o", "part",
             reduced_trace("trace", [(30, 90)]))
    assert section(report("part", "--intervals"), "Over time").count("kernel") == 20
