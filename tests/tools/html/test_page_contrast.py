"""In light and dark mode alike, all text has the contrast of WCAG's level AA, as has each mark that
is told by its colour alone."""
import pytest

from page import TEXT_CONTRAST, check_text, place

GRAPHICS_CONTRAST = 3


@pytest.fixture(params=["light", "dark"])
def judged(request, judge):
    judge.prefer(request.param)
    return judge


def test_every_view(judged, planted):
    judged.open(planted)
    assert check_text(judged) >= {"lanes canvas", "overview canvas", "series canvas",
                                  "matrix canvas", "flames div", "tree td", "rank-filter input"}
    judged.open(planted, "#finding=1&find=mult&frame=2&row=3&call=0.1.5&pair=0.1&stacks=0")
    assert judged.hover(*place(judged, 0.1, 25))
    assert check_text(judged) >= {"tooltip dt", "tree mark", "caption b"}


def test_lines_bars_borders_and_the_focus(judged, planted):
    judged.open(planted)
    judged.tab_to("#lanes")
    for selector, color in [
            ("#series .charts > :nth-child(2) .swatch", "backgroundColor"),
            ("#series .charts > :nth-child(3) span:last-child i", "backgroundColor"),
            (".meter i, .stack i", "backgroundColor"),
            ("input, .bar button", "borderTopColor"), (":focus", "outlineColor")]:
        ratios = judged.each(selector,
                             f"contrastOn(it.parentElement, getComputedStyle(it).{color})")
        assert min(ratios) >= GRAPHICS_CONTRAST, selector


def test_the_check_notices_faint_text(judge, planted):
    judge.open(planted)
    judge.eval("document.documentElement.style.setProperty('--muted', '#808080')")
    judge.click("#zoom-in")
    faint = {where for ratio, where, _ in judge.eval("textContrasts()") if ratio < TEXT_CONTRAST}
    assert faint >= {"lanes canvas", "tree-note p"}
