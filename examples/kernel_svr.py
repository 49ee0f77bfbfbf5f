"""Manual, grid, random, Bayesian and genetic search for a kernel SVR, on a generated table."""

import argparse

import pandas as pd
from sklearn.datasets import make_friedman1

from bayesoptuna import AutoMLConfig, ParamSpec, compare

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=30)
parser.add_argument("--repeats", type=int, default=5)
parser.add_argument("--workspace", help="Watch the race in this workspace's dashboard.")
options = parser.parse_args()

features, target = make_friedman1(n_samples=400, n_features=6, noise=0.5, random_state=0)
table = pd.DataFrame(features).add_prefix("x").assign(y=target)

config = AutoMLConfig(
    target="y",
    model_name="SVR",
    metric="neg_root_mean_squared_error",
    n_trials=options.trials,
    space=[
        ParamSpec("C", "float", 0.1, 1000, log=True),
        ParamSpec("gamma", "float", 0.001, 10, log=True),
        ParamSpec("epsilon", "float", 0.01, 3, log=True),
    ],
    # What someone might try by hand.
    points=[{"C": c, "gamma": gamma, "epsilon": 0.1} for c in (1, 10, 100) for gamma in (0.1, 1)],
)
engines = ["manual", "grid", "random", "bayes_gp", "genetic"]
comparison = compare(table, config, engines, repeats=options.repeats, workspace=options.workspace)

results = comparison.table.set_index("label")
summary = {"test RMSE": -results["test_score"], "trials": results["trials"], "seconds": results["seconds"]}
print(pd.DataFrame(summary).round(3).to_string())
print(comparison.verdict)
