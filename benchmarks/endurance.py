"""A server that is killed again and again, and one that is left running."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import requests
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from bayesoptuna import run_automl_search
from bayesoptuna.workspace.store import Workspace
from browser import Dashboard, download, launch_chromium, runner_of, wait_for_state
from samples import queue_sample, wait_until

MODELS = ["SVR", "auto", "RandomForestRegressor", "KNeighborsRegressor"]
ENGINES = ["auto", "optuna", "auto", "bayes_gp", "random"]


def another_search(workspace, number, trials):
    return queue_sample(
        workspace,
        model_name=MODELS[number % 4],
        engine=ENGINES[number % 5],
        n_trials=trials,
        seed=number,
        cv=3,
    )


def victims(dashboard, kind):
    server = psutil.Process(dashboard.process.pid)
    if kind in ("server", "all"):
        return [server, *server.children(recursive=True)][: 1 if kind == "server" else None]
    with suppress(StopIteration, psutil.NoSuchProcess):
        runner = runner_of(dashboard)
        workers = [worker for nursery in runner.children() for worker in nursery.children()]
        return (
            [runner] if kind == "runner" else sorted(workers, key=lambda each: each.status() != "running")[:1]
        )
    return []


def kills(workspace, count):
    """Each comes up to half a second after the searches have been seen to go on, or at once after the last."""
    luck, runs, seen, done = random.Random(0), [], {}, Counter()
    dashboard = Dashboard(workspace.path)
    try:
        while done.total() < count:
            while sum(not run.has_ended for run in workspace.runs()) < 3:
                runs.append(another_search(workspace, len(runs), 20))
            cursor = workspace.events.cursor()
            if luck.random() < 0.8:
                wait_until(lambda cursor=cursor: workspace.events.cursor() > cursor + 3)
            time.sleep(luck.random() / 2)
            (kind,) = luck.choices(["worker", "runner", "server", "all"], [4, 3, 1.5, 1.5])
            seen |= {
                event.id: event for event in workspace.events.news(max(seen, default=0), sys.maxsize, 10**6)
            }
            for process in (found := victims(dashboard, kind)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            done[kind] += bool(found)
            if kind in ("server", "all"):
                dashboard.__exit__()
                dashboard = Dashboard(workspace.path)
        wait_until(lambda: all(run.has_ended for run in workspace.runs()), 600)
    finally:
        dashboard.__exit__()
    kept = {event.id: event for event in workspace.events.news(0, sys.maxsize, 10**6)}
    same = 0
    for run_id in runs:
        history = workspace.history(run_id)
        calm = run_automl_search(workspace.table_of(workspace.run(run_id)), history.plan.config)
        same += (calm.trials, calm.test_score) == (history.trials, history.held_out and history.held_out.best)
    print(f"{dict(done)}: {len(seen.items() - kept.items())} of {len(seen)} events lost.")
    print(f"{same} of {len(runs)} searches have the trials and the test score of an undisturbed one.")


def soak(workspace, minutes):
    """One search after another, each watched in a browser that also downloads its workbook."""
    samples, started, searches = [], time.monotonic(), 0
    with Dashboard(workspace.path) as dashboard, sync_playwright() as playwright:
        page, server = launch_chromium(playwright).new_page(), psutil.Process(dashboard.process.pid)
        page.set_default_timeout(300_000)
        while time.monotonic() < started + 60 * minutes:
            page.goto(f"{dashboard.address}/runs/{another_search(workspace, searches, 25)}")
            wait_for_state(page, "complete")
            download(page, "Workbook", workspace.path.parent).unlink()
            requests.get(f"{dashboard.address}/health").raise_for_status()
            searches += 1
            parts = [[server], [runner := runner_of(dashboard)], runner.children(recursive=True)]
            sizes = [sum(process.memory_full_info().pss for process in part) / 1e6 for part in parts]
            samples.append([time.monotonic() - started, *sizes, server.num_fds() + runner.num_fds()])
    samples = np.array(samples)
    print(f"{searches} searches. | Quarter | Server, MB | Runner | Workers | Open files |")
    for quarter in range(4):
        medians = np.median(samples[np.minimum(3, samples[:, 0] // (15 * minutes)) == quarter, 1:], axis=0)
        print(f"| {quarter + 1} | {' | '.join(f'{value:.0f}' for value in medians)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()
    for part, amount in ((kills, options.kills), (soak, options.minutes)):
        with tempfile.TemporaryDirectory() as folder:
            if amount:
                part(Workspace(Path(folder) / "workspace"), amount)


if __name__ == "__main__":
    main()
