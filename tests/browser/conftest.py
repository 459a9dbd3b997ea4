import os

import jupyter_lab
import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    if jupyter_lab.find_browser() is None:
        reason = "no Chromium on PATH; install one, or set AMPLIFY_BROWSER to its path"
        (pytest.fail if os.environ.get("AMPLIFY_REQUIRE_BROWSER") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield jupyter_lab.launch(playwright)


@pytest.fixture
def page(browser):
    page = jupyter_lab.new_page(browser)
    yield page
    page.close()
