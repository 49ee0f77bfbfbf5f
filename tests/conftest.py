import re

import cloudpickle
import pytest
import sklearn.ensemble  # noqa: F401 - loads OpenMP, so that it can be limited
from playwright.sync_api import expect, sync_playwright
from threadpoolctl import threadpool_limits

from browser import Dashboard, launch_chromium

PATIENCE_MILLISECONDS = 30_000
THIS_MACHINE = "http://127.0.0.1:|file:|data:"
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
def chromium():
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def new_browser(chromium):
    """Opens a page in a browser of its own. A script error, or a request to another host, fails the test."""
    contexts, faults = [], []

    def open_page():
        contexts.append(chromium.new_context(viewport={"width": 1400, "height": 1000}))
        contexts[-1].set_default_timeout(PATIENCE_MILLISECONDS)
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: re.match(THIS_MACHINE, request.url) or faults.append(request.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert [fault for fault in faults if not re.search(SERVER_IS_DOWN, str(fault))] == []


@pytest.fixture
def page(new_browser):
    return new_browser()
