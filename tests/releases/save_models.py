"""Saves a fitted model of every kind with the present release, and what each predicts. Run it when a release is made."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from bayesoptuna import AutoMLConfig, ParamSpec, run_automl_search
from bayesoptuna.models.feature_steps import STEPS
from bayesoptuna.models.registry import models_for


def rows(task_type):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": rng.normal(size=60), "b": rng.normal(size=60), "c": rng.choice(["x", "y"], 60)}
    )
    signal = table["a"] + table["b"] * (table["c"] == "x") + rng.normal(0, 0.5, 60)
    return table.assign(y=signal if task_type == "regression" else np.where(signal > 0, "yes", "no"))


def outputs(model, table):
    method = next(name for name in ("predict_proba", "decision_function", "predict") if hasattr(model, name))
    return getattr(model, method)(table).ravel().tolist()


def fill(folder):
    searches = [(model, {}) for model in models_for(None)]
    logistic = next(model for model in models_for(None) if model.name == "LogisticRegression")
    searches += [(logistic, {"feature_step": step}) for step in STEPS]
    expected = {}
    for model, settings in searches:
        name, table = " ".join([*settings.values(), model.name]), rows(model.task_type)
        # Few trees keep the archive small.
        if hasattr(model.estimator, "n_estimators"):
            settings["space"] = [ParamSpec("n_estimators", "int", 4, 5)]
        config = AutoMLConfig(target="y", model_name=model.name, n_trials=2, cv=2, test_size=0, **settings)
        fitted = run_automl_search(table, config).best_estimator
        joblib.dump(fitted, folder / f"{name}.joblib")
        expected[name] = {"task_type": model.task_type, "outputs": outputs(fitted, table)}
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        fill(Path(temporary))
        archive = Path(__file__).resolve().with_name(f"models_{version('bayesoptuna')}")
        shutil.make_archive(str(archive), "zip", temporary)
