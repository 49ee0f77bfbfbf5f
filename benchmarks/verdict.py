"""How often the verdict names a false winner, and how often it finds a real one.

Simulated scores go through the real splitters and `Comparison.verdict`, and a few real races check the result.
"""

import numpy as np
import pandas as pd
from scipy import signal

from bayesoptuna import AutoMLConfig, Trial
from bayesoptuna.api.compare import run_race
from bayesoptuna.automl.comparison_plan import DEFAULT_REPEATS, ComparisonRun
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.core.events import Confirmation, StateChange
from bayesoptuna.core.history import History
from bayesoptuna.results.analysis.comparison import Comparison, Entry
from bayesoptuna.results.analysis.significance import judge
from bayesoptuna.search.reevaluation import FRESH_ROUNDS

COMPARISONS = 2000
REAL_RACES = 50
ROWS = 240
# With this deviation for each contestant, a paired difference has a deviation of 1.
UNIT = 0.5**0.5

TIME, GROUP = {"time_column": "day"}, {"group_column": "site"}
# A split's settings, its number of groups, its repeats, and the noises to try on it.
CASES = {
    "Time": (TIME, 1, 5, ["seed", "row", "short drift", "long drift"]),
    "Time, 3 folds": (TIME | {"cv": 3}, 1, 5, ["short drift"]),
    "Time, 10 folds": (TIME | {"cv": 10}, 1, 5, ["short drift"]),
    "Time, 2 repeats": (TIME, 1, 2, ["seed"]),
    "Time, 1 repeat": (TIME, 1, 1, ["short drift"]),
    "60 groups": (GROUP, 60, 5, ["seed", "row", "group"]),
    "7 groups": (GROUP, 7, 5, ["group"]),
    "7 groups, 1 repeat": (GROUP, 7, 1, ["group"]),
    "5 groups, no test rows": (GROUP | {"test_size": 0}, 5, 5, ["group"]),
    "4 groups, 3 folds, 1 repeat": (GROUP | {"cv": 3}, 4, 1, ["group"]),
    "Shuffled, no test rows": ({"test_size": 0}, 1, 5, ["row"]),
    "Shuffled, 1 repeat": ({}, 1, 1, ["row"]),
    "Shuffled": ({}, 1, 5, ["seed", "row"]),
}
# The correlation between neighbouring rows. It falls to 1/e within 10 and 33 rows; a fresh fold has about 30.
DRIFTS = {"short drift": 0.9, "long drift": 0.97}


def share_won(means, deviations, by):
    rng, labels = np.random.default_rng(0), list(range(len(means)))
    noise = rng.normal(size=(COMPARISONS, len(means), DEFAULT_REPEATS)) * np.array(deviations)[:, None]
    luck_of_the_split = 3 * rng.normal(size=(COMPARISONS, 1, DEFAULT_REPEATS))
    scores = np.array(means)[:, None] + noise + luck_of_the_split
    return np.mean([judge(labels, each).winner in by for each in scores])


def print_by_contestants():
    print(
        "| Contestants | False winner: all equal | Two equal, the rest far behind "
        "| Found: 2 SD ahead of the next | Of all the others |"
    )
    print("|---|---|---|---|---|")
    for count in (2, 3, 5, 8):
        even, behind, anyone = [UNIT] * count, [-20] * (count - 2), range(count)
        shares = (
            share_won([0] * count, even, anyone),
            share_won([0, 0, *behind], even, anyone),
            share_won([2, 0, *behind], even, [0]),
            share_won([2] + [0] * (count - 1), even, [0]),
        )
        print(f"| {count} | {' | '.join(f'{share:.1%}' for share in shares)} |")


def table_of(groups, rng):
    table = pd.DataFrame({"day": np.arange(ROWS), "site": np.arange(ROWS) % groups})
    return table.assign(x=rng.normal(size=ROWS), y=rng.normal(size=ROWS))


def real_splits(settings, groups, repeats):
    """Each repeat's plan, and the rows that each of its fresh folds scores."""
    table, found = table_of(groups, np.random.default_rng(0)), []
    for seed in range(repeats):
        problem = prepare(table, AutoMLConfig(target="y", model_name="Ridge", seed=seed, **settings))
        split = problem.dataset.split
        folds = [split.train[rows] for number in range(FRESH_ROUNDS) for _, rows in split.folding(number + 1)]
        found.append((problem.opening_events()[0], folds))
    return found


