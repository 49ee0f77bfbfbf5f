"""A real dashboard process, and a real Chromium that uses it as a person does."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

COMMAND = Path(sys.executable).with_name("bayesoptuna-dashboard")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Dashboard:
    def __init__(self, workspace, command=COMMAND, port=0, **options):
        self.workspace = workspace
        arguments = [command, "--port", str(port), "--workspace", workspace]
        self.process = subprocess.Popen(
            arguments, stdout=subprocess.PIPE, text=True, cwd=workspace.parent, **options
        )
        self.address, self.port = re.search(r"http://\S+:(\d+)", self.process.stdout.readline()).group(0, 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=30)


def launch_chromium(playwright):
    """The one on PATH, or else the one that Playwright installed."""
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    return playwright.chromium.launch(executable_path=next(found, None), args=QUIET)


def upload(page, path):
    with page.expect_file_chooser() as chooser:
        page.wait_for_selector("input[type=file]", state="attached")
        page.get_by_role("button", name="Drop a file").click()
    chooser.value.set_files(path)


def choose(page, label, option):
    field = page.get_by_role("combobox", name=label, exact=True)
    field.click()
    page.get_by_role("option", name=option, exact=True).click()
    field.blur()


def fill(page, label, value):
    page.get_by_label(label, exact=True).fill(str(value))
    page.keyboard.press("Tab")


def start(page):
    """Press Start, and return the id of what was started."""
    page.get_by_role("button", name="Start", exact=True).click()
    page.wait_for_url(re.compile("/(runs|comparisons)/"))
    return page.url.rsplit("/", 1)[-1]


def wait_for_state(page, state):
    expect(page.locator("#run-state")).to_have_text(state, timeout=120_000)


def wait_for_trials(page, count):
    page.wait_for_function(
        "count => document.querySelector('#score-chart')?.dataset.trials >= count", arg=count
    )


def download(page, button, folder):
    with page.expect_download() as arriving:
        page.get_by_role("button", name=button, exact=True).click()
    path = folder / arriving.value.suggested_filename
    arriving.value.save_as(path)
    return path


def open_sample(page, dashboard, model):
    page.goto(f"{dashboard.address}/new")
    choose(page, "Or pick a sample or an earlier table", "Diabetes: regression")
    expect(page.get_by_role("combobox", name="Task")).to_have_attribute("placeholder", "regression")
    choose(page, "Model", model)
