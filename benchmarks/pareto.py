"""The hypervolume of `auto` after 50 trials, against Optuna's samplers after 100, on standard test problems.

GPSampler needs PyTorch, and is left out without it. It can be interrupted and resumed.
"""

import argparse
import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
import optuna
import pandas as pd
from optuna._hypervolume import compute_hypervolume

from bayesoptuna import ParamSpec, optimize
from records import Records

OURS, THEIRS = 50, 100
SAMPLERS = {
    "TPE": optuna.samplers.TPESampler,
    "NSGA-II": optuna.samplers.NSGAIISampler,
    "NSGA-II of 10": partial(optuna.samplers.NSGAIISampler, population_size=10),
    "NSGA-III of 10": partial(optuna.samplers.NSGAIIISampler, population_size=10),
    "random": optuna.samplers.RandomSampler,
}


def zdt(shape, x):
    g = 1 + 9 * x[1:].mean()
    return x[0], g * shape(x[0], x[0] / g)


def dtlz2(count, x):
    angles, radius = np.pi / 2 * x[: count - 1], 1 + ((x[count - 1 :] - 0.5) ** 2).sum()
    return radius * np.cumprod([1, *np.cos(angles)]) * [*np.sin(angles), 1]


def dtlz7(x):
    g = 2 + 9 * x[2:].mean()
    return x[0], x[1], g * (3 - (x[:2] / g * (1 + np.sin(3 * np.pi * x[:2]))).sum())


def branin_currin(x):
    a, b = 15 * x[0] - 5, 15 * x[1]
    branin = (
        (b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6) ** 2
        + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a)
        + 10
    )
    ratio = np.polyval([2300, 1900, 2092, 60], x[0]) / np.polyval([100, 500, 4, 20], x[0])
    return branin, (1 - np.exp(-1 / (2 * x[1] + 1e-12))) * ratio


def fonseca_fleming(x):
    return [1 - np.exp(-((4 * x - 2 + sign / np.sqrt(len(x))) ** 2).sum()) for sign in (-1, 1)]


def viennet(x):
    a, b = 6 * x - 3
    r = a**2 + b**2
    return (
        r / 2 + np.sin(r),
        (3 * a - 2 * b + 4) ** 2 / 8 + (a - b + 1) ** 2 / 27 + 15,
        1 / (r + 1) - 1.1 * np.exp(-r),
    )


# Each is minimised on the unit cube: the function, its dimensions and the reference point.
PROBLEMS = {
    "ZDT1": (partial(zdt, lambda _first, share: 1 - np.sqrt(share)), 5, (1.1, 4)),
    "ZDT2": (partial(zdt, lambda _first, share: 1 - share**2), 5, (1.1, 4)),
    "ZDT3": (
        partial(zdt, lambda first, share: 1 - np.sqrt(share) - share * np.sin(10 * np.pi * first)),
        5,
        (1.1, 4),
    ),
    "Branin-Currin": (branin_currin, 2, (18, 6)),
    "Fonseca-Fleming": (fonseca_fleming, 3, (1, 1)),
    "DTLZ2, two objectives": (partial(dtlz2, 2), 6, (1.1, 1.1)),
    "DTLZ2, three objectives": (partial(dtlz2, 3), 6, (1.1, 1.1, 1.1)),
    "DTLZ7": (dtlz7, 5, (1.1, 1.1, 15)),
    "Viennet": (viennet, 2, (9, 18, 0.2)),
}


def hypervolume(values, reference):
    inside = np.array([row for row in values if np.less(row, reference).all()])
    return float(compute_hypervolume(inside, np.array(reference, float))) if len(inside) else 0.0


def with_ours(problem, seed):
    function, dimensions, reference = PROBLEMS[problem]
    result = optimize(
        lambda params: {str(n): value for n, value in enumerate(function(np.array([*params.values()])))},
        [ParamSpec(f"x{n}", "float", 0, 1) for n in range(dimensions)],
        direction={str(n): "minimize" for n in range(len(reference))},
        n_trials=OURS,
        seed=seed,
    )
    return hypervolume([[*trial.values.values()] for trial in result.trials], reference)


def with_optuna(problem, sampler, trials, seed):
    function, dimensions, reference = PROBLEMS[problem]
    study = optuna.create_study(directions=["minimize"] * len(reference), sampler=sampler(seed=seed))
    study.optimize(
        lambda trial: list(
            function(np.array([trial.suggest_float(f"x{n}", 0, 1) for n in range(dimensions)]))
        ),
        trials,
    )
    return hypervolume([trial.values for trial in study.trials], reference)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--records", default="results/pareto.jsonl")
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    tuners = {f"auto, {OURS}": with_ours}
    peers = [(name, sampler, THEIRS) for name, sampler in SAMPLERS.items()]
    for name, sampler, trials in peers + [("GPSampler", optuna.samplers.GPSampler, OURS)] * bool(
        find_spec("torch")
    ):
        tuners[f"{name}, {trials}"] = lambda problem, seed, how=(sampler, trials): with_optuna(
            problem, *how, seed
        )
    records, seeds = Records(options.records), range(options.first_seed, options.first_seed + options.seeds)
    medians = {
        name: {
            problem: np.median([records.get((problem, name, seed), tuner, problem, seed) for seed in seeds])
            for problem in PROBLEMS
        }
        for name, tuner in tuners.items()
    }
    print(pd.DataFrame(medians).to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
