"""The other things that users wait for: help, the server's start, each page and each export."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from bayesoptuna import AutoMLConfig, run_automl_search
from browser import Dashboard, download, launch_chromium, wait_for_trials

# Rows and trials.
SIZES = {"small": (500, 50), "large": (100_000, 2000)}


def seconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def help_text():
    subprocess.run(
        [Path(sys.executable).with_name("bayesoptuna"), "run", "--help"], capture_output=True, check=True
    )


def finished_run(workspace, rows, trials):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 15))).add_prefix("x")
    table["y"] = table["x0"] + rng.normal(size=rows)
    config = AutoMLConfig(target="y", model_name="Ridge", engine="random", n_trials=trials)
    return run_automl_search(table, config, workspace=workspace).run_id


def main():
    print(f"--help: {np.median([seconds(help_text) for _ in range(5)]):.2f} s")
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        folder, page = Path(temporary), launch_chromium(playwright).new_page()
        runs = {size: finished_run(folder / "workspace", *shape) for size, shape in SIZES.items()}
        started = time.perf_counter()
        with Dashboard(folder / "workspace") as dashboard:
            print(f"Server start: {time.perf_counter() - started:.1f} s")
            page.goto(dashboard.address)
            time.sleep(6)
            server = psutil.Process(dashboard.process.pid)
            held = sum(each.memory_full_info().pss for each in (server, *server.children(recursive=True)))
            print(f"Idle server: {held / 1e6:.0f} MB")

            def visit(path, is_ready):
                page.goto(dashboard.address + path)
                is_ready()

            print(f"Searches page: {seconds(visit, '/', page.locator('#runs a').first.wait_for):.1f} s")
            print(f"New search page: {seconds(visit, '/new', page.locator('#drop-zone').wait_for):.1f} s")
            for size, (_, trials) in SIZES.items():
                shown = seconds(
                    visit, f"/runs/{runs[size]}", lambda trials=trials: wait_for_trials(page, trials)
                )
                built = [
                    f"{kind} {seconds(download, page, kind, folder):.1f} s"
                    for kind in ("Workbook", "Repro bundle", "Model")
                ]
                print(f"{size}: Run page {shown:.1f} s; {'; '.join(built)}")


if __name__ == "__main__":
    main()
