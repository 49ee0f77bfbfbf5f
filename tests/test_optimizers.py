"""One conformance suite for every engine, and each one against an independent answer."""

import math

import numpy as np
import optuna
import pytest
from scipy import integrate, stats
from sklearn.gaussian_process import GaussianProcessRegressor

from bayesoptuna import ParamSpec
from bayesoptuna.config import SearchSettings
from bayesoptuna.optimizers.acquisition import expected_improvement
from bayesoptuna.optimizers.base import Observation
from bayesoptuna.optimizers.engines import ENGINES, create_optimizer

MIXED = [
    ParamSpec("rate", "float", 1e-6, 1.0, log=True),
    ParamSpec("layers", "int", 1, 4),
    ParamSpec("kind", "categorical", choices=["a", None, (1, 2)]),
    ParamSpec("width", "int", 8, 512, log=True, when={"layers": [3, 4]}),
]
PLANE = [ParamSpec("x", "float", -5, 5), ParamSpec("y", "float", 0.01, 100, log=True)]
VARIANTS = [{"engine": name} for name in ENGINES]
every_engine = pytest.mark.parametrize("variant", VARIANTS, ids=lambda v: "-".join(map(str, v.values())))


def mixed_score(params):
    return -abs(math.log10(params["rate"]) + 3) + 0.1 * params["layers"]


def bowl(params):
    return -((params["x"] - 2) ** 2) - 4 * (math.log10(params["y"]) + 1) ** 2


def drive(space, objective, trials, window=1, notify=print, **settings):
    """The points that an engine suggests with `window` of them in flight."""
    optimizer = create_optimizer(SearchSettings(space=space, n_trials=trials, **settings), notify)
    points = []
    while len(points) < trials and (params := optimizer.suggest()) is not None:
        points.append(params)
        if len(points) >= window:
            optimizer.update(Observation(points[-window], objective(points[-window]), 1.0))
    return points


@every_engine
def test_points_keep_bounds_scales_and_conditions(variant):
    points = drive(MIXED, mixed_score, 30, window=3, **variant)
    assert len({repr(point) for point in points}) == 30
    for point in points:
        assert type(point["rate"]) is float and 1e-6 <= point["rate"] <= 1
        assert type(point["layers"]) is int and 1 <= point["layers"] <= 4
        assert point["kind"] in ("a", None, (1, 2))
        assert ("width" in point) == (point["layers"] >= 3)
        assert type(point.get("width", 8)) is int and 8 <= point.get("width", 8) <= 512
    assert sum(point["rate"] < 0.03 for point in points) >= 10


@every_engine
def test_a_finite_space_is_used_up_without_repeats(variant):
    space = [
        ParamSpec("a", "int", 1, 4),
        ParamSpec("b", "categorical", choices=["x", "y", "z"], when={"a": [1, 2]}),
    ]
    points = drive(space, lambda params: params["a"], 50, window=2, **variant)
    assert len(points) == len({repr(point) for point in points}) == 2 * 3 + 2


@every_engine
def test_the_same_calls_give_the_same_points(variant):
    assert drive(MIXED, mixed_score, 16, 2, seed=3, **variant) == drive(
        MIXED, mixed_score, 16, 2, seed=3, **variant
    )


@every_engine
def test_failures_do_not_stop_an_engine(variant):
    assert len(drive(PLANE, lambda params: None, 14, window=2, **variant)) == 14


@pytest.mark.parametrize("engine", ["bayes_gp", "optuna"])
def test_model_based_engines_leave_a_region_that_fails(engine):
    points = drive(PLANE, lambda params: bowl(params) if params["x"] > 0 else None, 40, engine=engine)
    assert sum(point["x"] <= 0 for point in points[20:]) <= 6


@pytest.mark.parametrize("engine", ["bayes_gp", "optuna"])
def test_model_based_engines_beat_random_search(engine):
    def regret(name):
        return np.median(
            [-max(map(bowl, drive(PLANE, bowl, 40, engine=name, seed=seed))) for seed in range(5)]
        )

    assert regret(engine) < regret("random") / 2


def test_optuna_proposes_what_plain_optuna_proposes():
    def objective(trial):
        return bowl(
            {"x": trial.suggest_float("x", -5, 5), "y": trial.suggest_float("y", 0.01, 100, log=True)}
        )

    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=5, multivariate=True)
    )
    study.optimize(objective, n_trials=25)
    assert drive(PLANE, bowl, 25, engine="optuna", seed=5) == [trial.params for trial in study.trials]


@pytest.mark.parametrize(("mean", "deviation"), [(0.3, 0.5), (1.4, 0.1), (-2.0, 1.5)])
def test_expected_improvement_is_the_integral_of_the_improvement(mean, deviation):
    integral, _ = integrate.quad(lambda y: (y - 1.01) * stats.norm.pdf(y, mean, deviation), 1.01, 20)
    assert expected_improvement(np.array([mean]), np.array([deviation]), 1.0, 0.01) == pytest.approx(
        [integral]
    )


def test_expected_improvement_is_zero_without_uncertainty():
    assert list(expected_improvement(np.array([5.0, -5.0]), np.zeros(2), 1.0, 0.01)) == [0, 0]


@pytest.mark.parametrize(("trials", "random_trials"), [(6, 3), (18, 6), (33, 10)])
def test_bayes_gp_starts_with_random_points(trials, random_trials):
    ours, random = (drive(PLANE, bowl, trials, engine=engine) for engine in ("bayes_gp", "random"))
    assert ours[:random_trials] == random[:random_trials]
    assert ours[random_trials] != random[random_trials]


def test_bayes_gp_does_not_depend_on_the_unit_of_the_score():
    assert drive(PLANE, lambda p: 2**30 * bowl(p), 15, engine="bayes_gp") == drive(
        PLANE, bowl, 15, engine="bayes_gp"
    )


def test_a_failed_fit_gives_a_notice_and_a_random_point(monkeypatch):
    def fail(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(GaussianProcessRegressor, "fit", fail)
    said = []
    assert len(drive(PLANE, bowl, 6, notify=said.append, engine="bayes_gp")) == 6
    assert {notice.code for notice in said} == {"surrogate_failed"}
