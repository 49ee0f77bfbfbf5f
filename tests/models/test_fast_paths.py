"""Every fast path against the scikit-learn code that it stands in for."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.svm import SVR

from bayesoptuna import AutoMLConfig
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.core.suggestion import variants
from bayesoptuna.models.fold_matrices import FoldMatrices
from bayesoptuna.models.metrics import METRICS
from bayesoptuna.search.execution.cache import Cache
from bayesoptuna.search.objective import Task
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
    objective, scorer = problem.objective(), problem.setup.metric.scorer(problem.config.positive_class)
    assert problem.setup.builder.fast_path_for(params)
    swept = [objective.measure(Task(params, task, sweep)) for task in range(2)]
    for place, variant in enumerate(variants(params, sweep)):
        pipeline = problem.setup.builder.pipeline(variant)
        plain = cross_val_score(pipeline, table, table["y"], cv=problem.dataset.split.folds, scoring=scorer)
        for task, expected in enumerate(pytest.approx(score, rel=1e-9, abs=1e-9) for score in plain):
            assert objective.measure(Task(variant, task)).scores[0] == expected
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


def noise(table):
    return np.random.default_rng(3).normal(size=len(table))


UNSCALED = {
    "offset 1e5": lambda table: table.assign(weight=table["weight"] + 1e5),
    "offset 1.7e9": lambda table: table.assign(weight=table["weight"] + 1.7e9),
    "offset 1.7e15, wide": lambda table: wide(table).assign(weight=table["weight"] + 1.7e15),
    "one column, offset": lambda table: table[["y"]].assign(weight=table["weight"] + 1.7e12),
    "huge": lambda table: table.assign(weight=table["weight"] * 1e29),
    "tiny": lambda table: table[["y"]].join(table[["size", "weight"]] * 1e-12),
    "nearly constant": lambda table: table.assign(level=1 + 1e-13 * noise(table)),
    "nearly equal": lambda table: table.assign(a=1e8 * noise(table), b=1e8 * noise(table) + table["weight"]),
}


def score_or_error(score, *arguments, **options):
    try:
        return score(*arguments, **options)
    except ValueError as error:
        return str(error)


def assert_unscaled_as_scikit_learn(table, params, sweep, **settings):
    """Where scikit-learn fails, so must the fast path."""
    keep = list(table.columns.drop("y"))
    problem = prepare(
        table, AutoMLConfig(target="y", cv=2, test_size=0, standardize=False, keep=keep, **settings)
    )
    objective, scorer = problem.objective(), problem.setup.metric.scorer(problem.config.positive_class)
    assert problem.setup.builder.fast_path_for(params)
    options = {"cv": problem.dataset.split.folds[:1], "scoring": scorer, "error_score": "raise"}
    swept = score_or_error(objective.measure, Task(params, 0, sweep))
    for place, variant in enumerate(variants(params, sweep)):
        plain = score_or_error(
            cross_val_score, problem.setup.builder.pipeline(variant), table, table["y"], **options
        )
        alone = score_or_error(objective.measure, Task(variant, 0))
        if isinstance(plain, str):
            assert alone == swept == plain
        else:
            expected = pytest.approx(plain[0], rel=1e-9, abs=1e-9)
            assert alone.scores[0] == expected
            assert place in swept.inexact or swept.scores[place] == expected


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("columns", UNSCALED)
@pytest.mark.parametrize(
    ("model", "params", "sweep"),
    [
        ("SVC", {"C": 5.0, "gamma": 0.3}, {}),
        ("SVR", {"C": 50.0, "gamma": 0.03}, {}),
        ("Ridge", {}, {"alpha": [1e-4, 1e3]}),
        ("LogisticRegression", {"max_iter": 50}, {"C": [0.01, 100.0]}),
        ("KNeighborsClassifier", {}, {"weights": ["uniform"], "n_neighbors": [1, 7]}),
        ("KNeighborsRegressor", {}, {"weights": ["distance"], "n_neighbors": [1, 7]}),
        ("RandomForestClassifier", {}, {"n_estimators": [3]}),
        ("ExtraTreesRegressor", {}, {"n_estimators": [3]}),
        ("GradientBoostingClassifier", {}, {"n_estimators": [4]}),
        ("HistGradientBoostingRegressor", {}, {"max_iter": [3]}),
    ],
)
def test_unscaled_columns_give_scikit_learns_score_however_it_rounds(model, params, sweep, columns):
    target, metric = (
        ("amount", "r2") if model.endswith(("SVR", "Ridge", "Regressor")) else ("binary", "roc_auc")
    )
    table = UNSCALED[columns](mixed_table(target))
    assert_unscaled_as_scikit_learn(table, params, sweep, model_name=model, metric=metric)


def test_ridge_rounds_a_target_far_from_zero_as_ridge_does():
    table = mixed_table("amount").assign(y=lambda table: table["y"] + 1.7e12)
    assert_unscaled_as_scikit_learn(table, {}, {"alpha": [1e-4, 1e3]}, model_name="Ridge", metric="r2")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("model", ["RandomForestRegressor", "GradientBoostingRegressor"])
def test_trees_refuse_products_beyond_float32_as_the_models_do(model):
    table = UNSCALED["huge"](mixed_table("amount"))
    assert_unscaled_as_scikit_learn(
        table, {}, {"n_estimators": [2]}, model_name=model, feature_step="polynomial"
    )


@pytest.mark.parametrize(("model", "params"), [(SVR, {"gamma": 10.0}), (Ridge, {"alpha": 1e-4})])
def test_ordinary_columns_keep_their_fast_path(model, params, monkeypatch):
    fit, kernels = model.fit, []
    objective = prepare(
        mixed_table("amount"), AutoMLConfig(target="y", model_name=model.__name__)
    ).objective()
    monkeypatch.setattr(
        model, "fit", lambda self, *data: kernels.append(getattr(self, "kernel", None)) or fit(self, *data)
    )
    objective.measure(Task(params, 0))
    assert kernels == (["precomputed"] if model is SVR else [])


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
        matrices = FoldMatrices(problem.table, problem.setup.builder.preprocessing)
        for fold in [*problem.dataset.split.folds, (np.arange(5, 400), np.arange(5))]:
            fitted, scored = (problem.table.iloc[rows] for rows in fold)
            plain = Pipeline(problem.setup.builder.preprocessing.steps())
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
    warm_state = pickle.loads(
        pickle.dumps(objective.measure(Task(params, 1, {"n_estimators": [5]})).warm_state)
    )
    carried, whole = (
        objective.measure(Task(params, 1, later, warm_state)),
        objective.measure(Task(params, 1, later)),
    )
    assert warm_state.size == 11 and (carried.scores, carried.work) == (whole.scores, whole.work)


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
    swept = problem.objective().measure(Task({}, 0, {"C": strengths}))
    assert swept.inexact == set(range(33))
    for place in (4, 16, 28):
        converged = problem.setup.builder.pipeline(
            {"C": strengths[place], "solver": "newton-cholesky", "tol": 1e-10}
        )
        folds = problem.dataset.split.folds[:1]
        plain = cross_val_score(converged, table, table["y"], cv=folds, scoring="neg_log_loss")
        assert swept.scores[place] == pytest.approx(plain[0], abs=2e-3)
