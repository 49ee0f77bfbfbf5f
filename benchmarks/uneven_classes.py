"""Balanced accuracy, cost and log loss on tables with a rare class, against untuned models with a tuned threshold.

Each table is NAME.csv.gz with a column called target. It can be interrupted and resumed.
"""

import argparse
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bayesoptuna import AutoMLConfig, read_table, run_automl_search
from records import Records

PEERS = {"LightGBM": LGBMClassifier(verbose=-1), "logistic regression": LogisticRegression(max_iter=1000)}


COSTS = {"false_negative": 10, "false_positive": 1}


def with_tuned_threshold(model, scorer):
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=100),
    )
    return TunedThresholdClassifierCV(make_pipeline(columns, model), scoring=scorer)


def measure(path, seed, seconds):
    """There is one search for balanced accuracy and one for cost. The peers get its rows, columns and scorer."""
    table, found = read_table(path), {}
    for goal, settings in {"balanced accuracy": {}, "minus cost": {"costs": COSTS}}.items():
        result = run_automl_search(
            table, AutoMLConfig(target="target", seed=seed, time_budget=seconds, **settings)
        )
        train, test = (table.iloc[rows] for rows in (result.train_rows, result.test_rows))
        columns, positive = result.history.plan.data.features, result.config.positive_class
        # The peers' scorers take True for the positive class.
        scorer = result.metric.scorer(True)
        found[f"{goal}: BayesOptuna"] = result.test_score
        found.setdefault(
            "log loss: BayesOptuna", log_loss(test["target"], result.best_estimator.predict_proba(test))
        )
        for name, model in PEERS.items():
            peer = with_tuned_threshold(model, scorer).fit(train[columns], train["target"] == positive)
            found[f"{goal}: {name}"] = scorer(peer, test[columns], test["target"] == positive)
            found[f"log loss: {name}"] = log_loss(
                test["target"] == positive, peer.predict_proba(test[columns])
            )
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
