"""One conformance suite for every engine, and each one against an independent answer."""

import math

import numpy as np
import optuna
import pytest
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.model_selection import ParameterGrid

from bayesoptuna import InputError, ParamSpec
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.optimizers import grid
from bayesoptuna.optimizers.acquisition import (
    expected_improvement,
    log_expected_improvement,
    probability_of_improvement,
)
from bayesoptuna.optimizers.base import Observation
from bayesoptuna.optimizers.encoding import UnitCubeEncoder
from bayesoptuna.optimizers.gaussian_process import ArdGaussianProcess
from bayesoptuna.optimizers.registry import ENGINES, create_optimizer, resolve_settings
from bayesoptuna.optimizers.surrogates import SklearnGaussianProcess

pytestmark = pytest.mark.slow

MIXED = [
    ParamSpec("rate", "float", 1e-6, 1.0, log=True),
    ParamSpec("layers", "int", 1, 4),
    ParamSpec("kind", "categorical", choices=["a", None, (1, 2)]),
    ParamSpec("width", "int", 8, 512, log=True, when={"layers": [3, 4]}),
]
PLANE = [ParamSpec("x", "float", -5, 5), ParamSpec("y", "float", 0.01, 100, log=True)]
BAYESIAN = [
    {"engine": "bayes_gp", "surrogate": surrogate, "acquisition": acquisition}
    for surrogate in ("gp", "forest")
    for acquisition in ("ei", "pi", "ucb", "thompson")
]
VARIANTS = [{"engine": name} for name in ENGINES if name != "bayes_gp"] + BAYESIAN
VARIANTS.append({"engine": "auto", "surrogate": "forest", "acquisition": "thompson"})
every_engine = pytest.mark.parametrize("variant", VARIANTS, ids=lambda v: "-".join(map(str, v.values())))


def mixed_score(params):
    return -abs(math.log10(params["rate"]) + 3) + 0.1 * params["layers"]


def bowl(params):
    return -((params["x"] - 2) ** 2) - 4 * (math.log10(params["y"]) + 1) ** 2


def drive(space, objective, trials, window=1, notify=print, **settings):
    """The points that an engine suggests with `window` of them in flight."""
    settings = SearchSettings(space=space, n_trials=trials, **settings)
    if settings.engine == "manual":
        encoder, draws = UnitCubeEncoder(space), np.random.default_rng(0).random((5 * trials, len(space)))
        settings = settings.replace(points=[encoder.decode(draw) for draw in draws])
    if settings.engine == "grid" and not settings.grid_points:
        settings = settings.replace(grid_points=5)
    optimizer = create_optimizer(resolve_settings(settings)[0], notify, ObjectiveHints())
    points = []
    while len(points) < trials and (suggestion := optimizer.suggest()) is not None:
        points.append(suggestion.params)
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


@pytest.mark.parametrize("engine", ["auto", "bayes_gp", "optuna"])
def test_model_based_engines_leave_a_region_that_fails(engine):
    points = drive(PLANE, lambda params: bowl(params) if params["x"] > 0 else None, 40, engine=engine)
    assert sum(point["x"] <= 0 for point in points[20:]) <= 6


@pytest.mark.parametrize(
    "variant",
    [{"engine": "auto"}, {"engine": "optuna"}, {"engine": "cmaes"}, {"engine": "genetic"}, *BAYESIAN[:5]],
    ids=str,
)
def test_learning_engines_beat_random_search(variant):
    def late_regret(**settings):
        return np.median(
            [
                -bowl(point)
                for seed in range(3)
                for point in drive(PLANE, bowl, 40, seed=seed, **settings)[25:]
            ]
        )

    assert late_regret(**variant) < late_regret(engine="random") / 2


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


def test_one_terrible_region_does_not_blind_bayes_gp():
    def cliff(params):
        return -1e12 if params["x"] < -3 else bowl(params)

    assert max(map(cliff, drive(PLANE, cliff, 30, engine="bayes_gp"))) > -0.05


