"""Time to a good score: the `auto` engine against other tuners, on any folder of tables.

Needs `pip install ".[benchmarks]"`. Each table is NAME.csv.gz with a column called target. It can be interrupted
and resumed, and takes the tables of every model family in turn until its time is up.
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np

from bayesoptuna import AutoMLConfig, read_table, run_automl_search
from bayesoptuna.automl.prepare import prepare
from peers import PEERS, Task
from records import Records
from speed_report import BASELINE, OURS, report

MODELS = {
    "forest": ("RandomForestClassifier", "RandomForestRegressor"),
    "boosting": ("GradientBoostingClassifier", "GradientBoostingRegressor"),
    "lightgbm": ("LGBMClassifier", "LGBMRegressor"),
    "histograms": ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor"),
    "svm": ("SVC", "SVR"),
    "neighbours": ("KNeighborsClassifier", "KNeighborsRegressor"),
    "linear": ("LogisticRegression", "Ridge"),
}
MAX_ROWS = 20_000
LARGE_ROWS = 3000
TRIALS = 50
# On a large table, these families' trials take seconds. Every tuner then gets a minute, instead of TPE's time.
SLOW_FAMILIES, SLOW_SECONDS = ("forest", "boosting", "lightgbm", "histograms", "svm"), 60


def auto(task, seconds):
    """From the call, so the checks of the table, which no peer makes, are timed too."""
    config = AutoMLConfig(
        target="target",
        model_name=task.problem.config.model_name,
        metric=task.problem.config.metric,
        time_budget=seconds,
        seed=task.seed,
        # Scores on a sample of the rows could not be compared with the peers'.
        trial_rows="all",
        # The peers' scores are those of the plain model.
        calibrate=False,
    )
    started, found = time.perf_counter(), []

    def note(trial):
        if trial.state == "complete":
            found.append((time.perf_counter() - started, trial.score, trial.params))

    run_automl_search(task.problem.table, config, note)
    return found


def measure(tuner, task, seconds):
    found = [point for point in tuner(task, seconds) if np.isfinite(point[1])]
    in_time = [point for point in found if not seconds or point[0] <= seconds] or found[:1]
    chosen = max(in_time, key=lambda point: point[1])[2]
    return {
        "budget": seconds or found[-1][0],
        "times": [p[0] for p in found],
        "scores": [p[1] for p in found],
        "test": task.test_score(chosen),
        "chosen": chosen,
    }


def task_of(table, family, seed):
    target = prepare(table, AutoMLConfig(target="target")).dataset.target
    # With the default metric, only our search would tune a decision for uneven classes.
    metric = "roc_auc" if target.is_imbalanced else None
    model_name = MODELS[family][target.task_type == "regression"]
    problem = prepare(table, AutoMLConfig(target="target", model_name=model_name, metric=metric, seed=seed))
    return Task(problem, TRIALS)


def is_slow(family, size):
    return family in SLOW_FAMILIES and size == "large"


def queues(tables, families, seeds):
    """For each family and size of table, its tasks: every table once before any again.

    Costly families begin with their quickest table, and cheap ones with their slowest, so that all get a turn.
    """
    for family, size in itertools.product(families, ("small", "large")):
        names = [name for name, table in tables.items() if (len(table) >= LARGE_ROWS) == (size == "large")]
        names.sort(
            key=lambda name: task_of(tables[name], family, 0).problem.setup.builder.typical_work(),
            reverse=family not in SLOW_FAMILIES,
        )
        # Each table has seeds of its own, or the peers' first random trials would be the same on all of them.
        yield (
            (family, size),
            [(name, 100 * repeat + list(tables).index(name)) for repeat in range(seeds) for name in names],
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", help="Names in the folder; all by default.")
    parser.add_argument("--families", nargs="+", default=list(MODELS), choices=list(MODELS))
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--minutes", type=float, default=60, help="No new task starts after this. 5 does for daily use."
    )
    parser.add_argument("--records", default="results/speed.jsonl")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    names = options.tables or sorted(
        path.name.removesuffix(".csv.gz") for path in options.folder.glob("*.csv.gz")
    )
    tables = {name: read_table(options.folder / f"{name}.csv.gz").head(MAX_ROWS) for name in names}
    tuners = {BASELINE: PEERS[BASELINE], OURS: auto, **{name: PEERS[name] for name in options.peers}}
    records, deadline = Records(options.records), time.monotonic() + 60 * options.minutes

    waiting = {cell: tasks for cell, tasks in queues(tables, options.families, options.seeds) if tasks}
    warm_up = task_of(min(tables.values(), key=len), "linear", 0)
    for tuner in tuners.values():
        tuner(warm_up, 1.5)
    spent = dict.fromkeys(waiting, 0.0)
    while waiting and time.monotonic() < deadline:
        # A cheap family gets more tables and seeds than a costly one, but less of the time.
        cell = min(waiting, key=spent.get)
        name, seed = waiting[cell].pop(0)
        task, budget = task_of(tables[name], cell[0], seed), SLOW_SECONDS if is_slow(*cell) else None
        for label, tuner in tuners.items():
            found = records.get((*cell, name, seed, label), measure, tuner, task, budget)
            budget = budget or found["budget"]
        spent[cell] += budget**0.5
        waiting = {cell: tasks for cell, tasks in waiting.items() if tasks}
    for title, wanted in (("Where TPE gets a minute", True), ("Quicker searches", False)):
        if chosen := {key: run for key, run in records.values.items() if is_slow(*key[:2]) == wanted}:
            print(f"\n{title}\n")
            report(chosen, list(tuners), options.plot if wanted else None)


if __name__ == "__main__":
    main()
