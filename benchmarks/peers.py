"""Other tuners, each used as its own documentation advises, on the same rows, folds, space and metric.

A tuner returns (seconds, score, parameters) for every point that it evaluated on all the folds.
"""

import logging
import time
import warnings
from dataclasses import dataclass

import lightgbm
import numpy as np
import optuna
from scipy import stats
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.impute import SimpleImputer
from sklearn.model_selection import HalvingRandomSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bayesoptuna.automl.problem import Problem
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Averages
from bayesoptuna.models.fast_paths.lightgbm import WRAPPERS_OWN

WARM_UP_ROUNDS, PATIENCE_ROUNDS = 10, 50

warnings.simplefilter("ignore")
optuna.logging.set_verbosity(optuna.logging.ERROR)
logging.getLogger("flaml").setLevel(logging.ERROR)


@dataclass
class Task:
    """A problem as someone would set it up with plain scikit-learn. None of this is timed."""

    problem: Problem
    trials: int

    def __post_init__(self):
        problem, plan = self.problem, self.problem.setup.builder.preprocessing
        target, split = problem.dataset.target, problem.dataset.split
        table = problem.table.assign(
            **{name: problem.table[name].notna().astype(float) for name in plan.marks}
        )
        numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=plan.max_levels)
        columns = make_column_transformer(
            (numbers, plan.numbers), (encoder, plan.categories), ("passthrough", list(plan.marks))
        )
        model = clone(problem.setup.builder.untuned)
        if "algorithm" in model.get_params():
            # BayesOptuna sometimes picks a slower search for the sake of repeatable ties. Peers need not.
            model.set_params(algorithm="auto")
        self.prefix = "model__"
        if folds := problem.setup.builder.calibration_folds:
            # The ROC AUC of several classes needs probabilities.
            model, self.prefix = CalibratedClassifierCV(model, cv=folds, ensemble=False), "model__estimator__"
        self._pipeline = Pipeline([("prepare", columns), ("model", model)])
        features = table[plan.columns]
        self.x, self.x_test = (features.iloc[target.rows[rows]] for rows in (split.train, split.test))
        self.y, self.y_test = target.values[split.train], target.values[split.test]
        self.folds, self.space, self.seed = split.folds, problem.config.space, problem.config.seed
        self.scorer = problem.setup.metric.scorer(target.positive_class)

    def pipeline(self, params):
        return clone(self._pipeline).set_params(
            **{self.prefix + name: value for name, value in params.items()}
        )

    def score(self, params, folds=None, n_jobs=-1):
        try:
            cv = folds or self.folds
            return cross_val_score(
                self.pipeline(params), self.x, self.y, cv=cv, scoring=self.scorer, n_jobs=n_jobs
            ).mean()
        except ValueError:
            return np.nan

    def test_score(self, params):
        return self.scorer(self.pipeline(params).fit(self.x, self.y), self.x_test, self.y_test)


def suggest(trial, space):
    params = {}
    for spec in space:
        if not spec.is_active(params):
            continue
        if spec.kind == "categorical":
            params[spec.name] = trial.suggest_categorical(spec.name, spec.choices)
        else:
            ask = trial.suggest_int if spec.kind == "int" else trial.suggest_float
            params[spec.name] = ask(spec.name, spec.low, spec.high, log=spec.log)
    return params


def _optuna(task, seconds, sampler, evaluate):
    started, found = time.perf_counter(), []

    def objective(trial):
        params = suggest(trial, task.space)
        score = evaluate(trial, params)
        found.append((time.perf_counter() - started, score, params))
        return score

    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=optuna.pruners.MedianPruner())
    study.optimize(objective, n_trials=None if seconds else task.trials, timeout=seconds)
    return found


def _tpe_sampler(task):
    return optuna.samplers.TPESampler(
        seed=task.seed, multivariate=True, group=any(s.when for s in task.space)
    )


def tpe(task, seconds=None):
    """Without `seconds` it runs the task's trials, and so sets everyone's time budget."""
    return _optuna(task, seconds, _tpe_sampler(task), lambda _, params: task.score(params))


def _lightgbm_with_pruner(task):
    """`lightgbm.cv` with early stopping, and a callback that reports every round, as in Optuna's example."""
    labels, y = np.unique(task.y, return_inverse=True) if is_classifier(task.pipeline({})) else ((), task.y)
    x, metric = task.pipeline({})[0].fit_transform(task.x), task.problem.setup.metric
    goal = {"objective": "binary" if len(labels) else "regression", "metric": "None"}
    goal |= {"objective": "multiclass", "num_class": len(labels)} if len(labels) > 2 else {}

    def score(predicted, fold):
        values = np.column_stack([1 - predicted, predicted]) if len(labels) == 2 else predicted
        truth = fold.get_label().astype(int if len(labels) else float)
        return "score", metric.fast_score(Truth(truth, len(labels), 1), Averages(values)), True

    def evaluate(trial, params):
        def report(state):
            trial.report(state.evaluation_result_list[0][2], state.iteration)
            if state.iteration >= WARM_UP_ROUNDS and trial.should_prune():
                raise optuna.TrialPruned

        settings = task.pipeline(params)[-1].get_params() | goal
        settings = {name: value for name, value in settings.items() if name not in WRAPPERS_OWN}
        rows = lightgbm.Dataset(x, y)
        callbacks = [lightgbm.early_stopping(PATIENCE_ROUNDS, verbose=False), report]
        scores = lightgbm.cv(
            settings, rows, params["n_estimators"], task.folds, feval=score, callbacks=callbacks
        )
        params["n_estimators"] = int(np.argmax(scores["valid score-mean"])) + 1
        return max(scores["valid score-mean"])

    return evaluate


