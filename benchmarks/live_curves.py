"""What `trial.report` costs the training loop, and how soon the value is on screen, for a folder and an address."""

import argparse
import json
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from bayesoptuna import ParamSpec, optimize
from bayesoptuna.workspace.store import Workspace
from browser import Dashboard, launch_chromium

TRIALS, TRIAL_SECONDS = 4, 4
# The chart notes the last step that it drew. A task posted from that frame runs once the frame is painted.
RECORDER = """
window.paints = [];
new MutationObserver(([{ target }]) => {
  const [drawn, channel] = [target.dataset.steps, new MessageChannel()];
  channel.port1.onmessage = () => paints.push([drawn, Date.now()]);
  channel.port2.postMessage(null);
}).observe(document, { subtree: true, attributeFilter: ["data-steps"] });
"""


def train(workspace, step_seconds):
    """For each report: its trial, its step, when it was made and how long it took, both in milliseconds."""
    reports, numbers = [], iter(range(TRIALS))

    def objective(params, trial):
        number = next(numbers)
        for step in range(round(TRIAL_SECONDS / step_seconds)):
            time.sleep(step_seconds)
            at, started = time.time(), time.perf_counter()
            trial.report(params["x"] + 1 / (1 + step), step)
            trial.should_prune()
            reports.append((number, step, 1000 * at, 1000 * (time.perf_counter() - started)))
        time.sleep(0.3)
        return params["x"]

    optimize(
        objective, [ParamSpec("x", "float", 0, 1)], n_trials=TRIALS, workspace=workspace, early_stop=False
    )
    return reports


def measure(page, dashboard, workspace, step_seconds):
    store = Workspace(dashboard.workspace)
    before = len(store.runs())
    with ProcessPoolExecutor(1, get_context("spawn")) as other_process:
        running = other_process.submit(train, workspace, step_seconds)
        while len(store.runs()) == before:
            time.sleep(0.05)
        page.goto(f"{dashboard.address}/runs/{store.runs()[0].id}#trials")
        reports = running.result()
    paints = [(dict(json.loads(drawn)), at) for drawn, at in page.evaluate("paints")]
    # The page loads during the first trial. A trial's last points may come only with its end.
    delays = [
        next(at for drawn, at in paints if at > made and (drawn.get(trial, np.inf) >= step)) - made
        for trial, step, made, _ in reports
        if trial
    ]
    return np.array([cost for *_, cost in reports]), np.array(delays)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Dashboard(Path(folder) / "workspace") as dashboard,
        sync_playwright() as playwright,
    ):
        page = launch_chromium(playwright).new_page()
        page.add_init_script(RECORDER)
        # A browser's first visit takes seconds, to compile the page's scripts.
        measure(page, dashboard, dashboard.workspace, 0.25)
        for label, workspace in (("folder", dashboard.workspace), ("address", dashboard.address)):
            for step_seconds in (0.01, 0.25):
                costs, delays = measure(page, dashboard, workspace, step_seconds)
                print(
                    f"{label}, a step every {step_seconds} s: a report costs {costs.mean():.3f} ms on average "
                    f"(p95 {np.percentile(costs, 95):.3f}), and is on screen after {np.median(delays):.0f} ms "
                    f"(p95 {np.percentile(delays, 95):.0f})"
                )


if __name__ == "__main__":
    main()
