"""The windows of a run are one click away."""
import pytest

from archives import Archive, window, write_run
from page import LEVEL, make_page, place, view_range

US, MS, HOUR = 10**3, 10**6, 3600 * 10**9
WINDOWS = [window(hour * HOUR, hour * HOUR + 8 * MS, 8, ranks=2) for hour in range(1, 12)] + [
    window(6 * HOUR + HOUR // 2, 6 * HOUR + HOUR // 2 + 5 * MS, ranks=2, slowest_ns=5 * MS,
           usual_ns=MS),
    window(HOUR // 2, HOUR // 2 + 2 * MS, ranks=1, slowest_ns=2 * MS, usual_ns=MS)]


@pytest.fixture(scope="module")
def twelve_hours(tmp_path_factory):
    """Each millisecond of a window has a call of `work` and 200 messages."""
    windows = sorted(WINDOWS, key=lambda entry: entry["from_ns"])
    archive = Archive(2)
    for rank in (0, 1):
        archive.add(rank, (0, "Enter", "main"))
    for entry in windows:
        for now in range(entry["from_ns"], entry["to_ns"], MS):
            archive.call(0, "work", now, now + 500 * US)
            for time in range(now + 500 * US, now + 900 * US, 2 * US):
                archive.send(0, time, 1).receive(1, time, time + US, 0)
    for rank in (0, 1):
        archive.add(rank, (12 * HOUR, "Leave", "main"))
    folder = tmp_path_factory.mktemp("windows")
    trace = write_run([[{"work": (12 * HOUR, 1)}]] * 2, str(folder / "trace"), archive=archive,
                      windows=windows, buffer_used=0.91, budget_bytes=1 << 20, resolution_ns=MS)
    return make_page(trace, folder / "report.html")


@pytest.fixture
def page(browser, twelve_hours):
    browser.open(twelve_hours)
    return browser


def test_slow_steps_come_first_and_typical_ones_are_spread(page):
    assert page.texts("#window-buttons button") == [
        "Slow step: 5.00 ms", "Slow step: 2.00 ms",
        *(f"Typical at {hour}:00:00" for hour in (2, 3, 5, 6, 9))]
    assert len(page.texts("#window-marks button")) == 13
    assert page.text("#window-note") == ""
    assert "in 91% of 1 MiB per rank" in page.texts(".figure small")


def test_one_click_shows_a_slow_step_with_all_its_arrows(page):
    page.click("#window-buttons .slow")
    assert page.text("#view-range") == "6:30:00.00000 to 6:30:00.00500 · 5.00 ms"
    assert page.hover(*place(page, 0.05, LEVEL + 8))[0] == "work"
    assert page.text("#window-note") == "The window at 6:30:00 has a slow step of 5.00 ms, " \
        "5.0x the usual 1.00 ms. The page has it in full."
    assert page.texts('#window-buttons [aria-pressed="true"]') == ["Slow step: 5.00 ms"]
    page.click("#zoom-reset")
    assert page.text("#window-note") == ""


def test_a_mark_leads_to_the_first_steps_of_its_window(page):
    page.click('#window-marks [aria-label^="At 11:00"]')
    assert view_range(page) == "11:00:00.00000 to 11:00:00.00300"
    assert "8 typical steps in 8.00 ms" in page.text("#window-note")


def test_keys_lead_to_each_window_and_a_link_keeps_it(page, twelve_hours):
    page.tab_to("#window-marks button")
    page.press("End", "ArrowLeft", "Enter")
    assert view_range(page) == "10:00:00.00000 to 10:00:00.00300"
    page.open(twelve_hours, page.eval("location.hash"))
    assert page.text("#window-note").startswith("The window at 10:00:00")


def test_it_says_that_a_rank_lacks_a_window(page):
    page.click("#window-buttons button", "Slow step: 2.00 ms")
    assert "Only 1 of 2 ranks kept it" in page.text("#window-note")


def test_a_run_without_windows_has_no_controls(browser):
    browser.open(make_page(Archive().call(0, "work", 0, MS).write()))
    assert browser.each("#window-buttons, #window-row, #window-note", "it.hidden") == [True] * 3
