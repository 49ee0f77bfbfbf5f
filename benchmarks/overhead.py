"""What the machinery costs: against a plain loop, idle cores, proposing, a cold start and a long table."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from bayesoptuna import AutoMLConfig, optimize, read_table, run_automl_search
from speed import LARGE_ROWS, MODELS, task_of
from standard_functions import shifted

COLD = {
    "BayesOptuna": """
from bayesoptuna import AutoMLConfig, run_automl_search
run_automl_search(table, AutoMLConfig(target="target", model_name="SVC"), lambda trial: done())
""",
    "Optuna": """
import optuna
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
def objective(trial):
    model = make_pipeline(StandardScaler(), SVC(C=trial.suggest_float("C", 0.01, 1000, log=True)))
    return cross_val_score(model, table.drop(columns="target"), table["target"], n_jobs=-1).mean()
optuna.create_study().optimize(objective, callbacks=[lambda *_: done()])
""",
}
COLD_PROLOGUE = """
import sys, time, pandas
table = pandas.read_csv(sys.argv[1])
def done():
    print(time.time())
    sys.exit()
"""


def timed_search(table, config):
    """The trials, and the seconds from the call to the last of them."""
    started, ends = time.perf_counter(), []
    trials = run_automl_search(table, config, lambda _: ends.append(time.perf_counter())).trials
    return trials, ends[-1] - started


def against_a_plain_loop(table, trials):
    print(
        "| Family | `random` | `bayes_gp` | `optuna` | Cores busy with `auto`'s trials |\n|---|---|---|---|---|"
    )
    for family in MODELS:
        task, cells = task_of(table, family, 0), []
        config = AutoMLConfig(target="target", model_name=task.problem.config.model_name, n_trials=trials)
        for engine in ("random", "bayes_gp", "optuna"):
            found, seconds = timed_search(table, config.replace(engine=engine))
            for n_jobs in (None, -1):
                started = time.perf_counter()
                for trial in found:
                    task.score(trial.params, n_jobs=n_jobs)
                cells.append(f"{(time.perf_counter() - started) / seconds:.1f}x")
        found = run_automl_search(table, config.replace(n_trials=2 * trials)).trials
        busy = sum(trial.compute_seconds for trial in found) / found[-1].elapsed / os.cpu_count()
        pairs = " | ".join(f"{one} ({both})" for one, both in zip(cells[::2], cells[1::2], strict=True))
        print(f"| {family} | {pairs} | {busy:.0%} |", flush=True)


def proposing():
    trials = optimize(*shifted("levy 5", 0), direction="minimize", n_trials=2050).trials
    for around in (100, 2000):
        taken = [1000 * trial.propose_seconds for trial in trials[around - 50 : around + 50]]
        print(f"Proposing at {around} trials: mean {np.mean(taken):.1f} ms, worst {max(taken):.0f} ms")


def cold_start(path):
    for name, script in COLD.items():
        seconds = []
        for _ in range(3):
            started = time.time()
            done = subprocess.run(
                [sys.executable, "-c", COLD_PROLOGUE + script, path], capture_output=True, text=True
            )
            seconds.append(float(done.stdout) - started)
        print(f"{name}, from starting Python to the first result: {np.median(seconds):.2f} s")


def long_table(rows):
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(rng.normal(size=(rows, 12)))
        .add_prefix("x")
        .assign(kind=rng.choice(list("abcdefgh"), rows))
    )
    table["target"] = table["x0"] * table["x1"] + table["x2"] + rng.normal(size=rows) > 0
    started, seen = time.perf_counter(), []

    def note(_trial):
        seen.append(
            (
                time.perf_counter() - started,
                max(child.memory_info().rss for child in psutil.Process().children()),
            )
        )

    run_automl_search(
        table, AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=10), note
    )
    seconds, memory = np.max(seen, axis=0)
    print(
        f"{rows:,} rows, 10 trials of LogisticRegression: {seconds:.1f} s; largest worker {memory / 1e6:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables",
        type=Path,
        nargs="+",
        help="CSVs with a column called target. The first has numbers and classes.",
    )
    parser.add_argument("--trials", type=int, default=12)
    options = parser.parse_args()
    tables = [read_table(path) for path in options.tables]
    cold_start(options.tables[0])
    proposing()
    timed_search(tables[0], AutoMLConfig(target="target", n_trials=2))
    for rows in (50_000, 500_000):
        long_table(rows)
    task_of(tables[0], "linear", 0).score({})
    for table in tables:
        against_a_plain_loop(table, options.trials if len(table) < LARGE_ROWS else options.trials // 3)


if __name__ == "__main__":
    main()
