"""Every shortcut against the scikit-learn code that it stands in for."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline

from bayesoptuna import AutoMLConfig
from bayesoptuna.evaluation.cache import Cache
from bayesoptuna.guide import variants
from bayesoptuna.models.fold_matrices import FoldMatrices
from bayesoptuna.models.metrics import METRICS
from bayesoptuna.problem import prepare
from samples import mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SIZES = {"n_estimators": [1, 4, 9]}
NEIGHBOURS = {"weights": ["uniform", "distance"], "n_neighbors": [1, 2, 7, 50]}


def coarse(table):
    """Few different values, so that rows repeat and distances and splits tie."""
    return table.assign(size=table["size"] // 10, weight=table["weight"].round().clip(upper=3))


def wide(table):
    return table.join(pd.DataFrame(np.random.default_rng(1).normal(size=(len(table), 20))).add_prefix("x"))


def assert_as_scikit_learn(table, params, sweep, **settings):
    problem = prepare(table, AutoMLConfig(target="y", cv=2, test_size=0, **settings))
    objective, scorer = problem.objective(), problem.metric.scorer(problem.config.positive_class)
    assert problem.recipe.shortcut_for(params)
    swept = [objective.measure(params, sweep, task) for task in range(2)]
    for place, variant in enumerate(variants(params, sweep)):
        pipeline = problem.recipe.pipeline(variant)
        plain = cross_val_score(pipeline, table, table["y"], cv=problem.dataset.split.folds, scoring=scorer)
        for task, expected in enumerate(pytest.approx(score, rel=1e-9, abs=1e-9) for score in plain):
            assert objective.measure(variant, {}, task).scores[0] == expected
            assert place in swept[task].inexact or swept[task].scores[place] == expected


@pytest.mark.parametrize("shape", [coarse, wide])
@pytest.mark.parametrize(
    ("model", "params", "sweep"),
    [
        ("RandomForest", {"max_features": 2, "min_samples_split": 5}, SIZES),
        (
            "RandomForest",
            {"max_features": 0.6, "max_depth": 3, "min_samples_leaf": 0.02},
            {"n_estimators": [5]},
        ),
        ("ExtraTrees", {"max_features": 0.5}, {"n_estimators": [1, 6]}),
        ("HistGradientBoosting", {"min_samples_leaf": 5, "max_features": 0.7}, {"max_iter": [1, 6]}),
        ("GradientBoosting", {"max_depth": 6, "learning_rate": 0.5}, {"n_estimators": [1, 25]}),
        ("KNeighbors", {}, NEIGHBOURS),
    ],
)
@pytest.mark.parametrize(
    ("target", "metric"), [("binary", "roc_auc"), ("classes", "neg_log_loss"), ("amount", "r2")]
)
def test_a_sweep_scores_each_variant_as_its_own_model_does(shape, model, params, sweep, target, metric):
    name = model + ("Regressor" if target == "amount" else "Classifier")
    assert_as_scikit_learn(shape(mixed_table(target, 200)), params, sweep, model_name=name, metric=metric)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("rows", [40, 200])
def test_ridge_solves_every_alpha_as_ridge_does(rows, standardize):
    table = wide(mixed_table("amount", rows))
    assert_as_scikit_learn(
        table, {}, {"alpha": [1e-4, 1.0, 1e3]}, model_name="Ridge", standardize=standardize
    )


@pytest.mark.parametrize(
    "params", [{"C": 5.0, "gamma": 0.3}, {"C": 1e3, "gamma": 0.1, "max_iter": 20}, {"kernel": "poly"}]
)
@pytest.mark.parametrize(("target", "model"), [("classes", "SVC"), ("amount", "SVR")])
def test_a_kernel_from_cached_distances_gives_the_same_machine(params, target, model):
    assert_as_scikit_learn(mixed_table(target), params, {}, model_name=model)


@pytest.mark.parametrize(
    "metric",
    [metric for metric in METRICS.values() if metric.task_type == "classification"],
    ids=lambda m: m.name,
)
def test_a_quick_score_is_the_scorers_with_tied_and_missing_predictions(metric):
    table = coarse(
        mixed_table("binary" if metric.two_classes_only or metric.name == "roc_auc" else "classes")
    )
    positive = "no" if metric.two_classes_only else None
    settings = {"model_name": "KNeighborsClassifier", "metric": metric.name, "positive_class": positive}
    assert_as_scikit_learn(table, {}, {"n_neighbors": [3, 75]}, **settings)


def test_the_fold_matrices_are_the_pipelines_bit_for_bit():
    rng = np.random.default_rng(2)
    table = mixed_table(rows=400).assign(
        rare=["seen once"] + ["a", "b", "c"] * 133,
        sparse=[1.0, 2.0] + [np.nan] * 398,
        day=pd.date_range("2024-01-01", periods=400, freq="7h"),
        tick=rng.choice(["x", None], 400),
    )
    for extra in ({}, {"town": rng.choice([f"t{n}" for n in range(150)], 400)}):
        problem = prepare(table.assign(**extra), AutoMLConfig(target="y", test_size=0, cv=2))
        matrices = FoldMatrices(problem.table, problem.recipe.preprocessing)
        for fold in [*problem.dataset.split.folds, (np.arange(5, 400), np.arange(5))]:
            fitted, scored = (problem.table.iloc[rows] for rows in fold)
            plain = Pipeline(problem.recipe.preprocessing.steps())
            for ours, theirs in zip(
                matrices.of(fold), (plain.fit_transform(fitted), plain.transform(scored)), strict=True
            ):
                np.testing.assert_array_equal(ours, theirs)


def test_the_cache_stays_within_its_bound_and_drops_the_oldest():
    cache, made = Cache(2500), []

    def get(key):
        cache.get("owner", key, lambda: made.append(key) or np.zeros(1000, np.uint8))

    for key in "abacab":
        get(key)
    assert made == list("abcb")


@pytest.mark.parametrize("target", ["binary", "classes", "amount"])
@pytest.mark.parametrize("model", ["RandomForest", "GradientBoosting"])
def test_an_ensemble_that_is_carried_on_equals_one_grown_at_once(model, target):
    name = model + ("Regressor" if target == "amount" else "Classifier")
    metric = "r2" if target == "amount" else "neg_log_loss"
    objective = prepare(
        mixed_table(target), AutoMLConfig(target="y", model_name=name, metric=metric)
    ).objective()
    params, later = {"max_features": 2}, {"n_estimators": [6, 11]}
    carry = pickle.loads(pickle.dumps(objective.measure(params, {"n_estimators": [5]}, 1).carry))
    carried, whole = objective.measure(params, later, 1, carry), objective.measure(params, later, 1)
    assert carry.size == 11 and (carried.scores, carried.work) == (whole.scores, whole.work)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("target", ["binary", "classes"])
def test_the_logistic_path_follows_the_optimum_but_never_gives_a_score(target, standardize):
    table, strengths = mixed_table(target), np.geomspace(1e-4, 1e4, 33).tolist()
    config = AutoMLConfig(
        target="y",
        model_name="LogisticRegression",
        metric="neg_log_loss",
        standardize=standardize,
        test_size=0,
    )
    problem = prepare(table, config)
    swept = problem.objective().measure({}, {"C": strengths}, 0)
    assert swept.inexact == set(range(33))
    for place in (4, 16, 28):
        converged = problem.recipe.pipeline(
            {"C": strengths[place], "solver": "newton-cholesky", "tol": 1e-10}
        )
        folds = problem.dataset.split.folds[:1]
        plain = cross_val_score(converged, table, table["y"], cv=folds, scoring="neg_log_loss")
        assert swept.scores[place] == pytest.approx(plain[0], abs=2e-3)
