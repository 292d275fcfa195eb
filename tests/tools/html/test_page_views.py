"""Each view of the page, used as a person would, on a trace whose every figure is known."""
import pytest

from browser import CTRL, SHIFT
from page import GUTTER, LEVEL, color_at, figures, legend_color, names, place, table, view_range

RANK_1 = 3 * LEVEL + 7


def test_headline_and_no_network(page, planted):
    assert figures(page) == {"Run time": "10.0 s", "Parallel efficiency": "70%",
                             "Load balance": "70%", "Communication": "100%", "Calls": "12"}
    assert any("imbalance" in text and "rank 0" in text for text in page.texts(".finding h3"))
    requests = page.seen("Network.requestWillBeSent")
    assert [request["request"]["url"].split("?")[0] for request in requests] == [planted.as_uri()]


def test_calls_and_messages_are_where_they_belong(page):
    for share, y, name, duration in [(0.5, 0, "main", "10.0 s"), (0.1, LEVEL, "setup", "2.00 s"),
                                     (0.28, 2 * LEVEL, "assemble", "1.00 s"),
                                     (0.7, 2 * LEVEL, "multiply", "5.00 s"),
                                     (0.7, RANK_1 + LEVEL, "MPI_Recv", "6.00 s")]:
        title, rows = page.hover(*place(page, share, y + 8))
        assert (title, rows["Duration"]) == (name, duration)
        assert name == "main" or color_at(page, share, y + 8) == legend_color(page, name)
    assert page.hover(*place(page, 0.7, RANK_1 + 2 * LEVEL + 8)) is None

    midway = place(page, 0.9, 1.5 * LEVEL + RANK_1 / 2)
    title, rows = page.hover(*midway)
    assert title == "Message from rank 0 to rank 1"
    assert (rows["Size"], rows["Tag"], rows["Received after"]) == ("2 KiB", "5", "2.00 s")
    page.click("#toggle-arrows")
    assert page.hover(*place(page, 0.9, 1.5 * LEVEL + RANK_1 / 2)) is None


def test_zoom_and_pan(page):
    page.click("#zoom-in")
    assert view_range(page) == "2.50 s to 7.50 s"
    assert page.hover(*place(page, 0.05, 2 * LEVEL + 8))[0] == "assemble"
    (left, y), (right, _) = place(page, 0.1, 8), place(page, 0.9, 8)
    page.drag(left, right, y)
    assert view_range(page) == "0 to 5.00 s"
    page.press("d")
    assert view_range(page) == "1.00 s to 6.00 s"
    page.press("0")
    assert view_range(page) == "0 to 10.0 s"

    page.mouse("mouseWheel", *place(page, 0, 8), deltaX=0, deltaY=-50, modifiers=CTRL)
    page.settle()
    assert view_range(page) == "0 to 6.07 s"
    page.click("#zoom-reset")
    page.click_at(*place(page, 0.25, 2 * LEVEL + 8), times=2)
    assert view_range(page) == "1.88 s to 3.13 s"

    def seconds():
        return [float(word) for word in view_range(page).split()[::3]]

    page.click("#zoom-reset")
    (left, y), (right, _) = place(page, 0.3, 8), place(page, 0.7, 8)
    page.drag(left, right, y, SHIFT)
    assert seconds() == pytest.approx([3, 7], abs=0.03)
    box = page.box("#overview")
    left, right = (box["x"] + GUTTER + share * (box["width"] - GUTTER) for share in (0.8, 0.9))
    page.drag(left, right, box["y"] + 20)
    assert seconds() == pytest.approx([8, 9], abs=0.03)


def test_closing_a_lane_and_choosing_ranks(page):
    x, y = place(page, 0, 8)
    page.click_at(x - 50, y)
    assert page.hover(*place(page, 0.7, 8))[0] == "multiply"
    assert color_at(page, 0.7, 8) == legend_color(page, "multiply")
    page.type("#rank-filter", "1 - 4")
    assert page.hover(*place(page, 0.7, 8))[1]["On"] == "rank 1 (node0)"
    page.type("#rank-filter", "one")
    assert page.each("#rank-filter", "it.ariaInvalid") == ["true"]


def test_call_tree_sorts_and_folds(page):
    assert names(page) == ["main", "solve", "multiply", "assemble", "MPI_Recv", "setup", "output",
                           "MPI_Send"]
    assert table(page)[2] == ["multiply", "7.00 s", "7.00 s", "2", "3.50 s", "70%", "70%", "100%"]
    page.click("#tree th", "Name")
    assert names(page) == ["main", "MPI_Recv", "MPI_Send", "output", "setup", "solve", "assemble",
                           "multiply"]
    page.click("#tree td", "solve")
    assert names(page)[-1] == "solve"
    page.click("#show-functions")
    page.click("#tree th", "Self")
    assert names(page)[:4] == ["multiply", "MPI_Recv", "setup", "output"]
    page.click("#tree th", "Self")
    assert names(page)[-2:] == ["MPI_Recv", "multiply"]


def test_search_reaches_every_view(page):
    page.type("#tree .search", "MULT")
    assert names(page) == ["main", "solve", "multiply"]
    assert page.texts("#tree mark") == ["mult"]
    assert page.texts("#flames div:not(.faded)") == ["all ranks and threads", "multiply"]
    assert page.text("#flame-note") == "35% of the time matches"
    assert color_at(page, 0.7, 2 * LEVEL + 8) == legend_color(page, "multiply")
    assert color_at(page, 0.1, LEVEL + 8) != legend_color(page, "setup")
    page.type("#timeline .search", "nothing (like[ it")
    assert names(page) == []


def test_flame_graph_zooms(page):
    def widths():
        return dict(page.each("#flames div", "[it.textContent, parseFloat(it.style.width)]"))

    assert (widths()["solve"], widths()["multiply"]) == (40, 35)
    page.click("#flames div", "solve")
    assert widths() == {"all ranks and threads": 100, "main": 100, "solve": 100, "multiply": 87.5,
                        "assemble": 12.5}
    page.click("#flames div", "all ranks and threads")
    assert widths()["solve"] == 40


def test_matrix_series_and_histograms(page):
    box = page.box("#matrix canvas")
    assert page.hover(box["right"] - 20, box["y"] + 80) == (
        "From rank 0 to rank 1", {"Messages": "1", "Bytes": "2 KiB"})
    assert page.hover(box["x"] + 80, box["bottom"] - 20)[1]["Messages"] == "0"

    box = page.box("#series canvas")
    x, y = box["x"] + box["width"] * 0.7, box["y"] + 50
    shares = page.hover(x, y)[1]
    assert (shares["multiply"], shares["MPI_Recv"], shares["setup"]) == ("50%", "50%", "0%")
    page.click_at(x, y)
    assert view_range(page).startswith("6.")

    by_level = page.texts("#histograms > div:first-child span")
    assert by_level == ["level 0", "2", "level 1", "7", "level 2", "3"]
