"""Makes a page, reads the data in it, and finds places in its timeline."""
import json
import pathlib
import re

from harness import tracefit

GUTTER, AXIS, LEVEL = 104, 24, 17
TEXT_CONTRAST = 4.5  # WCAG's level AA


def make_page(trace="trace", file="report.html"):
    tracefit("report", trace, "--html", file)
    return pathlib.Path(file).resolve()


def data_of(file):
    text = file.read_text(encoding="utf-8")
    return json.loads(re.search('<script type="application/json" id="data">(.*?)<', text)[1])


def place(browser, share, y):
    """The point `share` of the way along the timeline, `y` pixels below its axis."""
    box = browser.box("#lanes canvas")
    return box["x"] + GUTTER + share * (box["width"] - GUTTER), box["y"] + AXIS + y


def color_at(browser, share, y):
    """As CSS writes it."""
    [[red, green, blue]] = browser.each(
        "#lanes canvas", f"[...it.getContext('2d').getImageData({GUTTER} + {share} * "
        f"(it.width - {GUTTER}), {AXIS + y}, 1, 1).data].slice(0, 3)")
    return f"rgb({red}, {green}, {blue})"


def legend_color(browser, name):
    return dict(browser.each("#timeline-legend span",
                             "[it.textContent, it.firstChild.style.background]"))[name]


def view_range(browser):
    return browser.text("#view-range").split(" · ")[0]


def table(browser, selector="#tree"):
    return browser.each(f"{selector} tbody tr", "[...it.cells].map(cell => cell.textContent)")


def names(browser):
    return [row[0] for row in table(browser)]


def figures(browser):
    return dict(zip(browser.texts(".figure > span"), browser.texts(".figure strong")))


def drawn_texts(judge):
    """Those in the timeline."""
    return [text for _, where, text in judge.eval("textContrasts()") if where == "lanes canvas"]


def check_text(judge):
    """All text can be read. Gives the places that have some."""
    found = judge.eval("textContrasts()")
    faint = [entry for entry in found if entry[0] < TEXT_CONTRAST]
    assert not faint, faint
    return {where for _, where, _ in found}
