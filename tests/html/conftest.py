"""One Chromium for all tests of the page, and the archive writer of the reader's tests."""
import pathlib
import sys

import pytest

from browser import Browser

sys.path.append(str(pathlib.Path(__file__).parents[1] / "trace"))


@pytest.fixture(scope="session")
def browser():
    browser = Browser()
    yield browser
    browser.close()
