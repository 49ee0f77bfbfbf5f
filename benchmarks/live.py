"""How soon a trial is on screen, after its commit and after Start, and how soon Stop gives a model."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.wording import LABELS
from browser import (
    Dashboard,
    choose,
    fill,
    launch_chromium,
    press,
    start,
    upload,
    wait_for_state,
    wait_for_trials,
)
from large_tables import TABLES

# The chart notes how many trials it drew. A task posted from that frame runs once the frame is painted.
RECORDER = """
window.paints = [];
addEventListener("click", () => (window.clicked = Date.now()), true);
new MutationObserver(([{ target }]) => {
  const [drawn, channel] = [Number(target.dataset.trials), new MessageChannel()];
  channel.port1.onmessage = () => drawn && paints.push([drawn, Date.now()]);
  channel.port2.postMessage(null);
}).observe(document, { subtree: true, attributeFilter: ["data-trials"] });
"""


def start_search(page, dashboard, model, trials):
    page.goto(f"{dashboard.address}/new")
    choose(page, "Or pick a sample or an earlier table", "Wine: three cultivars")
    if model:
        choose(page, "Model", model)
    fill(page, "Trials", trials)
    # About as long as a person takes to look the form over.
    time.sleep(2)
    return start(page)


def first_trial_seconds(page, dashboard):
    start_search(page, dashboard, None, 8)
    wait_for_trials(page, 1)
    wait_for_state(page, "complete")
    return page.evaluate("paints[0][1] - clicked") / 1000


def on_a_large_table(page, dashboard, path, model):
    """The seconds from Start to the first trial, and from a Stop ten seconds later to the model."""
    page.goto(f"{dashboard.address}/new")
    upload(page, path)
    choose(page, "Target", "target")
    if model:
        choose(page, "Model", model)
    fill(page, LABELS["time_budget"], 60)
    page.locator("#form-plan").get_by_text("Up to 60 s").wait_for()
    time.sleep(2)
    start(page)
    wait_for_trials(page, 1)
    time.sleep(10)
    first = page.evaluate("paints[0][1] - clicked") / 1000
    press(page, "Stop")
    wait_for_state(page, "stopped")
    return first, page.evaluate("Date.now() - clicked") / 1000


def paint_delays(page, dashboard, model, trials):
    """Milliseconds for each trial that was committed after the page first drew."""
    run_id = start_search(page, dashboard, model, trials)
    # Asking the page would add to its work, so the store is watched instead.
    workspace = Workspace(dashboard.workspace)
    while not workspace.run(run_id).has_ended:
        time.sleep(1)
    time.sleep(1)
    drawn, painted_at = np.array(page.evaluate("paints")).T
    committed = np.array(
        [1000 * event.at for event in workspace.events.of_run(run_id) if event.kind == "trial"]
    )
    delays = painted_at[np.searchsorted(drawn, np.arange(len(committed)) + 1)] - committed
    return delays[committed > painted_at[0]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=7)
    starts = parser.parse_args().starts
    with (
        tempfile.TemporaryDirectory() as folder,
        Dashboard(Path(folder) / "workspace") as dashboard,
        sync_playwright() as playwright,
    ):
        page = launch_chromium(playwright).new_page(viewport={"width": 1400, "height": 900})
        page.add_init_script(RECORDER)
        seconds = [first_trial_seconds(page, dashboard) for _ in range(starts)]
        print(f"Start to first trial painted: median {np.median(seconds):.2f} s, worst {max(seconds):.2f} s")
        for model, trials in (("RandomForestClassifier", 150), ("SVC", 500)):
            delays = np.concatenate([paint_delays(page, dashboard, model, trials) for _ in range(3)])
            p50, p95 = np.percentile(delays, [50, 95])
            print(f"Commit to paint, {model}, {len(delays)} trials: p50 {p50:.0f} ms, p95 {p95:.0f} ms")
        TABLES["300k"](np.random.default_rng(1)).to_csv(large := Path(folder, "large.csv"), index=False)
        for model in (None, None, "RandomForestRegressor", "SVR"):
            first, stop = on_a_large_table(page, dashboard, large, model)
            print(
                f"300,000 rows, {model or 'any model'}: first trial {first:.1f} s, Stop to model {stop:.1f} s"
            )


if __name__ == "__main__":
    main()
