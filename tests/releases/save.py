"""Saves what people store with the present release, for the tests of later ones. Run it when a release is made.

The archive holds a workspace, a results folder, files of new rows, and `expected.json`: what this release shows of them.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from bayesoptuna import (
    AutoMLConfig,
    ParamSpec,
    Prior,
    compare,
    optimize,
    predict,
    read_table,
    run_automl_search,
    save_comparison,
    save_results,
)
from bayesoptuna.automl.pipeline_search import PipelineSearch
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.core.steering import Pause
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_context import stored_context
from bayesoptuna_dashboard.auth.accounts import Accounts

PASSWORD = "a password for the tests"


def visits(rows=160, seed=0):
    """With patients who come back, blank categories, and times whose offset changes in spring."""
    rng = np.random.default_rng(seed)
    hours = pd.to_timedelta(rng.integers(0, 5000, rows), unit="h")
    table = pd.DataFrame(
        {
            "patient_id": np.arange(rows) // 4,
            "at": pd.Timestamp("2024-01-01", tz="Europe/Berlin") + hours,
            "dose": rng.normal(50, 10, rows).round(1),
            "ward": rng.choice(["north", "south", None], rows),
        }
    )
    signal = table["dose"] / 10 + 2 * table["ward"].isna() + (table["at"].dt.hour >= 12)
    signal += rng.normal(0, 0.5, rows)
    return table.assign(y=np.where(signal > signal.median(), "yes", "no"))


def orders(rows=80):
    """As text, with dates and weights that could be read in two ways."""
    rng = np.random.default_rng(1)
    days, weights = rng.integers(1, 29, rows), rng.uniform(1, 9, rows)
    lines = (
        f"{day:02}-08-{20 + row % 9};{weight:.3f};${rng.uniform(1, 9):.3f};{round(day + 3 * weight)}"
        for row, (day, weight) in enumerate(zip(days, weights, strict=True))
    )
    return "\n".join(["day;weight;price;y", *lines])


def frame(rows=80):
    """A DataFrame with durations, and numbers left as text."""
    rng = np.random.default_rng(2)
    wait, fee = rng.integers(1, 5, rows), rng.integers(1, 5, rows)
    columns = {"wait": pd.to_timedelta(wait, unit="h"), "fee": [f"{amount}.50" for amount in fee]}
    return pd.DataFrame(columns).assign(x=rng.normal(size=rows), y=wait + fee + rng.normal(size=rows))


def queue(workspace, name, **settings):
    with Path("visits.csv").open("rb") as file:
        stored = workspace.tables.add_file("visits.csv", file)
    problem = prepare(read_table("visits.csv"), AutoMLConfig(target="y", **settings))
    return workspace.create_run(name, problem.opening_events(), "runner", stored.id, ReadOptions())


def steer_and_pause(workspace):
    """As the dashboard would. The search's thread ends with this process, as a server's does."""

    def steer(trial):
        if trial.number == 3:
            SteeringClient(workspace, run_id).give_prior(Prior(center={"C": 10}, force=True))
            SteeringClient(workspace, run_id).try_point({"kernel": "linear", "C": 0.5})
        if trial.number == 9:
            SteeringClient(workspace, run_id).send(Pause(True))

    run_id = queue(workspace, "paused", model_name="SVC", n_trials=20)
    context = stored_context(workspace, run_id)
    journal = context.journal
    journal.subscribe(steer, None)
    problem = prepare(read_table("visits.csv"), journal.history.plan.config)
    threading.Thread(target=PipelineSearch(problem, context).run, daemon=True).start()
    while workspace.run(run_id).state != "paused":
        time.sleep(0.05)
    time.sleep(1)


def shown(result, folder, new_rows):
    workbook = save_results(result, folder)
    return {
        "test_score": result.test_score,
        "test_rows": result.test_rows.tolist(),
        "test_predictions": pd.read_excel(workbook, "Predictions", engine="openpyxl").iloc[:, -1].tolist(),
        "new_rows": new_rows,
        "new_predictions": predict(folder, new_rows).table.iloc[:, -1].tolist(),
    }


def fill():
    visits().to_csv("visits.csv", index=False)
    visits(12, seed=5).drop(columns="y").to_csv("new_visits.csv", index=False)
    Path("orders.csv").write_text(orders())
    Path("new_orders.csv").write_text("day,weight,price\n2024-08-13,2.5,3.5\n2021-08-27,7.5,1.5\n")
    frame().head(8).drop(columns="y").to_csv("new_frame.csv", index=False)
    table, workspace, expected = read_table("visits.csv"), Workspace("workspace"), {}
    searches = {
        "default": (table, {}, "new_visits.csv"),
        "boosted": (table, {"model_name": "HistGradientBoostingClassifier"}, "new_visits.csv"),
        "linear": (table, {"model_name": "LogisticRegression"}, "new_visits.csv"),
        "orders": (read_table("orders.csv"), {"model_name": "Ridge"}, "new_orders.csv"),
        "frame": (frame(), {"model_name": "Ridge"}, "new_frame.csv"),
    }
    for name, (rows, settings, new_rows) in searches.items():
        config = AutoMLConfig(target="y", **settings | {"n_trials": 6} if settings else {})
        result = run_automl_search(rows, config, workspace="workspace", name=name)
        expected[name] = shown(result, f"results/{name}", new_rows)
    workspace.add_note(result.run_id, "Checked against last year's figures.")
    space = [ParamSpec("x", "float", -5, 5)]
    optimize(lambda point: -(point["x"] ** 2), space, n_trials=8, workspace="workspace", name="function")
    config = AutoMLConfig(target="y", model_name="LogisticRegression", n_trials=4)
    race = compare(table, config, ["optuna"], repeats=2, workspace="workspace", name="race")
    save_comparison(race, "results/race")
    steer_and_pause(workspace)
    queue(workspace, "queued", model_name="KNeighborsClassifier", n_trials=5)
    for name, role in (("owner", "admin"), ("reader", "viewer")):
        Accounts(workspace.database).add(name, role, PASSWORD)
    for run in workspace.every_run():
        trials = [[trial.state, trial.score, trial.params] for trial in workspace.history(run.id).trials]
        expected[run.name] = expected.get(run.name, {}) | {"state": run.state, "trials": trials}
    race_id = next(run.race_id for run in workspace.every_run() if run.race_id)
    verdict = Comparisons(workspace).load(Comparisons(workspace).get(race_id)).verdict.sentence
    Path("expected.json").write_text(json.dumps({"runs": expected, "verdict": verdict}))
    # The other results folders are like these, and only make the archive larger.
    for name in ("default", "linear", "frame"):
        shutil.rmtree(f"results/{name}")
    workspace.database.query("PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    if sys.argv[1:] == ["fill"]:
        fill()
    else:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, whose end closes the database.
            command = [sys.executable, Path(__file__).resolve(), "fill"]
            subprocess.run(command, cwd=folder, env=os.environ | {"LOGNAME": "saver"}, check=True)
            Path(folder, "workspace", "reserve").unlink(missing_ok=True)
            archive = Path(__file__).resolve().with_name(f"release_{version('bayesoptuna')}")
            shutil.make_archive(str(archive), "zip", folder)
