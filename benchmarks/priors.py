"""No prior, a prior at the start, and priors during the search, on test functions and on SVMs for tables.

Each table is NAME.csv.gz with a column called target. It can be interrupted and resumed.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

from bayesoptuna import AutoMLConfig, Prior, optimize, read_table, run_automl_search
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.results.analysis.curves import best_so_far
from records import Records
from simulated_priors import KINDS, Landscape
from standard_functions import FUNCTIONS, shifted

TRIALS = 50
MOMENTS = (12, 22, 32, 42)
UNIFORM_TRIALS, SEARCHED_TRIALS = 120, 100
GOALS = {"classification": ("SVC", "accuracy"), "regression": ("SVR", "neg_mean_squared_error")}


@dataclass
class Subject:
    """`search` takes settings; `explore` runs a search of its own, for the simulated people to learn from."""

    group: str
    search: object
    explore: object


def function_subject(name, seed):
    def search(**settings):
        return optimize(*shifted(name, seed), direction="minimize", **{"seed": seed, **settings})

    return Subject("functions", search, lambda: search(seed=seed + 1000, n_trials=SEARCHED_TRIALS))


def table_subject(table, seed):
    model, metric = GOALS[prepare(table, AutoMLConfig(target="target")).config.task_type]
    config = AutoMLConfig(target="target", model_name=model, metric=metric, seed=seed, test_size=0)

    def search(**settings):
        return run_automl_search(table, config.replace(**settings))

    return Subject(metric, search, lambda: search(engine="optuna", n_trials=SEARCHED_TRIALS))


def complete(result, first=None):
    sign = result.history.plan.goal.sign
    return [
        (trial.params, sign * trial.score) for trial in result.trials[:first] if trial.state == "complete"
    ]


def landscape_of(subject, seed):
    uniform = subject.search(engine="random", n_trials=UNIFORM_TRIALS)
    return Landscape(uniform.history.plan.config.space, complete(uniform), complete(subject.explore()), seed)


def priors_for(kind, landscape, unsteered):
    """Each is measured against the unsteered search's best trial at its moment."""
    incumbents = (max(complete(unsteered, moment), key=lambda point: point[1]) for moment in MOMENTS)
    return [
        Prior(center=landscape.centre(kind, *incumbent), at_trial=moment)
        for moment, incumbent in zip(MOMENTS, incumbents, strict=True)
    ]


def measure(subject, seed, engine):
    landscape, results = landscape_of(subject, seed), {"none": subject.search(engine=engine, n_trials=TRIALS)}
    for kind in KINDS:
        during = priors_for(kind, landscape, results["none"])
        for when, priors in (
            ("at the start", [during[0].replace(at_trial=0)]),
            ("during the search", during),
        ):
            results[f"{kind}, {when}"] = subject.search(engine=engine, n_trials=TRIALS, priors=priors)
    sign = results["none"].history.plan.goal.sign
    curves = {
        label: sign * best_so_far(result.trials, result.history.plan.goal)
        for label, result in results.items()
    }
    best = max(landscape.best, *(curve[-1] for curve in curves.values()))
    return {
        label: {
            "regret": np.nan_to_num((best - curves[label]) / (best - landscape.ordinary), nan=1).tolist(),
            "rejected": [state.start is None for state in result.history.steering.priors.values()],
        }
        for label, result in results.items()
    }


def report(records):
    groups = defaultdict(list)
    for (group, *_), found in records.items():
        groups[group].append(found)
    print(
        "| Scores | Priors | Trials to the unsteered final score: median | Runs there by trial 25 "
        "| Final regret minus unsteered (95% interval) | Rejected |"
    )
    print("|---" * 6 + "|")
    for group, runs in groups.items():
        goals = np.array([run["none"]["regret"][-1] for run in runs])
        for label in runs[0]:
            regrets = np.array([run[label]["regret"] for run in runs])
            needed = 1 + (regrets > goals[:, None] + 1e-12).sum(axis=1)
            middle = np.median(needed)
            losses = regrets[:, -1] - goals
            reach = stats.t.ppf(0.975, len(runs) - 1) * stats.sem(losses)
            loss = f"{losses.mean():+.4f} ({losses.mean() - reach:+.4f} to {losses.mean() + reach:+.4f})"
            rejected = f"{np.mean([run[label]['rejected'] for run in runs]):.0%}" if "during" in label else ""
            cells = (
                f"{middle:g}" if middle <= TRIALS else "never",
                f"{np.mean(needed <= TRIALS / 2):.0%}",
                loss * (label != "none"),
                rejected,
            )
            print(f"| {group} ({len(runs)} runs) | {label} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="*")
    parser.add_argument("--functions", nargs="*", default=list(FUNCTIONS), choices=list(FUNCTIONS))
    parser.add_argument("--engine", default="auto", choices=["auto", "bayes_gp"])
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 110), metavar=("FIRST", "END"))
    parser.add_argument("--records", default="results/priors.jsonl")
    options = parser.parse_args()
    records, tables = Records(options.records), {path.name: read_table(path) for path in options.tables}
    for seed in range(*options.seeds):
        subjects = {name: function_subject(name, seed) for name in options.functions}
        subjects |= {name: table_subject(table, seed) for name, table in tables.items()}
        for name, subject in subjects.items():
            records.get((subject.group, options.engine, name, seed), measure, subject, seed, options.engine)
    report({key: found for key, found in records.values.items() if key[1] == options.engine})


if __name__ == "__main__":
    main()
