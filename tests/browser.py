"""A real dashboard process, and a real Chromium that uses it as a person does."""

import json
import math
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

COMMAND = Path(sys.executable).with_name("bayesoptuna-dashboard")
# How long to wait for a search to end. The runner gives way to every other process, such as those of other tests.
SEARCH_MILLISECONDS = 400_000
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]

# The one on PATH, or else the one that Playwright installed.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, PROGRAMS)), None)
LAUNCH = {"executable_path": CHROMIUM, "args": QUIET}
CHARTED = "[...document.querySelector('#score-chart').data].filter(t => t.name !== 'Best').flatMap(t => t.x)"
# On the chart, or while another tab is open, beside the progress bar.
SHOWN_TRIALS = """(document.querySelector('#score-chart')?.checkVisibility()
    ? document.querySelector('#score-chart').dataset.trials
    : parseInt(document.querySelector('#run-count')?.textContent.replace(',', '')))"""
LISTED = """async () => {
    const numbers = [];
    (await dash_ag_grid.getApiAsync('trials')).forEachNode((row) => numbers.push(row.data.number));
    return numbers;
}"""

# Where a value lies on the page, along one of a chart's axes.
PIXEL = """(chart, [axis, value]) => {
    const [box, scale] = [chart.getBoundingClientRect(), chart._fullLayout[axis + 'axis']];
    return (axis === 'x' ? box.left : box.top) + scale._offset + scale.d2p(value);
}"""


class Dashboard:
    def __init__(self, workspace, *extra, command=COMMAND, port=0, **options):
        self.workspace = workspace
        arguments = [command, "--port", str(port), "--workspace", workspace, *extra]
        self.process = subprocess.Popen(
            arguments, stdout=subprocess.PIPE, text=True, cwd=workspace.parent, **options
        )
        self.address, self.port = re.search(r"http://\S+:(\d+)", self.process.stdout.readline()).group(0, 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()


def launch_chromium(playwright):
    return playwright.chromium.launch(**LAUNCH)


def upload(page, path):
    with page.expect_file_chooser() as chooser:
        page.wait_for_selector("input[type=file]", state="attached")
        page.get_by_role("button", name="Drop a file").click()
    chooser.value.set_files(path)


def field(page, label):
    """The input with that label, after opening the group that it is folded away in."""
    found = page.get_by_label(label, exact=True).and_(page.locator("input, textarea"))
    found.evaluate("input => input.closest('details')?.setAttribute('open', '')")
    return found


def choose(page, label, option):
    """`option` is what the list says, or the code's name for it."""
    (chooser := field(page, label)).click()
    by_name = page.get_by_role("option").and_(
        page.locator(f"[value={json.dumps(option, ensure_ascii=False)}]")
    )
    page.get_by_role("option", name=option, exact=True).or_(by_name).click()
    chooser.blur()


def fill(page, label, value):
    field(page, label).fill(str(value))
    page.keyboard.press("Tab")


def listed_row(page, name):
    """The row of the Searches page that has this name."""
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def as_shown(estimate, sign=1):
    """A pattern for the score and its interval, rounded at the second digit of the interval's half-width."""
    digits = 1 - math.floor(math.log10((estimate.high - estimate.low) / 2))
    value, low, high = (f"{sign * each:.{digits}f}" for each in (estimate.value, estimate.low, estimate.high))
    return re.compile(f"{value}.*" + " to ".join([low, high][::sign]), re.DOTALL)


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def start(page):
    """Press Start, and return the id of what was started."""
    page.get_by_role("button", name="Start", exact=True).click()
    page.wait_for_url(re.compile("/(runs|comparisons)/"))
    return page.url.rsplit("/", 1)[-1]


def wait_for_state(page, state):
    expect(page.locator("#run-state")).to_have_text(state, timeout=SEARCH_MILLISECONDS)


def wait_for_trials(page, count):
    page.wait_for_function(f"count => {SHOWN_TRIALS} >= count", arg=count)


def download(page, button, folder):
    with page.expect_download() as arriving:
        if button == "Export settings":
            press(page, button)
        else:
            press(page, "Downloads")
            page.get_by_role("menuitem", name=button, exact=True).click()
    path = folder / arriving.value.suggested_filename
    arriving.value.save_as(path)
    return path


def open_sample(page, dashboard, model):
    page.goto(f"{dashboard.address}/new")
    choose(page, "Or pick a sample or an earlier table", "Diabetes: regression")
    page.wait_for_selector("#field-task_type[placeholder=regression]", state="attached")
    choose(page, "Model", model)


def drag(page, selector, x, y=None):
    """From the first of each pair of values to the second."""
    chart = page.locator(selector).first
    chart.locator(".draglayer").scroll_into_view_if_needed()
    box = chart.bounding_box()
    for end, act in enumerate((page.mouse.down, page.mouse.up)):
        up = chart.evaluate(PIXEL, ["y", y[end]]) if y else box["y"] + box["height"] / 3
        page.mouse.move(chart.evaluate(PIXEL, ["x", x[end]]), up, steps=3)
        act()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def assert_shows_each_trial_once(page, count):
    wait_for_trials(page, count)
    # Past that, the chart thins its markers.
    if count <= 600:
        page.wait_for_function(f"{CHARTED}.length >= {count}")
        assert sorted(page.evaluate(CHARTED)) == list(range(count))
    page.wait_for_function(f"dash_ag_grid.getApi('trials').getDisplayedRowCount() >= {count}")
    assert sorted(page.evaluate(LISTED)) == list(range(count))


def serious_flaws(page):
    """Of accessibility, as axe-core finds them."""
    found = Axe().run(page).response["violations"]
    return [
        (flaw["id"], node["html"][:200], node["failureSummary"])
        for flaw in found
        if flaw["impact"] in ("serious", "critical")
        for node in flaw["nodes"]
    ]


def send_callback(session, address, payload):
    """Send a background callback's request as the page does, and wait for its outputs."""
    job = session.post(address, json=payload).json()
    while True:
        time.sleep(0.06)
        answer = session.post(
            address, json=payload, params={name: job[name] for name in ("cacheKey", "job")}
        ).json()
        if "response" in answer:
            return answer["response"]


def runner_of(dashboard):
    children = psutil.Process(dashboard.process.pid).children()
    return next(child for child in children if any("workspace.runner" in word for word in child.cmdline()))
