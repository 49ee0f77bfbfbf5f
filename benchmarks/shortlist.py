"""Searches of all models, live, on tables whose families are taken out of the knowledge base.

The folder is one that `meta build` takes, with an index.csv. It can be
interrupted and resumed.
"""

import argparse
import os
import shutil
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from bayesoptuna import AutoMLConfig, SearchFailedError, read_table
from bayesoptuna.automl.final_fit import FinalFit
from bayesoptuna.automl.metalearning.knowledge_base import (
    SCORES_FILE,
    SHIPPED,
    TABLES_FILE,
    VARIABLE,
    knowledge_for,
)
from bayesoptuna.automl.metalearning.portfolio import PORTFOLIO_FILE
from bayesoptuna.automl.metalearning.ranker import warm_rankers
from bayesoptuna.automl.metalearning.warm_start import learn_order
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.execution.base import run_all
from bayesoptuna.search.execution.factory import open_executor
from bayesoptuna.search.execution.inline import InlineExecutor
from bayesoptuna.search.execution.local import shared_pool, worker_count
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.loop import SearchLoop
from forecast import best_on_average
from records import Records

MAX_ROWS = 10_000
METRICS = {"classification": "accuracy", "regression": "r2"}
EVERYTHING = "random, every pair"
# By label: the settings, the budget as a share of T, and the shares of T at which the test rows are scored.
SEARCHES = {
    EVERYTHING: ({"engine": "random", "theta": 0}, 1, [1]),
    "random, θ = 0.95": ({"engine": "random", "theta": 0.95}, 1 / 4, [1 / 10, 1 / 4]),
    "auto, θ = 0.90": ({"theta": 0.90}, 1 / 6, [1 / 20, 1 / 6]),
    "auto, θ = 0.95": ({"theta": 0.95}, 1 / 6, [1 / 20, 1 / 6]),
    "auto, θ = 0.99": ({"theta": 0.99}, 1 / 6, [1 / 20, 1 / 6]),
    "auto, fixed list": ({"fixed": True}, 1 / 6, [1 / 20, 1 / 6]),
}
# Drawn at random, one from each of 15 families that the search was not tuned on.
TABLES = [
    *("abalone", "birth_weight_nc", "leaf_margin_100", "uk_smoking", "musk1", "maternal_health_risk"),
    *("tehran_building_price", "airbnb_chicago", "perth_rain", "congress_votes", "steel_plate_faults"),
    *("census_house_price", "soybean", "doctor_visits", "pendigits"),
]


def leave_out(families, folder):
    tables, scores = pd.read_csv(SHIPPED / TABLES_FILE), pd.read_csv(SHIPPED / SCORES_FILE)
    tables = tables[~tables["family"].isin(families)]
    tables.to_csv(folder / TABLES_FILE, index=False)
    scores[scores["table"].isin(tables["name"])].to_csv(folder / SCORES_FILE, index=False)
    shutil.copy(SHIPPED / PORTFOLIO_FILE, folder)
    learn_order(folder)
    os.environ[VARIABLE] = str(folder)


def fixed_list(problem):
    """The pairs that are best on average, in groups of the learned shortlist's sizes."""
    order = best_on_average(knowledge_for(problem.config.task_type).ranks)
    pairs = (pair for pair in order if pair in problem.shortlist.predicted)
    first, *reserves = (
        [next(pairs) for _ in group] for group in (problem.config.pipelines, *problem.config.reserves)
    )
    return {"pipelines": first, "reserves": reserves}


def search(table, config, label, seconds):
    """Timed from before the table's checks and the prediction of its shortlist."""
    settings, share, checkpoints = SEARCHES[label]
    settings = fixed_list(prepare(table, config)) if "fixed" in settings else settings
    started, found = time.perf_counter(), []
    problem = prepare(
        table,
        config.replace(**settings, n_trials=None, time_budget=share * seconds, trial_timeout=seconds / 4),
    )
    journal = Journal(problem.opening_events())
    journal.subscribe(
        lambda trial: trial.state == "complete" and found.append((time.perf_counter() - started, trial)), None
    )
    with open_executor(problem.objective(), config) as executor, suppress(SearchFailedError):
        SearchLoop(RunContext(journal), executor, problem.config.cv, problem.hints(share * seconds)).run()
    chosen = [
        max(
            (trial for at, trial in found if at <= point * seconds),
            key=lambda trial: trial.score,
            default=None,
        )
        for point in checkpoints
    ]
    final_fit, tests = FinalFit(problem.setup, np.arange(len(problem.dataset.split.train))), {}
    inline, steps = InlineExecutor(problem.objective()), problem.setup.pipeline_space.own_steps
    for number, params in {trial.number: trial.params for trial in chosen if trial}.items():
        tests[number] = final_fit.run(inline, [steps(params)])[0].test_score
    tests[None] = final_fit.blind_baseline().test_score
    wait_for_workers()
    return {
        "times": [at for at, _ in found],
        "scores": [trial.score for _, trial in found],
        "tests": [tests[trial and trial.number] for trial in chosen],
        "chosen": [trial and trial.params["pipeline"] for trial in chosen],
        "pairs": len(problem.config.pipelines),
        "trials": len(journal.history.trials),
    }


