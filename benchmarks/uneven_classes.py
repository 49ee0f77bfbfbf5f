"""Balanced accuracy and log loss on tables with a rare class, against untuned models with a tuned threshold.

Each table is NAME.csv.gz with a column called target. It can be interrupted and resumed.
"""

import argparse
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bayesoptuna import AutoMLConfig, read_table, run_automl_search
from records import Records

PEERS = {"LightGBM": LGBMClassifier(verbose=-1), "logistic regression": LogisticRegression(max_iter=1000)}


def with_tuned_threshold(model):
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=100),
    )
    return TunedThresholdClassifierCV(make_pipeline(columns, model), scoring="balanced_accuracy")


def measure(path, seed, seconds):
    """All models get the search's training rows and the columns that it used."""
    table = read_table(path)
    result = run_automl_search(table, AutoMLConfig(target="target", seed=seed, time_budget=seconds))
    train, test = (table.iloc[rows] for rows in (result.train_rows, result.test_rows))
    columns = result.history.plan.data.features
    models = {"BayesOptuna": result.best_estimator} | {
        name: with_tuned_threshold(model).fit(train[columns], train["target"])
        for name, model in PEERS.items()
    }
    found = {}
    for name, model in models.items():
        found[f"balanced accuracy: {name}"] = balanced_accuracy_score(
            test["target"], model.predict(test[columns])
        )
        found[f"log loss: {name}"] = log_loss(test["target"], model.predict_proba(test[columns]))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--records", default="results/uneven_classes.jsonl")
    options = parser.parse_args()
    records = Records(options.records)
    found = {
        (path.name, seed): records.get(
            (path.name, seed, options.seconds), measure, path, seed, options.seconds
        )
        for path in options.tables
        for seed in range(options.seeds)
    }
    means = pd.DataFrame(found).T.groupby(level=0).mean().sort_index(axis=1)
    means.loc["Mean"] = means.mean()
    print(means.to_string(float_format="{:.4f}".format))


if __name__ == "__main__":
    main()
