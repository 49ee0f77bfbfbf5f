"""Small generated tables, and the answers that plain scikit-learn gives on them."""

import io
import os
import runpy
import signal
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from bayesoptuna import AutoMLConfig
from bayesoptuna.automl.pipeline_search import PipelineSearch
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.models.decisions.steps import with_decision
from bayesoptuna.search.context import RunContext
from bayesoptuna_dashboard.samples import add_sample

ROOT = Path(__file__).resolve().parent.parent
PUBLIC_DATA = ROOT.parent / "shared" / "data"
needs_public_data = pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="the public tables are not here")


def mixed_table(target="classes", rows=150, seed=0):
    """Numbers and categories with gaps, and a noisy target `y`: "binary", "classes" or "amount"."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": rng.normal(50, 10, rows),
            "weight": rng.lognormal(0, 1, rows),
            "count": rng.integers(0, 6, rows),
            "colour": rng.choice(["red", "green", "blue"], rows),
        }
    )
    signal = (table["size"] - 50) / 10 + np.log(table["weight"]) + (table["colour"] == "red")
    signal += rng.normal(0, 0.6, rows)
    table.loc[rng.random(rows) < 0.1, "size"] = np.nan
    table.loc[rng.random(rows) < 0.1, "colour"] = np.nan
    if target == "amount":
        return table.assign(y=100 + 20 * signal)
    labels = ["no", "yes"] if target == "binary" else ["low", "middle", "high"]
    return table.assign(y=pd.qcut(signal, len(labels), labels=labels).astype("str"))


def plain_fold_scores(result, params):
    """`cross_val_score` of the exported pipeline, set to `params` and to any decision of their trial."""
    pipeline, decision = clone(result.best_estimator), result.best_trial.decision
    model = pipeline[-1] if decision.threshold is None else pipeline[-1].estimator
    if decision.calibration or decision.class_weights:
        model = model["uncalibrated"].named_estimators["model"]
    pipeline.steps[-1] = ("model", model)
    decision = next((each.decision for each in result.trials[::-1] if each.params == params), None)
    wrappers = {"model__ensemble": "model__estimator__", "model__voting": "model__model__"}
    prefix = next((inner for mark, inner in wrappers.items() if mark in pipeline.get_params()), "model__")
    if result.config.model_name.startswith("DeepMLP") and (width := params.get("hidden_layer_sizes")):
        params = params | {"hidden_layer_sizes": (width, width // 2)}
    if result.config.model_name == "LogisticRegression" and "C" in params:
        params = {name: value for name, value in params.items() if name != "C"} | {"alpha": 1 / params["C"]}
    pipeline.set_params(**{prefix + name: value for name, value in params.items()})
    train = result.table.iloc[result.train_rows]
    target = result.config.target
    features = train.drop(columns=target)
    if decision:
        pipeline = with_decision(
            pipeline.fit(features, train[target]), decision, result.config.positive_class
        )
    return cross_val_score(pipeline, features, train[target], cv=result.folds, scoring=result.scorer)


def run_search(problem, journal, resumed=None):
    """Run or resume the search in `journal`, and return its result."""
    search = PipelineSearch(problem, RunContext(journal), resumed=resumed)
    search.run()
    return search.result


def notices(result):
    return {
        notice.code: notice for notice in (result.warnings if hasattr(result, "warnings") else result.notices)
    }


def as_in_a_terminal():
    """For `preexec_fn`: a process group of its own, which hears Ctrl-C even if the tests' shell does not."""
    os.setpgrp()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def read_sheet(path, sheet, **options):
    return pd.read_excel(path, sheet, engine="openpyxl", **options)


def wait_until(is_so, seconds=300):
    deadline = time.monotonic() + seconds
    while not is_so():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.03)


def queue_sample(workspace, name="queued", **settings):
    """As the form would, on the Diabetes sample."""
    table_id = add_sample(workspace, "sample_diabetes.csv")
    table = workspace.tables.load(table_id, ReadOptions())
    problem = prepare(table, AutoMLConfig(target="progression", **settings))
    return workspace.create_run(name, problem.opening_events(), "runner", table_id, ReadOptions())


def run_script(folder):
    """What a folder's repro script prints. It runs in this process, whose workers are warm."""
    with redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(folder / "repro_bayesoptuna.py")
    return printed.getvalue()