def test_a_failed_fit_gives_a_notice_and_a_random_point(monkeypatch):
    def fail(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(GaussianProcessRegressor, "fit", fail)
    said = []
    assert len(drive(PLANE, bowl, 6, notify=said.append, engine="bayes_gp")) == 6
    assert {notice.code for notice in said} == {"surrogate_failed"}


def test_probability_of_improvement_is_a_normal_tail():
    found = probability_of_improvement(np.array([0.3, 2.0, 0.0]), np.array([0.5, 0.0, 0.0]), 1.0, 0.01)
    assert found == pytest.approx([stats.norm.sf(1.01, 0.3, 0.5), 1, 0])


def test_a_thompson_draw_is_joint_and_follows_the_posterior():
    surrogate, rng, x = (
        SklearnGaussianProcess(),
        np.random.default_rng(0),
        np.array([[0.0], [0.1], [0.2], [1.0]]),
    )
    surrogate.fit(x, np.array([0.0, 1.0, -1.0, 0.5]), 4)
    at = np.array([[0.6], [0.6001]])
    draws, (mean, deviation) = np.array([surrogate.draw(at, rng) for _ in range(400)]), surrogate.predict(at)
    assert draws.mean(axis=0) == pytest.approx(mean, abs=0.2 * deviation[0])
    assert draws.std(axis=0) == pytest.approx(deviation, rel=0.15)
    assert np.corrcoef(draws.T)[0, 1] > 0.99


@pytest.mark.parametrize(("acquisition", "setting"), [("ei", "xi"), ("pi", "xi"), ("ucb", "kappa")])
def test_more_xi_or_kappa_explores_more(acquisition, setting):
    def late_regret(value):
        return -np.mean(
            list(
                map(
                    bowl,
                    drive(PLANE, bowl, 25, engine="bayes_gp", acquisition=acquisition, **{setting: value})[
                        15:
                    ],
                )
            )
        )

    assert late_regret(0) < late_regret(30)


def test_a_grid_is_every_combination_with_inactive_parameters_collapsed():
    space = [
        ParamSpec("kernel", "categorical", choices=["rbf", "poly"]),
        ParamSpec("C", "float", 0.1, 10, log=True),
        ParamSpec("degree", "int", 2, 3, when={"kernel": ["poly"]}),
    ]
    expected = ParameterGrid(
        [{"kernel": ["rbf"], "C": [0.1, 1, 10]}, {"kernel": ["poly"], "C": [0.1, 1, 10], "degree": [2, 3]}]
    )
    points = drive(space, lambda params: 0, 99, engine="grid", grid_points=3)
    assert len(points) == 9 and all(point in points for point in expected)
    settled, (notice,) = resolve_settings(SearchSettings(space=space, engine="grid", n_trials=20))
    assert (settled.grid_points, settled.n_trials) == (6, 18) and "18 points" in str(notice)


def test_a_genetic_child_takes_most_genes_from_the_fitter_parents():
    space = [ParamSpec(f"x{n}", "float", 0, 1) for n in range(20)]
    shares, ranks = [], []
    for seed in range(10):
        points = drive(space, lambda params: params["x0"], 19, engine="genetic", seed=seed)
        genes = np.array([list(point.values()) for point in points])
        parents = genes[:10][np.argsort(-genes[:10, 0])]
        matches = np.isclose(genes[10:, None], parents[None])
        shares.append(matches.any(axis=1).mean())
        ranks += list(np.nonzero(matches)[1])
    assert np.mean(shares) == pytest.approx(0.9, abs=0.03)
    assert np.mean(ranks) == pytest.approx(3.1, abs=0.6)


def test_cmaes_proposes_what_plain_optuna_proposes_and_says_what_it_cannot_search():
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.CmaEsSampler(seed=2))
    study.optimize(
        lambda t: bowl({"x": t.suggest_float("x", -5, 5), "y": t.suggest_float("y", 0.01, 100, log=True)}), 20
    )
    assert drive(PLANE, bowl, 20, engine="cmaes", seed=2) == [trial.params for trial in study.trials]
    (notice,) = resolve_settings(SearchSettings(space=MIXED, engine="cmaes"))[1]
    assert "'kind' and 'width'" in str(notice)


def test_log_expected_improvement_is_the_logarithm_and_does_not_underflow():
    mean, deviation = np.array([-3.0, 0.0, 1.5, 30.0]), np.full(4, 0.7)
    plain = np.log(expected_improvement(mean, deviation, 1.0, 0.0))
    assert log_expected_improvement(mean, deviation, 1.0) == pytest.approx(plain)
    assert np.all(np.diff(log_expected_improvement(np.array([-900.0, -800.0, -50.0]), np.ones(3), 0.0)) > 0)


def test_autos_process_predicts_as_scikit_learns_does_and_has_the_right_gradient():
    rng, process = np.random.default_rng(0), ArdGaussianProcess(2)
    x, y, at = rng.random((6, 2)), rng.normal(size=6), rng.random((4, 2))
    process.fit(x, y, observed=6)
    level = (y.min() + y.mean()) / 2
    plain = GaussianProcessRegressor(2.5 * Matern(0.6, nu=2.5), alpha=0.003, optimizer=None).fit(x, y - level)
    mean, deviation = plain.predict(at, return_std=True)
    np.testing.assert_allclose(process.predict(at), [mean + level, deviation])

    squares, logs = (x[:, None] - x[None]).reshape(-1, 2) ** 2, np.array([-1.0, 0.3, 0.5, -3.0])
    slope = optimize.approx_fprime(logs, lambda at: process.loss(at, squares, y)[0])
    assert process.loss(logs, squares, y)[1] == pytest.approx(slope, rel=1e-4)


@pytest.mark.parametrize("count", [2, 7, 60, 5000])
@pytest.mark.parametrize("log", [False, True])
def test_a_grids_size_is_counted_without_making_its_values(count, log, monkeypatch):
    space = [ParamSpec("n", "int", 1, 900, log=log), ParamSpec("x", "float", 1, 2, log=log)]
    size = len(grid.grid_values(space[0], count)) * count
    monkeypatch.setattr(grid, "grid_values", lambda *_, **__: pytest.fail("The values were made."))
    monkeypatch.setattr(grid, "MAX_GRID", 3)
    with pytest.raises(InputError, match=f"has {size:,} points"):
        grid.Grid.resolve_settings(SearchSettings(space=space, grid_points=count))
