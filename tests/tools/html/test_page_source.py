"""The source of a sampled program in the page."""
import json
import pathlib

import pytest

from harness import ROOT, build, tracefit
from page import data_of, make_page, table
from reports import json_report

SOURCES = ROOT / "tests" / "tools" / "lines"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("source") / "trace"
    tracefit("run", "--", build(SOURCES / "nest.c", traced=False), output=directory,
             sample_period="200us")
    return directory


def test_the_tree_leads_to_the_source_with_time_in_the_margin(browser, trace):
    browser.open(make_page(trace))
    browser.click("#show-functions")
    browser.eval("document.querySelector('#source select').selectedIndex = -1;"
                 "document.querySelector('#listings').replaceChildren()")
    browser.type("#tree .search", "sweep")
    browser.click("#tree .to-source")
    assert browser.texts("#listings summary b") == ["sweep", "Inlined: relax", "Inlined: divide"]
    assert browser.texts("#listings .path") == [
        str(SOURCES / name) for name in ("nest.c", "kernel.h", "kernel.h")]
    rows = {row[2]: row for row in table(browser, "#listings details:first-child")}
    source = (SOURCES / "nest.c").read_text().splitlines()
    assert all(rows[str(line)][3].startswith(source[line - 1]) for line in range(12, 23))
    assert rows["17"][0].startswith("≈ ") and rows["13"][:2] == ["", ""]
    assert "loop to line 19: ≈ " in rows["15"][3] and "loop to line 17: ≈ " in rows["16"][3]
    hot = (SOURCES / "kernel.h").read_text().splitlines()[2]
    assert "</script>" in hot and browser.texts("#listings .hottest code")[2] == hot
    box = browser.box("#tree tbody td")
    assert browser.hover(box["x"] + 40, box["y"] + 9)[1]["Source"] == f"{SOURCES}/nest.c:12"


def test_enter_leads_to_the_source_and_a_link_keeps_it(browser, trace):
    file = make_page(trace)
    browser.open(file, "#find=sweep&list=functions")
    browser.tab_to("#tree tbody tr")
    browser.press("Enter")
    assert browser.focused("it.matches('#source select') && it.value").endswith(" sweep")
    browser.tab_to("#listings .scroll")
    browser.open(file, browser.eval("location.hash"))
    assert browser.texts("nav [aria-current=true]") == ["Source"]
    assert browser.text("#listings summary b") == "sweep"


def test_a_finding_leads_to_the_source_of_its_function(browser, trace):
    file = make_page(trace)
    data = data_of(file)
    last = [entry for entry in data["source"]["functions"]
            if any(text for _, _, text in entry["listings"][0]["rows"])][-1]
    finding = {"kind": "stall", "headline": "Stalls", "listing": [], "region": last["region"],
               "from": 0}
    # No run of one process is sure to have a finding on any machine.
    file.write_text(file.read_text().replace('"findings":[', f'"findings":[{json.dumps(finding)}'
                                             + "," * bool(data["findings"])))
    browser.open(file)
    browser.click(".finding .to-source")
    assert browser.text("#listings summary b") == last["listings"][0]["name"]
    assert browser.texts("nav [aria-current=true]") == ["Source"]


def test_the_page_has_the_times_of_the_report(trace):
    listings = data_of(make_page(trace))["source"]["functions"][0]["listings"]
    report = json_report(trace)
    hot = report["lines"][0]
    assert listings[0]["time"] == report["functions"][hot["function"]]["exclusive_ns"]
    assert [hot["line"], hot["exclusive_ns"], hot["text"]] in listings[2]["rows"]


def test_a_page_without_source(browser, trace):
    tracefit("report", trace, "--no-source", "--html", "report.html")
    assert "x = relax" not in pathlib.Path("report.html").read_text()
    browser.open(pathlib.Path("report.html").resolve())
    assert browser.text("#source .empty") == "This page was made without source."
