import re
from functools import cache

import cloudpickle
import pytest
import sklearn.ensemble  # noqa: F401 - loads OpenMP, so that it can be limited
from hypothesis import is_hypothesis_test
from playwright.sync_api import expect, sync_playwright
from threadpoolctl import threadpool_limits

from browser import LAUNCH, Dashboard

PATIENCE_MILLISECONDS = 60_000
THIS_MACHINE = "http://127.0.0.1:|file:|data:"
VIEWPORT = {"width": 1400, "height": 1000}
SERVER_IS_DOWN = "net::ERR|the server did not respond"


@pytest.fixture(autouse=True)
def _ship_test_code_to_workers(request):
    """Workers cannot import a test module, so what it defines must travel by value, as a notebook's does."""
    cloudpickle.register_pickle_by_value(request.module)


@pytest.fixture(scope="session", autouse=True)
def _one_openmp_thread():
    """On busy cores, its threads wait for each other a hundred times as long as they work."""
    with threadpool_limits(1, "openmp"):
        yield


@pytest.fixture(scope="session")
def dashboard(tmp_path_factory):
    with Dashboard(tmp_path_factory.mktemp("dashboard") / "workspace") as running:
        yield running


@pytest.fixture(scope="session")
def playwright():
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="session")
def profiles(playwright, tmp_path_factory):
    """By number, browsers that last, so that each compiles the pages' scripts only once."""

    @cache
    def profile(_number):
        folder = tmp_path_factory.mktemp("profile")
        browser = playwright.chromium.launch_persistent_context(folder, **LAUNCH, viewport=VIEWPORT)
        browser.set_default_timeout(PATIENCE_MILLISECONDS)
        return browser

    return profile


@pytest.fixture
def new_browser(profiles):
    """Opens a page in a browser of its own. A script error, or a request to another host, fails the test."""
    browsers, faults = [], []

    def open_page():
        browsers.append(profiles(len(browsers)))
        page = browsers[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.stack or error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: re.match(THIS_MACHINE, request.url) or faults.append(request.url))
        return page

    yield open_page
    for browser in browsers:
        browser.clear_cookies()
        # The browser would end with its first page.
        for page in browser.pages[1:]:
            page.close()
    assert [fault for fault in faults if not re.search(SERVER_IS_DOWN, str(fault))] == []


@pytest.fixture
def page(new_browser):
    return new_browser()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The files that use a browser take longest, so they go early and the short ones fill the gaps.

    Hypothesis goes before them: it fails if another test's thread draws a random number.
    """
    for item in items:
        if {"new_browser", "dashboard"} & set(item.fixturenames):
            item.add_marker("slow")
    slow = {item.path for item in items if "new_browser" in item.fixturenames}
    seeded = {item.path for item in items if is_hypothesis_test(item.obj)}
    items.sort(key=lambda item: (item.path not in seeded, item.path not in slow))
