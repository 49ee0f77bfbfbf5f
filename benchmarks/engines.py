"""Each learning engine against random search at an equal number of trials, on functions and on tables."""

import argparse
from pathlib import Path

import numpy as np
from scipy import stats

from bayesoptuna import AutoMLConfig, optimize, read_table, run_automl_search
from bayesoptuna.automl.comparison_plan import parse_engine
from records import Records
from standard_functions import FUNCTIONS, shifted

ENGINES = [
    "optuna",
    "bayes_gp",
    "bayes_gp:acquisition=pi",
    "bayes_gp:acquisition=ucb",
    "bayes_gp:acquisition=thompson",
    "bayes_gp:surrogate=forest",
    "cmaes",
    "genetic",
]
TABLES = {
    **dict.fromkeys(("sonar", "ionosphere", "glass", "ecoli", "heart_cleveland"), "SVC"),
    **dict.fromkeys(
        ("auto_mpg", "yacht_hydrodynamics", "real_estate_taipei", "la_ozone", "cpu_performance"), "SVR"
    ),
}


def on_function(name, engine, seed, trials):
    objective, space = shifted(name, seed)
    return -optimize(
        objective, space, direction="minimize", n_trials=trials, seed=seed, **parse_engine(engine)
    ).best_score


def on_table(path, model, engine, seed, trials):
    config = AutoMLConfig(
        target="target", model_name=model, n_trials=trials, seed=seed, **parse_engine(engine)
    )
    return run_automl_search(read_table(path), config).best_score


def tally(ours, random):
    """Rows are problems and columns seeds. A problem is won if the engine is ahead in most seeds."""
    ahead = np.sign(np.round(np.array(ours) - np.array(random), 12))
    by_problem, wins, losses = np.sign(ahead.sum(axis=1)), int((ahead > 0).sum()), int((ahead < 0).sum())
    p = stats.binomtest(wins, wins + losses).pvalue
    problems = "-".join(str((by_problem == outcome).sum()) for outcome in (1, 0, -1))
    return f"{problems} | {wins}-{ahead.size - wins - losses}-{losses} (p = {p:.1g})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="Holds NAME.csv.gz for each table, with a column called target."
    )
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--engines", nargs="+", default=ENGINES)
    parser.add_argument("--records", default="results/engines.jsonl")
    options = parser.parse_args()
    records, seeds, trials = Records(options.records), range(options.seeds), options.trials

    def scores(engine):
        functions = [
            [
                records.get((name, engine, seed, trials), on_function, name, engine, seed, trials)
                for seed in seeds
            ]
            for name in FUNCTIONS
        ]
        tables = [
            [
                records.get(
                    (name, engine, seed, trials),
                    on_table,
                    options.folder / f"{name}.csv.gz",
                    model,
                    engine,
                    seed,
                    trials,
                )
                for seed in seeds
            ]
            for name, model in TABLES.items()
        ]
        return functions, tables

    random = scores("random")
    print("Won-tied-lost against random search\n")
    print("| Engine | Functions | Their runs | Tables | Their runs |\n|---|---|---|---|---|")
    for engine in options.engines:
        print(f"| `{engine}` | {' | '.join(map(tally, scores(engine), random, strict=True))} |", flush=True)


if __name__ == "__main__":
    main()
