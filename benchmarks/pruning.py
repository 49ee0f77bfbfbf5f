"""Training steps to a good score: `optimize` against Optuna's TPE with its median and Hyperband pruners.

Each table gives two tasks: LightGBM, which reports every round, and a small network, which reports every epoch.
Each table is NAME.csv.gz with a column called target. It can be interrupted and resumed.
"""

import argparse
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import optuna
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from bayesoptuna import ParamSpec, optimize
from records import Records

ROWS, TRIALS = 1500, 50
PRUNERS = {
    "median": lambda _steps: optuna.pruners.MedianPruner(),
    "hyperband": lambda steps: optuna.pruners.HyperbandPruner(1, steps),
}


class Training:
    """A model that is trained step by step on two thirds of a table's rows. `losses` yields those on the rest."""

    def __init__(self, path):
        table = pd.read_csv(path).sample(frac=1, random_state=0).head(ROWS)
        target, features = table.pop("target"), pd.get_dummies(table, dtype=float)
        rows = ((features - features.mean()) / features.std()).fillna(0).to_numpy()
        self.is_binary = target.nunique() == 2
        values = (
            pd.factorize(target)[0]
            if self.is_binary
            else ((target - target.mean()) / target.std()).to_numpy()
        )
        cut = 2 * len(rows) // 3
        self.train, self.validation = (rows[:cut], values[:cut]), (rows[cut:], values[cut:])


class Boosting(Training):
    steps = 100
    space = (
        ParamSpec("learning_rate", "float", 0.003, 1, log=True),
        ParamSpec("num_leaves", "int", 2, 64, log=True),
        ParamSpec("min_data_in_leaf", "int", 2, 100, log=True),
        ParamSpec("feature_fraction", "float", 0.2, 1),
        ParamSpec("lambda_l2", "float", 1e-3, 100, log=True),
    )

    def losses(self, params):
        fixed = {
            "verbose": -1,
            "num_threads": 1,
            "max_bin": 63,
            "objective": "binary" if self.is_binary else "rmse",
        }
        train = lightgbm.Dataset(*self.train, params=params | fixed)
        booster = lightgbm.Booster(params | fixed, train)
        booster.add_valid(train.create_valid(*self.validation), "validation")
        for _ in range(self.steps):
            booster.update()
            yield booster.eval_valid()[0][2]


class Network(Training):
    steps = 30
    space = (
        ParamSpec("learning_rate_init", "float", 1e-4, 0.3, log=True),
        ParamSpec("alpha", "float", 1e-5, 10, log=True),
        ParamSpec("hidden_layer_sizes", "int", 4, 128, log=True),
        ParamSpec("batch_size", "int", 64, 512, log=True),
        ParamSpec("activation", "categorical", choices=["relu", "tanh"]),
    )

    def losses(self, params):
        model = (MLPClassifier if self.is_binary else MLPRegressor)(**params, random_state=0)
        rows, actual = self.validation
        for _ in range(self.steps):
            if self.is_binary:
                yield log_loss(actual, model.partial_fit(*self.train, classes=[0, 1]).predict_proba(rows))
            else:
                yield root_mean_squared_error(actual, model.partial_fit(*self.train).predict(rows))


class Counted:
    """One objective for both tuners. It notes how many steps had been trained when each trial was complete."""

    def __init__(self, task, most_steps=np.inf):
        self.task, self.most_steps, self.steps, self.found = task, most_steps, 0, []

    def __call__(self, params, trial):
        if self.steps >= self.most_steps:
            raise KeyboardInterrupt
        for step, loss in enumerate(self.task.losses(params), 1):
            self.steps += 1
            trial.report(loss, step)
            if step < self.task.steps and trial.should_prune():
                raise optuna.TrialPruned
        self.found.append((self.steps, float(loss)))
        return loss


def suggested(trial, spec):
    if spec.kind == "categorical":
        return trial.suggest_categorical(spec.name, spec.choices)
    suggest = trial.suggest_int if spec.kind == "int" else trial.suggest_float
    return suggest(spec.name, spec.low, spec.high, log=spec.log)


def with_optuna(task, pruner, seed):
    counted, sampler = Counted(task), optuna.samplers.TPESampler(seed=seed)
    # Hyperband assigns trials to its brackets by the study's name.
    study = optuna.create_study(sampler=sampler, pruner=PRUNERS[pruner](task.steps), study_name=str(seed))
    study.optimize(
        lambda trial: counted({spec.name: suggested(trial, spec) for spec in task.space}, trial), TRIALS
    )
    return {"steps": counted.steps, "found": counted.found}


def with_ours(task, most_steps, seed):
    counted = Counted(task, most_steps)
    optimize(counted, task.space, direction="minimize", n_trials=20 * TRIALS, seed=seed)
    return {"steps": counted.steps, "found": counted.found}


def typical_loss(runs, steps):
    """The median over the seeds of the best loss after so many steps."""
    return np.median(
        [min((loss for at, loss in run["found"] if at <= steps), default=np.inf) for run in runs]
    )


def steps_to(loss, runs):
    moments = sorted(at for run in runs for at, _ in run["found"])
    return next((at for at in moments if typical_loss(runs, at) <= loss), np.inf)


def compare(task, key, seeds, records):
    peers = {
        pruner: [records.get((*key, pruner, seed), with_optuna, task, pruner, seed) for seed in seeds]
        for pruner in PRUNERS
    }
    better = min(peers, key=lambda pruner: typical_loss(peers[pruner], np.inf))
    final, spent = typical_loss(peers[better], np.inf), np.median([run["steps"] for run in peers[better]])
    ours = [records.get((*key, "ours", seed), with_ours, task, spent, seed) for seed in seeds]
    return {
        "task": " ".join(key),
        "better pruner": better,
        "its loss": final,
        "its steps": spent,
        "its steps to that loss": steps_to(final, peers[better]),
        "our steps to it": steps_to(final, ours),
        "share": steps_to(final, ours) / spent,
        "our loss at half": typical_loss(ours, spent / 2),
        "at all": typical_loss(ours, spent),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path, help="with two classes or a numeric target")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--records", default="results/pruning.jsonl")
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    records, seeds = Records(options.records), range(options.seeds)
    with threadpool_limits(1):
        rows = [
            compare(kind(path), (kind.__name__, path.name.removesuffix(".csv.gz")), seeds, records)
            for path in options.tables
            for kind in (Boosting, Network)
        ]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
