"""Fits one peer on one table, in the peers' environment. `automl.py` runs it with a folder that holds the task."""

import json
import os
import sys
import time
from functools import partial
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd

METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


def predictor(model, kind):
    return model.predict if kind == "regression" else model.predict_proba


def autogluon(preset):
    # A contender's imports are not on its clock.
    import autogluon.tabular.models  # noqa: F401
    import torch  # noqa: F401
    from autogluon.tabular import TabularPredictor

    def fit(x, y, kind, seconds, folder):
        model = TabularPredictor("target", kind, METRICS[kind], path=folder / "autogluon", verbosity=0)
        model.fit(x.assign(target=y), time_limit=seconds, presets=preset)
        return predictor(model, kind)

    return fit


def flaml():
    from flaml import AutoML

    def fit(x, y, kind, seconds, _folder):
        model, task = AutoML(), "regression" if kind == "regression" else "classification"
        model.fit(x, y, task=task, metric=METRICS[kind], time_budget=seconds, verbose=0)
        return predictor(model, kind)

    return fit


def untuned_lightgbm(x, y, kind, *_):
    model = (lightgbm.LGBMRegressor if kind == "regression" else lightgbm.LGBMClassifier)(verbose=-1)
    return predictor(model.fit(x, y), kind)


def untuned_catboost(x, y, kind, *_):
    categories = list(x.select_dtypes("category"))

    def as_text(rows):
        return rows.astype(dict.fromkeys(categories, str))

    model = catboost.CatBoostRegressor if kind == "regression" else catboost.CatBoostClassifier
    predict = predictor(model(verbose=0, cat_features=categories).fit(as_text(x), y), kind)
    return lambda rows: predict(as_text(rows))


PEERS = {
    "AutoGluon": partial(autogluon, None),
    "AutoGluon best_quality": partial(autogluon, "best_quality"),
    "FLAML": flaml,
    "LightGBM": lambda: untuned_lightgbm,
    "CatBoost": lambda: untuned_catboost,
}

if __name__ == "__main__":
    os.chdir(folder := Path(sys.argv[1]))
    task, table = json.loads(Path("task.json").read_text()), pd.read_parquet("table.parquet")
    y = table.pop("target")
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "category"))
    fit, started = PEERS[task["peer"]](), time.perf_counter()
    predict = fit(table.iloc[task["train"]], y.iloc[task["train"]], task["kind"], task["seconds"], folder)
    times = {"seconds": time.perf_counter() - started}
    np.save("predicted.npy", np.asarray(predict(table.iloc[task["test"]]), dtype=float))
    if task["timed_rows"]:
        many, started = table.sample(task["timed_rows"], replace=True, random_state=0), time.perf_counter()
        predict(many.reset_index(drop=True))
        times["predict_seconds"] = time.perf_counter() - started
    Path("times.json").write_text(json.dumps(times))
