"""`auto` at 50 trials against Optuna's TPE at 100, on standard test functions."""

import argparse

import numpy as np
import optuna
from scipy import stats

from bayesoptuna import optimize
from peers import suggest
from records import Records
from standard_functions import FUNCTIONS, shifted


def tpe(name, seed):
    objective, space = shifted(name, seed)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, multivariate=True))
    study.optimize(lambda trial: objective(suggest(trial, space)), n_trials=100)
    return study.best_value


def auto(name, seed):
    return optimize(*shifted(name, seed), direction="minimize", n_trials=50, seed=seed).best_score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 110), metavar=("FIRST", "END"))
    parser.add_argument("--records", default="results/functions.jsonl")
    options = parser.parse_args()
    records, seeds, ratios = Records(options.records), range(*options.seeds), []
    print("| Function and dimensions | auto at 50 | TPE at 100 | Seeds that auto wins |\n|---|---|---|---|")
    for name in FUNCTIONS:
        ours = np.array([auto(name, seed) for seed in seeds])
        theirs = np.array([records.get((name, seed), tpe, name, seed) for seed in seeds])
        ratios.append(np.median(theirs) / np.median(ours))
        print(
            f"| {name} | {np.median(ours):.3g} | {np.median(theirs):.3g} | {(ours < theirs).sum()} of {len(seeds)} |"
        )
    print(
        f"\nMedian distance from the optimum; TPE's is {stats.gmean(ratios):.1f} times auto's (geometric mean)."
    )


if __name__ == "__main__":
    main()
