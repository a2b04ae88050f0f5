import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.cases import Case
from tests.console.guarded import Guarded
from tests.console.tabs import PATIENCE_MS, Tab
from tests.support.needs import require

expect.set_options(timeout=PATIENCE_MS)


# Playwright holds the thread's event loop, so it must be gone before other modules need one.
@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def open_tab(browser):
    """Opens the console of a node. Any error in the browser's console fails the test."""
    tabs = []

    def open_tab(api, *names, expected=(), **options):
        page = browser.new_page(reduced_motion="reduce", **options)
        tabs.append(tab := Tab(page, api.node.url + api.prefix, expected))
        tab.go(*names)
        return tab

    yield open_tab
    for tab in tabs:
        tab.page.close()
    assert [error for tab in tabs for error in tab.errors] == []


@pytest.fixture
def case(shared_api, open_tab, request):
    return Case(shared_api, open_tab, request.node.name)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A node that needs tokens, in a cluster with a name of its own."""
    with Guarded(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster
