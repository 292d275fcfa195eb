"""The whole page can be worked without a pointer."""
from page import names, view_range


def selected(browser, section):
    return browser.text(f"#{section} .selected")


def test_tab_gets_everywhere_and_the_focus_shows(page):
    stops = []
    while not stops or stops[-1][0] != "body":
        page.press("Tab")
        stops.append(page.focused(
            "[it.localName, it.closest('section')?.id, getComputedStyle(it).outline]"))
        assert len(stops) < 70, "a view takes one Tab for each of its rows"
    assert all(" solid 2px" in outline for _, _, outline in stops[:-1])
    assert {section for _, section, _ in stops} >= {
        "findings", "lost", "timeline", "flame", "tree", "series", "matrix", "events"}
    assert all(page.each("section:has(.body):not(#source)", "!!it.querySelector('.keys kbd')"))


def test_a_tab_takes_the_focus_to_its_section(page):
    page.tab_to("nav a[href='#tree']")
    page.press("Enter", "Tab")
    assert page.focused("it.matches('#tree .search')")
    assert page.texts("nav [aria-current=true]") == ["Call tree"]


def test_timeline(page):
    page.tab_to("#lanes")
    page.press("ArrowDown")
    assert selected(page, "timeline").startswith("main · Duration: 10.0 s")
    page.press("ArrowDown", "ArrowDown")
    assert selected(page, "timeline").startswith("multiply · Duration: 5.00 s")
    page.press("ArrowLeft", "Enter")
    assert selected(page, "timeline").startswith("assemble")
    assert view_range(page) == "1.88 s to 3.13 s"
    page.press("ArrowUp", "ArrowRight", "ArrowRight")
    assert selected(page, "timeline").startswith("output")
    assert view_range(page).startswith("7.3")
    page.press("End", "ArrowDown")
    assert selected(page, "timeline").startswith("MPI_Recv")
    assert selected(page, "timeline").endswith("From rank 0: 2 KiB, tag 5")
    height = page.each("#lanes", "it.clientHeight")
    page.press(" ", "0", "ArrowLeft")
    assert page.each("#lanes", "it.clientHeight") < height
    assert selected(page, "timeline").startswith("multiply · Duration: 2.00 s")
    page.press("Escape", "w", "ArrowRight")
    assert (selected(page, "timeline"), view_range(page)) == ("", "3.50 s to 8.50 s")


def test_flame_graph(page):
    page.tab_to("#flames div")
    page.press("ArrowDown", "ArrowDown", "ArrowRight")
    assert page.focused() == "MPI_Recv" and "Total: 6.00 s" in selected(page, "flame")
    page.press("ArrowLeft", "Enter")
    assert page.focused("[it.textContent, it.style.width]") == ["solve", "100%"]
    page.press("ArrowDown", "ArrowRight", "ArrowUp")
    assert page.focused() == "solve"
    page.press("Escape")
    assert "setup" in page.texts("#flames div")


def test_call_tree(page):
    def row():
        return page.focused("it.cells[0].textContent")

    page.tab_to("#tree th button")
    page.press("Enter")
    assert names(page)[:2] == ["main", "MPI_Recv"]
    page.tab_to("#tree tbody tr")
    page.press("End")
    assert row() == "multiply" and "Per call: 3.50 s" in selected(page, "tree")
    page.press("ArrowLeft")
    assert (row(), names(page)[-1]) == ("solve", "multiply")
    page.press("ArrowLeft")
    assert (row(), names(page)[-1], page.focused("it.ariaExpanded")) == ("solve", "solve", "false")
    page.press("ArrowRight", "ArrowDown")
    assert row() == "assemble"
    page.press("Home", " ")
    assert names(page) == ["main"]


def test_charts_lead_to_the_timeline(page):
    page.tab_to("#series canvas")
    page.press("End")
    assert "MPI_Recv: 50%" in selected(page, "series")
    page.tab_to("#series canvas[aria-label^=Useful]")
    page.press("End", "ArrowDown")
    assert page.texts("#series .selected")[-1].endswith("rank 1: 0%")
    page.press("Enter")
    assert page.focused("it.id") == "lanes" and view_range(page).startswith("9.")


def test_matrix_its_table_and_the_histograms(page):
    page.tab_to("#matrix canvas")
    page.press("ArrowDown")
    assert selected(page, "matrix") == "From rank 0 to rank 1 · Messages: 1 · Bytes: 2 KiB"
    page.press("ArrowDown", "ArrowLeft")
    assert selected(page, "matrix").startswith("From rank 1 to rank 0 · Messages: 0")
    page.press("p")
    assert selected(page, "matrix").startswith("From rank 0 to rank 1")
    page.press("ArrowDown", "Enter")
    assert (page.focused("it.id"), page.each("#rank-filter", "it.value")) == ("lanes", ["1"])
    page.tab_to("#pairs tbody tr")
    page.press("Enter")
    assert page.each("#rank-filter", "it.value") == ["0-1"]
    page.tab_to("#histograms .stack")
    page.press("ArrowDown")
    assert selected(page, "events").startswith("level 1 · on this page: 7")
