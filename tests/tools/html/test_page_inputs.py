"""Pages of real runs, and of traces that lack something."""
import os
import pathlib

from archives import Archive
from harness import ROOT, build, mpirun, record, tracefit
from page import AXIS, LEVEL, data_of, figures, make_page, names, place, table, view_range

HERE = pathlib.Path(__file__).parent
NAMES = ["operator<<", "</script><script>alert(1)</script>", "<!--<script>", "\"it's\" \\ &amp;",
         "<img src=x onerror=alert(1)>", "${x}`%s%n", "größe 計算"]


def test_names_stay_text_and_dropped_calls_are_counted(browser):
    stray = os.fsdecode(b"bad\xff\xc3")
    trace = record(build(HERE / "awkward_names.c"), *NAMES, stray, buffer_size="256K")
    summary, shown = trace.summary, {*NAMES, "bad\\xff\\xc3"}
    browser.open(make_page())
    assert browser.eval("[document.scripts.length, document.images.length]") == [2, 0]
    assert shown <= set(names(browser))
    assert shown <= set(browser.texts("#series option"))
    browser.each("#series select", "(it.selectedIndex = [...it.options].findIndex(option => "
                 "option.text === 'operator<<'), it.dispatchEvent(new Event('change')))")
    assert browser.each("#series canvas", "it.ariaLabel")[-1] == "operator<<"
    assert NAMES[1] in browser.text("#command")
    browser.type("#tree .search", "</SCRIPT>")
    assert names(browser) == ["main", NAMES[1]]
    browser.type("#tree .search", "short")
    assert table(browser)[1][3] == "300,000"

    data = data_of(pathlib.Path("report.html"))
    start, end = next(call[1:] for call in trace.calls() if call[0][-1] == NAMES[1])
    middle = (start + end) / 2 - trace.definitions.clock_properties.global_offset
    assert browser.hover(*place(browser, middle / data["duration"], LEVEL + 8))[0] == NAMES[1]
    mark = summary["reductions"][0]["time_ns"] / data["duration"]
    assert "dropped calls shorter" in str(browser.hover(*place(browser, mark, -AXIS / 4)))

    assert summary["calls_kept"] < summary["calls_seen"]
    assert browser.text("#events-total").startswith(f"{summary['calls_seen']:,} calls")
    assert data["timeline"]["callsOnPage"] == summary["calls_kept"]
    assert "TRACEFIT_BUFFER_SIZE" in browser.text("#losses")
    assert "Parallel efficiency" not in figures(browser)
    assert browser.texts(":not(#source) > .empty") == ["The trace has no point-to-point messages."]


def test_mpi_run_counts_the_messages_that_were_dropped(browser):
    heat = build(ROOT / "examples" / "heat.c", compiler="mpicc.openmpi")
    trace = record(*mpirun(2), heat, 32, 6000, buffer_size="256K")
    browser.open(make_page())
    kept = trace.summary["mpi"]["messages_kept"]
    assert kept > 0 and f"{kept:,} of 12,000 messages" in browser.text("#timeline-note")
    assert sorted(row[:4] for row in table(browser, "#pairs")) == [
        ["rank 0", "rank 1", "6,000", "256 B"], ["rank 1", "rank 0", "6,000", "256 B"]]
    assert [row[4:6] for row in table(browser, "#pairs")] == [["1.46 MiB", "2.93 MiB"]] * 2
    box = browser.box("#matrix canvas")
    assert browser.hover(box["right"] - 20, box["y"] + 80)[1]["Both ways"] == \
        "12,000 messages, 2.93 MiB"
    shown = float(figures(browser)["Parallel efficiency"].strip("<%")) / 100
    assert abs(shown - trace.summary["efficiency"]["parallel"]) < 0.011


def test_trace_without_calls(browser):
    browser.open(make_page(Archive().write()))
    assert len(browser.texts(".empty")) == 7


def test_slice_has_lanes_for_its_ranks_only():
    archive = Archive(ranks=4)
    for rank in range(4):
        archive.call(rank, "main", 0, 1000)
    tracefit("slice", "--ranks", "1,3", "-o", "part", archive.write())
    assert [lane["rank"] for lane in data_of(make_page("part"))["timeline"]["lanes"]] == [1, 3]


def test_page_of_a_part(browser):
    archive = Archive(ranks=4)
    for rank in range(4):
        archive.call(rank, "early", 0, 4000).call(rank, "late", 4000, 8000)
        archive.call(rank, "MPI_Wait" if rank == 3 else "late", 8000, 10000)
    tracefit("report", "--from", "6us", "--ranks", "0,2-3", "--html", "part.html", archive.write())
    browser.open(pathlib.Path("part.html").resolve())
    assert "6.00 us to 10.0 us of 10.0 us, on 3 of 4 ranks" in browser.text(".alert")
    assert (figures(browser)["Time of the part"], figures(browser)["Load balance"]) == \
        ("4.00 µs", "83%")
    assert names(browser) == ["late", "MPI_Wait"]
    assert view_range(browser).startswith("6.0")
    assert browser.each("#rank-filter", "it.value") == ["0,2-3"]


def test_faulty_trace_without_a_clock_says_so(browser):
    archive = Archive().add(0, (0, "Enter", "never left")).call(0, "work", 500, 1000)
    browser.open(make_page(archive.write(edit=lambda definitions: definitions.pop(0))))
    assert "tracefit check" in browser.text(".alert")
    assert browser.hover(*place(browser, 0.75, LEVEL + 8))[0] == "work"


def test_deep_recursion(browser):
    archive, depth = Archive(), 3000
    archive.add(0, *((time, "Enter", "descend") for time in range(depth)))
    archive.add(0, *((depth + time, "Leave", "descend") for time in range(depth)))
    browser.open(make_page(archive.write()))
    assert "leaves out 2,936 calls on the deepest levels" in browser.text("#timeline-note")
    browser.type("#tree .search", "descend")
    assert browser.text("#tree-count") == "3,000 of 3,000 call paths"


def test_nothing_is_overwritten_or_left_behind():
    Archive().call(0, "main", 0, 10).write()
    file = pathlib.Path("report.html")
    file.write_text("precious")
    assert "report.html exists" in tracefit("report", "trace", "--html", file, status=1).stderr
    assert "absent" in tracefit("report", "absent", "--html", file, "--force", status=1).stderr
    assert "no/such" in tracefit("report", "trace", "--html", "no/such", status=1).stderr
    assert file.read_text() == "precious"
    assert sorted(os.listdir()) == ["report.html", "trace"]
    tracefit("report", "trace", "--html", file, "--force")
    assert data_of(file)["timeline"]["callsOnPage"] == 1