def tpe_with_pruner(task, seconds):
    model_name = task.problem.config.model_name
    if model_name.startswith("LGBM"):
        return _optuna(task, seconds, _tpe_sampler(task), _lightgbm_with_pruner(task))

    def evaluate(trial, params):
        params |= {"early_stopping": True} if model_name.startswith("Hist") else {}
        # Two folds at a time, so that the pruner does not cost it a core.
        total = 0.0
        for first in range(0, len(task.folds), 2):
            folds = task.folds[first : first + 2]
            total += len(folds) * task.score(params, folds)
            done = first + len(folds)
            trial.report(total / done, done)
            if done < len(task.folds) and trial.should_prune():
                raise optuna.TrialPruned
        return total / len(task.folds)

    return _optuna(task, seconds, _tpe_sampler(task), evaluate)


def optuna_gp(task, seconds):
    return _optuna(
        task, seconds, optuna.samplers.GPSampler(seed=task.seed), lambda _, params: task.score(params)
    )


def flaml(task, seconds):
    from flaml import tune

    def domain(spec):
        if spec.kind == "categorical":
            return tune.choice(list(spec.choices))
        if spec.kind == "int":
            return (tune.lograndint if spec.log else tune.randint)(spec.low, spec.high + 1)
        return (tune.loguniform if spec.log else tune.uniform)(spec.low, spec.high)

    def objective(config):
        params = {spec.name: config[spec.name] for spec in task.space if spec.is_active(config)}
        score = task.score(params)
        found.append((time.perf_counter() - started, score, params))
        return {"score": np.nan_to_num(score, nan=-1e18)}

    started, found = time.perf_counter(), []
    space = {spec.name: domain(spec) for spec in task.space}
    cheap = {spec.name: spec.low for spec in task.space if spec.name in ("n_estimators", "max_depth")}
    settings = {"metric": "score", "mode": "max", "low_cost_partial_config": cheap or None}
    tune.run(objective, space, **settings, time_budget_s=seconds, num_samples=-1, verbose=0)
    return found


class _LogIntegers:
    def __init__(self, spec):
        self._spec = spec

    def rvs(self, random_state):
        return self._spec.decode(random_state.random())


def _distributions(task):
    space = task.space

    """A dict for each choice of the parameter on which others depend, as scikit-learn writes conditions."""

    def distribution(spec):
        if spec.kind == "float":
            return (
                stats.loguniform(spec.low, spec.high)
                if spec.log
                else stats.uniform(spec.low, spec.high - spec.low)
            )
        return list(spec.choices) if spec.kind == "categorical" else _LogIntegers(spec)

    parent = next((spec for spec in space if any(spec.name in other.when for other in space)), None)
    branches = [{parent.name: choice} for choice in parent.choices] if parent else [{}]
    return [
        {
            task.prefix + s.name: [branch[s.name]] if s.name in branch else distribution(s)
            for s in space
            if s.is_active(branch)
        }
        for branch in branches
    ]


def _search(kind, task, **settings):
    shared = {
        "cv": task.folds,
        "scoring": task.scorer,
        "n_jobs": -1,
        "refit": False,
        "random_state": task.seed,
    }
    started = time.perf_counter()
    search = kind(task.pipeline({}), _distributions(task), **shared, **settings).fit(task.x, task.y)
    return search, time.perf_counter() - started


def _plain(params, task):
    return {name.removeprefix(task.prefix): value for name, value in params.items()}


def randomized(task, _seconds):
    """It answers only at the end, but is credited with each point at its share of the time."""
    search, seconds = _search(RandomizedSearchCV, task, n_iter=task.trials)
    results = search.cv_results_
    spent = np.cumsum(results["mean_fit_time"] + results["mean_score_time"])
    return list(
        zip(
            seconds * spent / spent[-1],
            results["mean_test_score"],
            (_plain(params, task) for params in results["params"]),
            strict=True,
        )
    )


def halving(task, _seconds):
    """Its choice is scored on the whole folds for free."""
    search, seconds = _search(
        HalvingRandomSearchCV,
        task,
        n_candidates=task.trials,
        min_resources="exhaust",
        return_train_score=False,
    )
    return [(seconds, task.score(_plain(search.best_params_, task)), _plain(search.best_params_, task))]


PEERS = {
    "Optuna TPE": tpe,
    "TPE with a pruner": tpe_with_pruner,
    "Optuna GP": optuna_gp,
    "FLAML": flaml,
    "RandomizedSearchCV": randomized,
    "HalvingRandomSearchCV": halving,
}
