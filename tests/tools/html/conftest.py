"""One Chromium for all tests of the page."""
import pytest

from browser import Browser


@pytest.fixture(scope="session")
def browser():
    browser = Browser()
    yield browser
    browser.close()
