"""The view is in the URL: it can be shared and reloaded, and Back and Forward step through it."""
import pytest

from browser import CTRL
from page import LEVEL, names, place, view_range


def view(browser):
    return {
        "texts": browser.texts("#view-range, #caption:not([hidden]), #timeline .selected, "
                               "#matrix .selected, #flames div, #tree tr, #pairs tr"),
        "inputs": browser.each("input", "it.value"),
        "pressed": browser.texts("[aria-pressed=true], [aria-sort], [aria-selected=true]"),
        "canvases": browser.each("canvas", "it.toDataURL()")}


def steps(browser):
    return browser.eval("history.length")


def test_a_colleague_sees_the_same_and_back_undoes_each_step(page, planted):
    actions = [
        lambda: page.click(".finding .show"),
        lambda: page.click("#zoom-in"),
        lambda: page.type("#timeline .search", "l & =#%"),
        lambda: page.type("#tree .search", "l"),
        lambda: page.click_at(*place(page, 0.5, 30 + LEVEL)),
        lambda: page.click("#toggle-arrows"),
        lambda: page.click("#toggle-stacks"),
        lambda: page.type("#rank-filter", "0"),
        lambda: page.click("#flames div", "solve"),
        lambda: page.click("#tree th", "Self"),
        lambda: page.click("#tree td", "solve"),
        lambda: page.click("#show-messages"),
        lambda: page.click("#matrix canvas"),
        lambda: page.click("nav a", "Call tree")]

    views, before = [view(page)], steps(page)
    for action in actions:
        action()
        views.append(view(page))
    assert steps(page) == before + len(actions)
    last, fragment = views[-1], page.eval("location.hash")
    assert fragment.startswith("#tree&") and "time=" in fragment
    for earlier in reversed(views[:-1]):
        page.go(-1)
        assert view(page) == earlier
    page.go(len(actions))
    assert view(page) == last
    page.load("Page.reload")
    assert view(page) == last
    page.open(planted, fragment)
    assert view(page) == last
    assert page.texts("nav [aria-current=true]") == ["Call tree"]
    assert page.each("#tree", "Math.round(it.getBoundingClientRect().top)") == [60]


def test_a_run_of_wheel_ticks_or_a_drag_is_one_step(page):
    before, (x, y) = steps(page), place(page, 0, 8)
    for _ in range(6):
        page.mouse("mouseWheel", x, y, deltaX=0, deltaY=-50, modifiers=CTRL)
        page.settle()
    page.until("/time=0-4978/.test(location.hash)")
    assert (view_range(page), steps(page)) == ("0 to 498 ms", before + 1)

    page.mouse("mousePressed", x + 500, y, button="left", clickCount=1, buttons=1)
    for moved in (400, 300, 200):
        page.mouse("mouseMoved", x + moved, y, button="left", buttons=1)
    page.mouse("mouseReleased", x + 200, y, button="left", clickCount=1)
    page.settle()
    assert not view_range(page).startswith("0 ") and steps(page) == before + 2
    page.go(-1)
    assert view_range(page) == "0 to 498 ms"
    page.go(-1)
    assert view_range(page) == "0 to 10.0 s"


def test_back_returns_to_where_a_jump_began(page):
    page.box("#matrix")
    scrolled = page.eval("scrollY")
    page.click("#pairs tbody tr")
    assert page.eval("location.hash") == "#timeline&ranks=0-1"
    page.go(-1)
    assert page.eval("scrollY") == pytest.approx(scrolled, abs=200) and scrolled > 1000


KEYS = ("finding time ranks stacks top arrows call window frame list sort turned row function "
        "counter measure pair").split()


@pytest.mark.parametrize("value", ["", "9" * 400, "9-1", "7.7.7", "%E0%A4%A<img src=x>"])
def test_a_garbled_fragment_does_no_harm(browser, planted, value):
    browser.open(planted, "#data&%&&=&" + "&".join(f"{key}={value}" for key in KEYS))
    assert view_range(browser) == "0 to 10.0 s" and len(names(browser)) == 8
    assert browser.eval("document.images.length") == 0
    assert browser.hover(*place(browser, 0.1, 8))[1]["On"] == "rank 0 (node0)"


def test_a_fragment_that_is_typed_in_takes_effect(page):
    page.eval("location.hash = 'time=2000000000-99000000000&find=mult'")
    page.until("document.querySelector('.search').value")
    assert (view_range(page), names(page)) == ("0 to 10.0 s", ["main", "solve", "multiply"])
