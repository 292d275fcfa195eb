"""One Chromium for all tests of the page, and a page whose every figure is known."""
import pathlib

import pytest

from archives import Archive
from browser import Browser
from page import make_page

S = 10**9


@pytest.fixture(scope="session")
def browser():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def judge(browser):
    """The browser, with contrast.js in each page that it opens."""
    script = browser.call("Page.addScriptToEvaluateOnNewDocument",
                          source=pathlib.Path(__file__).with_name("contrast.js").read_text())
    yield browser
    browser.prefer("light")
    browser.call("Page.removeScriptToEvaluateOnNewDocument", **script)


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """seconds  0    1    2    3    4    5    6    7    8    9    10
       rank 0   |setup    |solve: assemble, then multiply |send |output
       rank 1   |setup    |solve: multiply |MPI_Recv                |"""
    archive = Archive(ranks=2)
    for rank in (0, 1):
        archive.add(rank, (0, "Enter", "main")).call(rank, "setup", 0, 2 * S)
        archive.add(rank, (2 * S, "Enter", "solve"))
    archive.call(0, "assemble", 2 * S, 3 * S).call(0, "multiply", 3 * S, 8 * S)
    archive.add(0, (8 * S, "Leave", "solve")).send(0, 8 * S, peer=1, size=2048, tag=5)
    archive.call(0, "output", 8 * S + 1, 10 * S)
    archive.call(1, "multiply", 2 * S, 4 * S).add(1, (4 * S, "Leave", "solve"))
    archive.receive(1, 4 * S, 10 * S, peer=0, size=2048, tag=5)
    for rank in (0, 1):
        archive.add(rank, (10 * S, "Leave", "main"))
    folder = tmp_path_factory.mktemp("planted")
    return make_page(archive.write(str(folder / "trace")), folder / "report.html")


@pytest.fixture
def page(browser, planted):
    browser.open(planted)
    return browser
