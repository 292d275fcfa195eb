"""The text report and the page show one analysis."""
import copy
import json
import pathlib
import re

import pytest

from archives import Archive, write_run
from harness import ROOT, build, record, tracefit
from page import data_of, figures, make_page, table

S = 10**9
EFFICIENCIES = {"parallel": r"Parallel efficiency (\d+)",
                "mpi_load_balance": r"MPI \d+ %: .* load balance (\d+)",
                "mpi_communication": r"MPI \d+ %: communication (\d+)",
                "openmp_parallel": r"  OpenMP (\d+) %:"}


def slowdown_on_a_busy_machine():
    def interval(rank, i):
        work = 6 * S if rank == 1 and i >= 20 else 2 * S
        steps = 100 if i < 20 else 50
        return {"work": (work * steps / 100, steps),
                "MPI_Wait": (4 * S - work * steps / 100, steps),
                "starved": S}

    return write_run([[interval(rank, i) for i in range(40)] for rank in range(3)], complete=False,
                     state="died", signal=11, warnings=["something else"],
                     reductions=[{"strategy": "depth", "levels": 3, "ranks": 2, "time_ns": S}])


def ranks_without_mpi_calls():
    return write_run([[{"work": (time * S, 1)}] for time in (1, 4)])


def one_rank_on_a_busy_machine():
    return write_run([[{"work": (S, 1), "MPI_Wait": (S, 1), "starved": S}]])


def throttled():
    profile = pathlib.Path(write_run([[{"tiny": (S, 1000)}]], throttled=["tiny"])) / "profile.jsonl"
    header, regions, rank = map(json.loads, profile.read_text().splitlines())
    regions["regions"][1].update(missed_calls=5000, missed_ns=S)
    profile.write_text("\n".join(map(json.dumps, (header, regions, rank))))
    return "trace"