def wait_for_workers():
    """One that was ended with the budget is replaced, and the next search must not pay for that."""

    def nap(_subject):
        time.sleep(0.1)
        return os.getpid()

    executor = shared_pool().open_executor(None, None)
    while len({result.value for result in run_all(executor, [nap] * worker_count(None))}) < worker_count(
        None
    ):
        pass
    executor.close()


def interval(gains):
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    return f"{np.mean(gains):+.4f} ({low:+.4f} to {high:+.4f})"


def best_by(run, seconds):
    return max(
        (score for at, score in zip(run["times"], run["scores"], strict=True) if at <= seconds),
        default=-np.inf,
    )


def report(tasks, seconds):
    print(f"{len(tasks)} tables, T = {seconds:g} s.\n")
    print(
        "| Search | Pairs | Times sooner, median | By | Tables there | Test score minus theirs at T |\n"
        + "|---" * 6
        + "|"
    )
    goals = [best_by(found[EVERYTHING], seconds) for found in tasks]
    theirs = np.array([found[EVERYTHING]["tests"][0] for found in tasks])
    for label in [label for label in list(SEARCHES)[1:] if label in tasks[0]]:
        runs, (_, _, checkpoints) = [found[label] for found in tasks], SEARCHES[label]
        reached = np.array(
            [
                next(
                    (at for at, score in zip(run["times"], run["scores"], strict=True) if score >= goal),
                    np.inf,
                )
                for run, goal in zip(runs, goals, strict=True)
            ]
        )
        for place, share in enumerate(checkpoints):
            cells = [
                label,
                f"{np.median([run['pairs'] for run in runs]):.0f}",
                f"{np.median(seconds / reached):.1f}",
            ]
            gains = np.array([run["tests"][place] for run in runs]) - theirs
            cells += [f"T/{1 / share:.0f}", str(np.sum(reached <= share * seconds)), interval(gains)]
            print(f"| {' | '.join(cells)} |")
    pairs = [[best_by(found[label], seconds / 4) for label in list(SEARCHES)[:2]] for found in tasks]
    ahead, behind = (sum(sign * short > sign * every for every, short in pairs) for sign in (1, -1))
    print(f"\nAt T/4, random search is ahead with the shortlist on {ahead} tables, and behind on {behind}.")


def report_rivals(tasks, seconds):
    print("\n| At T/6 | Score minus the fixed list's |\n|---|---|")
    for label in list(SEARCHES)[2:]:
        ours, fixed = (
            [best_by(found[each], seconds / 6) for found in tasks] for each in (label, "auto, fixed list")
        )
        answered = np.isfinite(ours) & np.isfinite(fixed)
        print(f"| {label} | {interval(np.subtract(ours, fixed)[answered])} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--seconds", type=float, default=48, help="T. A table takes about 2.5 T.")
    parser.add_argument("--brief", action="store_true", help="Only random search and the default: 1.4 T.")
    parser.add_argument("--records", default="results/shortlist.jsonl")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    index = pd.read_csv(options.folder / "index.csv", index_col="name").loc[options.tables]
    records, seconds, tasks = Records(options.records), options.seconds, []
    with tempfile.TemporaryDirectory() as knowledge:
        leave_out(index["family"], Path(knowledge))
        warm_rankers()
        wait_for_workers()
        for seed, (name, task) in enumerate(index["task"].items()):
            table = read_table(options.folder / f"{name}.csv.gz")
            table = table.sample(MAX_ROWS, random_state=0) if len(table) > MAX_ROWS else table
            config = AutoMLConfig(target="target", task_type=task, metric=METRICS[task], seed=seed)
            found = {
                label: records.get((name, label, seconds), search, table, config, label, seconds)
                for label in list(SEARCHES)[: 3 if options.brief else None]
            }
            tasks.append(found)
    report(tasks, seconds)
    if not options.brief:
        report_rivals(tasks, seconds)


if __name__ == "__main__":
    main()
