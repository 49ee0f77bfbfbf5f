"""How long a finished search's answers take: each tab of its page, the exports and predictions."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from bayesoptuna import AutoMLConfig, predict, run_automl_search, save_results
from bayesoptuna.results.export.optional import EXTRAS
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from browser import Dashboard, launch_chromium, upload, wait_for_trials
from samples import mixed_table, queue_sample, wait_until
from waits import seconds

TRIALS = 1000
# By tab, what is true once its first screen is drawn.
DRAWN = {
    "Parameters": "['#importance-chart', '#contour-chart'].every(id => document.querySelector(id).data)",
    "Steer": "document.querySelector('#steer-chart').data",
    "Model": "document.querySelector('#assessment .chart')?.data",
    "Notes": "document.querySelector('#note-text').checkVisibility()",
    "Trials": "document.querySelector('#trials .ag-row')?.checkVisibility()",
    "Overview": "document.querySelector('#score-chart').checkVisibility()",
}


def open_tab(page, name):
    """The seconds from the click until the tab is drawn. The last tab's other charts get time to finish."""
    time.sleep(2)
    page.evaluate("addEventListener('pointerdown', () => (window.clicked = performance.now()), {once: true})")
    page.get_by_role("tab", name=name).click()
    return page.wait_for_function(f"({DRAWN[name]}) && performance.now() - clicked").json_value() / 1000


def tabs(page, dashboard, workspace):
    """The first visit finds nothing in the server's cache."""
    for model in ("SVR", "auto"):
        narrowed = (
            {"pipelines": ["SVR", "Ridge", "pca + KNeighborsRegressor", "LinearSVR"]}
            if model == "auto"
            else {}
        )
        run_id = queue_sample(workspace, model_name=model, n_trials=TRIALS, cv=2, **narrowed)
        wait_until(lambda run_id=run_id: workspace.run(run_id).has_ended, 600)
        time.sleep(3)
        for visit in ("first", "second"):
            page.goto("about:blank")
            page.goto(f"{dashboard.address}/runs/{run_id}")
            wait_for_trials(page, TRIALS)
            print(
                f"{model}, {visit} visit: "
                + ", ".join(f"{name} {open_tab(page, name):.2f} s" for name in DRAWN)
            )
    return load_result(workspace, run_id)


def predictions(page, dashboard, folder):
    config = AutoMLConfig(target="y", model_name="HistGradientBoostingClassifier", n_trials=2)
    result = run_automl_search(mixed_table(rows=2000), config, workspace=dashboard.workspace)
    save_results(result, folder / "results")
    command = [
        Path(sys.executable).with_name("bayesoptuna"),
        "predict",
        folder / "results",
        folder / "new.csv",
        "--json",
    ]
    page.goto(f"{dashboard.address}/runs/{result.run_id}#model")
    page.get_by_text("Permutation importance").wait_for()
    page.get_by_text("CSV", exact=True).click()
    for rows in (1000, 50_000, 500_000):
        mixed_table(rows=rows, seed=1).drop(columns="y").to_csv(folder / "new.csv", index=False)
        api = seconds(lambda: predict(folder / "results", folder / "new.csv").save(folder / "out.csv"))
        cli = seconds(subprocess.check_output, [*command, "--out", folder / "out.csv"])
        link = page.get_by_role("link", name=f"Download {rows:,} predictions")
        dropped = seconds(
            lambda link=link: (upload(page, folder / "new.csv"), link.wait_for(timeout=120_000))
        )
        print(f"Predicting {rows:,} rows to CSV: API {api:.1f} s, command {cli:.1f} s, page {dropped:.1f} s")


def main():
    with (
        tempfile.TemporaryDirectory() as temporary,
        Dashboard(Path(temporary) / "workspace") as dashboard,
        sync_playwright() as playwright,
    ):
        folder, page = (
            Path(temporary),
            launch_chromium(playwright).new_page(viewport={"width": 1400, "height": 1000}),
        )
        result = tabs(page, dashboard, Workspace(dashboard.workspace))
        for extra in EXTRAS.values():
            print(
                f"{extra.label}: {seconds(lambda extra=extra: extra.save(result, folder, rows=True)):.1f} s"
            )
        predictions(page, dashboard, folder)


if __name__ == "__main__":
    main()