def row_scores(noise, groups, repeats, rng):
    """Of two equally good contestants, by contestant, repeat and row. Only the seed's part differs by repeat."""
    of_seed = rng.normal(size=(2, repeats, 1)) + rng.normal(size=(2, repeats, ROWS))
    if noise == "seed":
        return of_seed
    scores = rng.normal(size=(2, ROWS))
    if noise == "group":
        scores += rng.normal(size=(2, groups))[:, np.arange(ROWS) % groups]
    if kept := DRIFTS.get(noise):
        scores += signal.lfilter([(1 - kept**2) ** 0.5], [1, -kept], rng.normal(size=(2, 2 * ROWS)))[:, ROWS:]
    return scores[:, None] + 0.01 * of_seed


def simulated_races(splits, noise, groups, count):
    """Fresh scores by race, contestant, repeat and fold."""
    rng = np.random.default_rng(0)
    rows = np.array([row_scores(noise, groups, len(splits), rng) for _ in range(count)])
    by_repeat = [
        np.stack([rows[:, :, repeat, fold].mean(axis=2) for fold in folds], axis=2)
        for repeat, (_, folds) in enumerate(splits)
    ]
    return np.stack(by_repeat, axis=2)


def winner(splits, scores):
    def history(plan, fresh):
        trial = Trial(0, "complete", {}, 0.0)
        return History([plan, trial, Confirmation(0, {}, fresh.tolist()), StateChange("complete")])

    entries = [
        Entry(label, repeat, history(plan, own[repeat]))
        for label, own in zip("ab", scores, strict=True)
        for repeat, (plan, _) in enumerate(splits)
    ]
    verdict = Comparison(entries, is_race=True).verdict
    assert verdict.leads, verdict.sentence
    return verdict.winner


def print_by_split():
    print("| Split | Noise | False winner | If repeats were the observations | Found: 4 SD ahead |")
    print("|---|---|---|---|---|")
    for name, (settings, groups, repeats, noises) in CASES.items():
        splits = real_splits(settings, groups, repeats)
        for noise in noises:
            races = simulated_races(splits, noise, groups, COMPARISONS)
            false = np.mean([winner(splits, race) is not None for race in races])
            naive = "–"
            if repeats > 1:
                naive = (
                    f"{np.mean([judge('ab', race.mean(axis=2)).winner is not None for race in races]):.1%}"
                )
            races[:, 0] += 4 * (races[:, 0] - races[:, 1]).mean(axis=(1, 2)).std()
            found = np.mean([winner(splits, race) == "a" for race in races])
            print(f"| {name} | {noise} | {false:.1%} | {naive} | {found:.0%} |", flush=True)


def real_verdicts(settings, groups, seed):
    """Of Ridge on `x` against Ridge on `z`: when both tell as much about `y`, and when `x` tells more."""
    rng = np.random.default_rng(seed)
    sites = np.arange(ROWS) % groups
    x, z, noise = rng.normal(size=(3, ROWS)) + 0.5 * rng.normal(size=(3, groups))[:, sites]
    config = AutoMLConfig(
        target="y",
        model_name="Ridge",
        metric="neg_mean_squared_error",
        engine="random",
        n_trials=2,
        confirm_top=1,
        **settings,
    )
    for weight in (1.0, 2.0):
        table = pd.DataFrame(
            {"day": np.arange(ROWS), "site": sites, "x": x, "z": z, "y": weight * x + z + noise}
        )
        comparison_runs = [
            ComparisonRun(label, repeat, prepare(table, config.replace(drop=[other], seed=repeat)))
            for repeat in range(DEFAULT_REPEATS)
            for label, other in ("xz", "zx")
        ]
        yield run_race(comparison_runs).verdict.winner


def print_real_races():
    print("| Split | False winner | Found |")
    print("|---|---|---|")
    for name, settings, groups in (("Time", TIME, 1), ("7 groups", GROUP, 7)):
        equal, unequal = zip(
            *(real_verdicts(settings, groups, seed) for seed in range(REAL_RACES)), strict=True
        )
        false = sum(each is not None for each in equal)
        print(f"| {name} | {false} of {REAL_RACES} | {unequal.count('x')} of {REAL_RACES} |", flush=True)


if __name__ == "__main__":
    for print_table in (print_by_contestants, print_by_split, print_real_races):
        print_table()
        print()
