"""Traces that are too large for a page are reduced by the stated rule."""
import base64
import bisect
import itertools

from harness import BUILD, run
from page import LEVEL, data_of, make_page, place, view_range

LIMIT = 20_000_000


def page_of(ranks, steps, kernels, name_bytes=1, windows=0):
    run(BUILD / "tests/tools/html/synthetic_job", "trace", ranks, steps, kernels, name_bytes,
        windows)
    file = make_page()
    assert file.stat().st_size < LIMIT
    return file


def numbers(text):
    value = shift = 0
    for byte in base64.b64decode(text + "=="):
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def levels_of(data, lane):
    """For each level, (start, end, name) of its calls."""
    timeline, levels = data["timeline"], []
    packed = numbers(timeline["lanes"][lane]["calls"])
    for count in packed:
        levels.append([])
        end = 0
        for _ in range(count):
            start = end + next(packed) * timeline["unit"]
            end = start + next(packed) * timeline["unit"]
            levels[-1].append((start, end, data["regions"][next(packed)]["name"]))
    return levels


def test_512_ranks(browser):
    file = page_of(ranks=512, steps=400, kernels=3)
    data = data_of(file)
    timeline = data["timeline"]
    assert timeline["callsOnPage"] < timeline["callsInTrace"] == 512 * (1 + 400 * 7)
    for _, _, band, in_trace, on_page in timeline["histogram"]:
        assert on_page == in_trace or 2**band < timeline["resolution"]
    senders = list(numbers(timeline["arrows"]))[2::7]
    assert sorted(senders) == sorted(list(range(512)) * 100)
    # Around the finding's case even the shortest calls are there, and elsewhere they are not.
    finding = data["findings"][0]
    start, end = finding["closeup"]["from"], finding["closeup"]["to"]
    other = next(rank for rank in range(512) if rank not in finding["closeup"]["ranks"])
    for rank, held in (170, True), (finding["wait"]["rank"], True), (other, False):
        _, steps, inner = levels_of(data, rank)
        begun = sum(start < step[0] < end for step in steps)
        kernels = sum(start < call[0] < end and call[2].startswith("kernel") for call in inner)
        assert begun and (kernels == 3 * begun) == held

    browser.open(file)
    assert "every one of 32.8 µs or more" in browser.text("#timeline-note")
    assert "51,200 of 204,800 messages" in browser.text("#timeline-note")
    assert browser.text("#matrix-total") == "204,800 messages, 800 MiB"
    assert "rank 170" in browser.text(".finding h3")
    title, rows = browser.hover(*place(browser, 0.1, 3 * LEVEL + 7 + 99.5))
    assert title in ("rank 99", "rank 100", "rank 101")
    assert rows["Computing"].endswith("mostly in solve")
    browser.click(".finding .show")
    assert not view_range(browser).startswith("0 ")
    assert "cause is on rank 170; the wait on rank" in browser.text("#caption")
    assert browser.each("#lanes", "it.scrollHeight <= it.clientHeight") == [True]
    browser.click("#close-finding")
    browser.type("#rank-filter", "170")
    browser.each("#lanes", "it.focus()")
    for _ in range(8):
        browser.press("w")
    assert browser.hover(*place(browser, 0.5, LEVEL + 8))[1]["On"] == "rank 170 (node1)"


def test_the_threads_of_a_case_keep_their_lanes(browser):
    file = page_of(ranks=6147, steps=6, kernels=0)
    ranks = [lane["rank"] for lane in data_of(file)["timeline"]["lanes"]]
    assert 2049 in ranks[4096:] and 2051 not in ranks
    browser.open(file)
    browser.click(".finding .show")
    assert "cause is on rank 2049; the wait on rank" in browser.text("#caption")


def test_steps_thin_out_evenly_and_keep_their_callers():
    data = data_of(page_of(ranks=8, steps=60000, kernels=0))
    _, steps, inner = levels_of(data, 0)
    early = [start for start, _, _ in steps if start < data["duration"] / 4]
    gaps = {round(later - start, -6) for start, later in zip(early, early[1:])}
    assert 1000 < len(steps) < 60000 and max(gaps) <= 3 * min(gaps)
    # Neither the even nor the odd ones are favoured.
    odd = sum(round(start / min(gaps)) % 2 for start in early)
    assert 0.45 < odd / len(early) < 0.55
    callers = iter(steps)
    caller = next(callers)
    for start, end, _ in inner:
        while caller[1] < end:
            caller = next(callers)
        assert caller[0] <= start


def test_windows_stay_whole_where_the_rest_is_reduced(browser):
    file = page_of(ranks=8, steps=24000, kernels=12, windows=20)
    data = data_of(file)
    timeline = data["timeline"]
    windows = timeline["windows"]
    assert timeline["resolution"] > 20_000 and windows[0]["slow"]
    assert windows[0]["heldTo"] == windows[0]["to"]
    assert all(window["heldTo"] > window["from"] for window in windows)
    begun = [window for window in windows if window["heldTo"] < window["to"]]
    assert 0 < len(begun) < 19

    _, steps, inner = levels_of(data, 7)
    starts = [start for start, _, _ in inner]
    sent = [time * timeline["unit"]
            for time in itertools.accumulate(list(numbers(timeline["arrows"]))[::7])]
    assert len(sent) < 8 * 24000

    def between(times, start, end):
        return bisect.bisect_left(times, end) - bisect.bisect_left(times, start)

    for window in windows:
        held = [step for step in steps if window["from"] <= step[0] and step[1] <= window["heldTo"]]
        assert len(held) > 10 and all(a[1] == b[0] for a, b in zip(held, held[1:]))
        assert {(between(starts, start, end), between(sent, start, end))
                for start, end, _ in held} == {(15, 8)}

    browser.open(file)
    assert f"{20 - len(begun)} of 20 windows in full, and the start of {len(begun)} more" in \
        browser.text("#timeline-note")
    browser.click("#window-buttons .slow")
    assert "The page has it in full" in browser.text("#window-note")
    label = browser.each("#window-marks button", "it.ariaLabel")[
        sorted(window["from"] for window in windows).index(begun[-1]["from"])]
    browser.click(f'#window-marks [aria-label="{label}"]')
    assert "The page has only its first" in browser.text("#window-note")
    assert "arrows" not in browser.text("#view-range")


def test_the_page_says_if_a_window_is_too_large_for_it(browser):
    browser.open(page_of(ranks=8, steps=500, kernels=1000, windows=2))
    browser.click("#window-buttons .slow")
    assert "no room for its short calls" in browser.text("#window-note")


def test_very_many_functions_with_long_names(browser):
    browser.open(page_of(ranks=1, steps=2, kernels=12000, name_bytes=400))
    assert "4,005 lightest paths" in browser.text("#tree-note")
    browser.click("#show-functions")
    browser.type("#tree .search", "(other")
    assert browser.texts("#tree td")[3] == f"{2 * 6005:,}"
    browser.type("#tree .search", "kernel")
    assert browser.text("#tree td").endswith("000…")