def stalling():
    directory = write_run([[{"step": (3 * S, 1), "step/tiny": (S // 100, 1000)}]],
                          throttled=["tiny"])
    profile = pathlib.Path(directory, "profile.jsonl")
    header, regions, rank = map(json.loads, profile.read_text().splitlines())
    named = {region["name"]: region for region in regions["regions"]}
    named["tiny"].update(missed_calls=99000, missed_calls_error=4000, missed_ns=2 * S,
                         missed_error_ns=S // 10, stalls=30,
                         stalled_ns=3 * S // 2, longest_stall_ns=S // 20)
    named["step"].update(throttled_callees_ns=2 * S, throttled_callees_error_ns=S // 10,
                         estimated=["exclusive_ns"])
    named["tiny"]["estimated"] = ["calls", "inclusive_ns", "exclusive_ns"]
    [thread] = rank["threads"]
    thread["tree"] = {"outside_ns": S, "paths": copy.deepcopy(thread["paths"])}
    step, tiny = thread["tree"]["paths"][-2:]
    step[4:] = step[4] - 2 * S, 32
    tiny[2:] = 100000, tiny[3] + 2 * S, tiny[4] + 2 * S, 56
    profile.write_text("\n".join(map(json.dumps, (header, regions, rank))))
    return "trace"


def another_tools_trace():
    return Archive(2).call(0, "work", 0, 4 * S).call(1, "work", 0, S).write()


def real_run_with_threads():
    record(build(ROOT / "tests/tools/html/team.c", "-fopenmp"), buffer_size="256K")
    return "trace"


def section(text, title):
    """Its lines, without their bullets and numbers."""
    lines = text.split(f"\n{title}\n")[1].split("\n\n")[0].splitlines()
    return [re.sub(r"^ *(\d+\. |- )?", "", line) for line in lines
            if not line.startswith(("  None:", "  Nothing:"))]


def words(lines):
    return " ".join(" ".join(lines).split())


@pytest.mark.parametrize("make_trace", [
    slowdown_on_a_busy_machine, ranks_without_mpi_calls, one_rank_on_a_busy_machine, throttled,
    stalling, another_tools_trace, real_run_with_threads])
def test_figures_and_findings_agree(make_trace):
    trace = make_trace()
    text, page = tracefit("report", "--all", trace).stdout, data_of(make_page(trace))

    counts = re.search(r", (\S+) ranks?, (\S+) threads?, (\S+) hosts?; (\S+) calls?, (\S+) in",
                       text)
    assert list(counts.groups()) == [
        *(f"{page[key]:,}" for key in ("ranks", "threads", "hostCount", "calls")),
        "all" if page["callsKept"] == page["calls"] else f"{page['callsKept']:,}"]

    assert bool(re.search(r"; ~[\d,]+ more were throttled\n", text)) == (
        make_trace in (throttled, stalling))

    printed = {key: int(found[1]) / 100 for key, pattern in EFFICIENCIES.items()
               if (found := re.search(pattern, text))}
    assert printed == pytest.approx(page["efficiency"], abs=0.0051)

    assert words(section(text, "Findings")) == words(
        line for finding in page["findings"]
        for line in (finding["headline"], finding["detail"], *finding["listing"], finding["change"],
                     finding["advice"], finding["evidence"] and "Evidence: " + finding["evidence"]))
    assert section(text, "What the trace lacks") == [
        gap[key] for gap in page["lacks"] for key in ("lack", "advice") if gap[key]]


def test_the_page_shows_what_the_text_says(browser):
    text = tracefit("report", slowdown_on_a_busy_machine()).stdout
    browser.open(make_page())
    shown = browser.texts(".finding > div > *")
    assert words(section(text, "Findings")) in words(shown) and "Slowdown" in words(shown)
    assert "Parallel efficiency " + figures(browser)["Parallel efficiency"][:-1] in text


def test_calls_are_those_of_the_summary():
    summary = json.loads(pathlib.Path(real_run_with_threads(), "summary.json").read_text())
    page = data_of(make_page())
    assert (page["calls"], page["callsKept"]) == (summary["calls_seen"], summary["calls_kept"])
    assert page["callsKept"] < page["calls"]


def test_calls_that_throttling_missed_are_not_counted():
    assert "; 1,001 calls, " in tracefit("report", throttled()).stdout


def test_a_throttled_function_gets_its_time_from_its_caller_with_the_error(browser):
    text = tracefit("report", stalling()).stdout
    assert "Exact times of 30 long calls of tiny, which stalled for about 1.50 s." in text
    assert re.search(r"~2.01 s .* ~2.01 s +~100,000 .* 100 ms +4 %  tiny\n"
                     r" +~1.00 s .*  3.00 s +1 .* 100 ms +step\n", text)
    browser.open(make_page())
    browser.click("#show-functions")
    rows = {row[0]: row[1:4] for row in table(browser)}
    assert rows["tiny"] == ["≈ 2.01 s ± 100 ms", "≈ 2.01 s ± 100 ms", "≈ 100,000 ± 4 %"]
    assert rows["step"] == ["3.00 s", "≈ 1.00 s ± 100 ms", "1"]


def test_neither_rates_an_mpi_call(browser):
    text = tracefit("report", "--paths", slowdown_on_a_busy_machine()).stdout
    assert re.search(r"s +- +- +- +- +MPI_Wait\n", text)
    browser.open(make_page())
    assert [row[5:] for row in table(browser) if row[0] == "MPI_Wait"] == [["", "", ""]]


def test_neither_rates_an_interval_that_was_not_measured():
    profile = pathlib.Path(write_run([[{"work": (S, 1)}] * 20] * 2)) / "profile.jsonl"
    lines = [json.loads(line) for line in profile.read_text().splitlines()]
    for rank in lines[2:]:
        rank["series"]["intervals"][0][3] = [[0, 0, 0, 0]]
    profile.write_text("\n".join(map(json.dumps, lines)))
    rows = section(tracefit("report", "--intervals", "trace").stdout, "Over time")[1:]
    expected = [False] + [True] * 19
    assert ["%" in row for row in rows] == expected
    assert [bool(entry) for entry in data_of(make_page())["series"]["efficiency"]] == expected


def test_the_paths_mark_each_estimate_and_add_up_with_the_time_outside(browser):
    browser.open(make_page(stalling()))
    rows = {row[0]: row[1:4] for row in table(browser)}
    assert rows["tiny"] == ["≈ 2.01 s", "≈ 2.01 s", "≈ 100,000"]
    assert rows["step"] == ["3.00 s", "≈ 1.00 s", "1"]
    assert rows["<outside all regions>"] == ["≈ 1.00 s", "≈ 1.00 s", ""]
    assert browser.texts("#flames .estimated") == ["tiny", "<outside all regions>"]
    assert browser.text("#flame-note").startswith("4.01 s over all threads")
