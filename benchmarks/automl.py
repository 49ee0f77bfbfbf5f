"""The default search against AutoGluon, FLAML, LightGBM and CatBoost, on tables that it has never seen.

The folder is one that `meta build` takes, with an index.csv. The tables' families are taken out of the knowledge base.
`--peers` is the Python of an environment that has automl_peers.txt installed. It can be interrupted and resumed.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics

from bayesoptuna import AutoMLConfig, read_table, run_automl_search
from bayesoptuna.automl.metalearning.ranker import warm_rankers
from bayesoptuna.automl.prepared_table import prepare_table
from bayesoptuna.automl.validation import default_metric
from records import Records
from shortlist import leave_out, wait_for_workers

# Drawn at random from the tables of 500 rows or more: eight of each kind, each from another family.
TABLES = [
    *("cylinder_bands", "breast_wisconsin_diagnostic", "credit_approval", "titanic", "phoneme"),
    *(
        "stackoverflow_remote",
        "health_insurance",
        "adult",
        "eucalyptus",
        "mice_protein",
        "contraceptive_method",
    ),
    *(
        "yeast",
        "skillcraft_league",
        "hypothyroid",
        "pendigits",
        "letter",
        "sacramento_houses",
        "ames_housing",
    ),
    *("communities_crime", "doctor_visits", "wine_quality_white", "parkinsons_updrs", "bike_sharing_hourly"),
    "census_house_price",
]
METRICS = {"binary": "roc_auc", "multiclass": "neg_log_loss", "regression": "neg_root_mean_squared_error"}
OURS, QUICK, DEFAULT = "BayesOptuna", "BayesOptuna in a tenth", "BayesOptuna with no settings"
FIXED = "BayesOptuna in a tenth, with a fixed portfolio"
# The candidates that were chosen by experiment, before a portfolio was learned, and the models that they use.
FIXED_STARTS = range(18)
FIXED_MODELS = {
    "classification": [
        "LGBMClassifier",
        "LogisticRegression",
        "ExtraTreesClassifier",
        "MLPClassifier",
        "SVC",
    ],
    "regression": ["LGBMRegressor", "Ridge", "ExtraTreesRegressor", "MLPRegressor", "SVR"],
}
TUNERS, UNTUNED = ["AutoGluon", "AutoGluon best_quality", "FLAML"], ["LightGBM", "CatBoost"]
SECONDS, QUICK_ROWS, TIMED_ROWS = 30, 10_000, 100_000


class Task:
    """A table with the split that BayesOptuna gives it by default. Every contender is fitted on the same rows."""

    def __init__(self, table, task_type=None):
        self.table, self.config = table, AutoMLConfig(target="target", task_type=task_type)
        dataset = prepare_table(self.table, self.config).dataset
        target, classes = dataset.target, len(dataset.target.class_sizes)
        self.train, self.test = target.rows[dataset.split.train], target.rows[dataset.split.test]
        self.kind = "regression" if not classes else "binary" if classes == 2 else "multiclass"
        self.reported = default_metric(target, self.config)
        self.y = (
            pd.factorize(self.table["target"], sort=True)[0] if classes else self.table["target"].to_numpy()
        )

    def judge(self, predicted, labels=None):
        """The error, and the score by the metric that BayesOptuna reports by default."""
        y = self.y[self.test]
        if self.kind == "regression":
            return {
                "error": metrics.root_mean_squared_error(y, predicted),
                "score": metrics.r2_score(y, predicted),
            }
        error = (
            1 - metrics.roc_auc_score(y, predicted[:, 1])
            if self.kind == "binary"
            else metrics.log_loss(
                y, predicted / predicted.sum(axis=1, keepdims=True), labels=np.unique(self.y)
            )
        )
        score = metrics.accuracy_score if self.reported == "accuracy" else metrics.balanced_accuracy_score
        return {"error": error, "score": score(y, predicted.argmax(axis=1) if labels is None else labels)}

    def judge_model(self, model):
        rows = self.table.iloc[self.test]
        if self.kind == "regression":
            return self.judge(model.predict(rows))
        return self.judge(model.predict_proba(rows), np.searchsorted(model.classes_, model.predict(rows)))


def timed_search(task, seconds, **settings):
    """With no settings if `seconds` is None. The clock covers the whole call, on workers that have started."""
    settings |= {"metric": METRICS[task.kind], "time_budget": seconds} if seconds else {}
    wait_for_workers()
    started = time.perf_counter()
    result = run_automl_search(task.table, task.config.replace(**settings))
    seconds = time.perf_counter() - started
    assert np.array_equal(result.train_rows, task.train)
    return result, seconds


def ours(task, seconds, name):
    fixed = {"start_order": {"portfolio": FIXED_STARTS}, "pipelines": FIXED_MODELS[task.config.task_type]}
    result, seconds = timed_search(task, seconds, **fixed if name == FIXED else {})
    found, model = {"seconds": seconds, "trials": len(result.trials)}, result.best_estimator
    if name == OURS:
        many, started = task.table.sample(TIMED_ROWS, replace=True, random_state=0), time.perf_counter()
        (model.predict if task.kind == "regression" else model.predict_proba)(many)
        found["predict_seconds"] = time.perf_counter() - started
    return found | task.judge_model(model) | {"chosen": str(result.best_params)}


def peer(task, name, seconds, python, is_prediction_timed=True):
    with tempfile.TemporaryDirectory() as folder:
        features = task.table.drop(columns="target")
        # LightGBM refuses some signs in a column's name.
        features = features.set_axis([f"x{place}" for place in range(features.shape[1])], axis=1)
        features.attrs = {}
        features.copy().assign(target=task.y).to_parquet(Path(folder, "table.parquet"))
        rows = {"train": task.train.tolist(), "test": task.test.tolist()}
        asked = {
            "peer": name,
            "kind": task.kind,
            "seconds": seconds,
            # AutoGluon's larger models take many minutes over these rows.
            "timed_rows": TIMED_ROWS * (is_prediction_timed and name == TUNERS[0] and seconds <= SECONDS),
        }
        Path(folder, "task.json").write_text(json.dumps(asked | rows))
        done = subprocess.run(
            [python, Path(__file__).resolve().with_name("automl_peer.py"), folder], capture_output=True
        )
        if done.returncode:
            return {"failure": done.stderr.decode().strip().splitlines()[-1]}
        return json.loads(Path(folder, "times.json").read_text()) | task.judge(
            np.load(Path(folder, "predicted.npy"))
        )


def summary(ratios):
    """The geometric mean, with its 95% interval over the tables."""
    logs = np.log(ratios.dropna())
    low, high = np.exp(logs.mean() + stats.t.ppf([0.025, 0.975], len(logs) - 1) * logs.sem())
    mean = f"{np.exp(logs.mean()):.3f} ({low:.3f} to {high:.3f})"
    return f"{mean}, median {ratios.median():.3f}, lower on {(logs < 0).sum()} of {len(logs)}"


def report(found):
    """`found` has each contender's measurements, by table. A contender that failed on a table is left out there."""
    errors, scores, seconds, predicting = (
        pd.DataFrame(
            {table: {name: run.get(key) for name, run in runs.items()} for table, runs in found.items()},
            dtype=float,
        ).T
        for key in ("error", "score", "seconds", "predict_seconds")
    )
    # A perfect score would otherwise make every ratio to it infinite.
    errors = errors.clip(lower=1e-4)
    print(errors.to_string(float_format="{:.4g}".format), "\n")
    print("| Contender | Tables | Our error / its error | Median seconds | Longest |")
    print("|---" * 5 + "|")
    for name in errors:
        ratios = (errors[OURS] / errors[name]).dropna()
        cells = [name, len(ratios), summary(ratios)]
        print(
            "|", " | ".join(map(str, cells)), f"| {seconds[name].median():.1f} | {seconds[name].max():.1f} |"
        )
    peers = [name for name in errors if name in TUNERS + UNTUNED]
    for name in [OURS, *peers] if len(peers) > 1 else ():
        behind = (errors[name] / errors[[each for each in peers if each != name]].min(axis=1)).round(3)
        print(
            f"{name} is above 1.05 of the best other peer on", behind[behind > 1.05].sort_values().to_dict()
        )
    for name in (TUNERS[0], FIXED) if QUICK in errors else ():
        if name in errors:
            print(
                f"In a tenth of the time, our error / that of {name}:", summary(errors[QUICK] / errors[name])
            )
    if TUNERS[0] in errors and predicting[TUNERS[0]].notna().any():
        print("Time to predict / AutoGluon's:", summary(predicting[OURS] / predicting[TUNERS[0]]))
    for name in UNTUNED if DEFAULT in scores else ():
        leads = (scores[DEFAULT] - scores[name]).dropna().round(9)
        print(
            f"With no settings, against {name}: better on {(leads > 0).sum()}, worse on {(leads < 0).sum()}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--contenders", nargs="+", default=[OURS, QUICK, FIXED, DEFAULT, *TUNERS, *UNTUNED])
    parser.add_argument("--seconds", type=float, default=SECONDS, help="A table takes about six times this.")
    parser.add_argument("--records", default="results/automl.jsonl")
    options = parser.parse_args()
    index = pd.read_csv(options.folder / "index.csv", index_col="name").loc[options.tables]
    records, seconds, found = Records(options.records), options.seconds, {}
    budgets = {OURS: seconds, QUICK: seconds / 10, FIXED: seconds / 10, DEFAULT: None}
    with tempfile.TemporaryDirectory() as knowledge:
        leave_out(index["family"], Path(knowledge))
        warm_rankers()
        for table, task_type in index["task"].items():
            task = Task(read_table(options.folder / f"{table}.csv.gz"), task_type)
            found[table] = {
                name: records.get((table, name, seconds), ours, task, budgets[name], name)
                if name in budgets
                else records.get((table, name, seconds), peer, task, name, seconds, options.peers)
                for name in options.contenders
                if name not in (QUICK, FIXED) or len(task.table) <= QUICK_ROWS
            }
    report(found)


if __name__ == "__main__":
    main()
