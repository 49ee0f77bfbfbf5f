"""How near `result.estimate` and `test_score` come to the truth, on small samples of large tables.

Each sample has 60 to 300 rows and gets a default search. The truth is its model's score on up to 5,000 other rows.
Each table is NAME.csv.gz with a column called target. It can be interrupted and resumed.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from bayesoptuna import AutoMLConfig, read_table, run_automl_search
from records import Records

LEFT_OVER = 5000


def measure(path, seed, is_random, jobs):
    rng, whole = np.random.default_rng(seed), read_table(path)
    count = int(rng.integers(60, 301))
    table = whole.take(rng.permutation(len(whole))[: count + LEFT_OVER]).reset_index(drop=True)
    if is_random:
        table["target"] = rng.permutation(table["target"].to_numpy())
    result = run_automl_search(table[:count], AutoMLConfig(target="target", seed=seed, n_jobs=jobs))
    # A class that was too small to learn is not scored either.
    rest = table[count:]
    if result.config.task_type == "classification":
        rest = rest[rest["target"].isin(result.best_estimator.classes_)]
    truth = result.scorer(result.best_estimator, rest, rest["target"])
    return {
        "task": result.config.task_type,
        "truth": truth,
        "test": result.test_score,
        **asdict(result.estimate),
    }


def summary(found):
    error, of_test = found["value"] - found["truth"], found["test"] - found["truth"]
    return pd.Series(
        {
            "samples": len(found),
            "mean absolute error": error.abs().mean(),
            "as a share of test_score's": error.abs().mean() / of_test.abs().mean(),
            "the same, by RMSE": np.sqrt(error.pow(2).mean() / of_test.pow(2).mean()),
            "optimism": error.mean(),
            "its standard error": error.sem(),
            "covered": found["truth"].between(found["low"], found["high"]).mean(),
            "median width": (found["high"] - found["low"]).median(),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--samples", type=int, default=20, help="for each table")
    parser.add_argument(
        "--random-samples", type=int, default=4, help="for each table, with the target shuffled"
    )
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--records", default="results/estimates.jsonl")
    options = parser.parse_args()
    records = Records(options.records)
    found = pd.DataFrame(
        {"target": "random" if is_random else "real"}
        | records.get((path.name, seed, is_random), measure, path, seed, is_random, options.jobs)
        for is_random, samples in ((False, options.samples), (True, options.random_samples))
        for seed in range(samples)
        for path in options.tables
    )
    both = pd.concat([found.assign(task="all"), found])
    print(both.groupby(["target", "task"]).apply(summary).T.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
