"""Priors: their densities against SciPy's, their pull on each Bayesian engine, and the safeguard."""

import math

import numpy as np
import pytest
from scipy import stats

from bayesoptuna import AutoMLConfig, InputError, ParamSpec, Prior, optimize, run_automl_search
from bayesoptuna.core.prior import parse_prior
from bayesoptuna.core.steering import LivePrior
from bayesoptuna.optimizers.encoding import UnitCubeEncoder
from bayesoptuna.optimizers.prior_weighting import PriorDensity, PriorWeighting
from samples import mixed_table, notices

SPACE = [
    ParamSpec("rate", "float", 1e-6, 1.0, log=True),
    ParamSpec("layers", "int", 1, 20),
    ParamSpec("kind", "categorical", choices=["a", None, (1, 2)]),
    ParamSpec("width", "int", 8, 512, log=True, when={"kind": [None]}),
]
CUBE = UnitCubeEncoder(SPACE)
PLANE = [ParamSpec("x", "float", -5, 5), ParamSpec("y", "float", -5, 5)]


def ready(**fields):
    return Prior(**fields).checked(SPACE).with_widths(SPACE, 1)


def points(count=6):
    return CUBE.snap(np.random.default_rng(0).random((count, 4)))


def bowl(params):
    return -((params["x"] - 2) ** 2) - (params["y"] + 1) ** 2


def verdicts(result):
    return [state.given.verdict.outcome for state in result.history.steering.priors.values()]


def test_the_density_is_a_truncated_normal_times_the_weights():
    density, at = PriorDensity(CUBE, ready(center={"rate": 0.1, "kind": {"a": 3, None: 1}})), points(30)
    centre = 5 / 6
    normal = stats.truncnorm(-centre / 0.2, (1 - centre) / 0.2, centre, 0.2)
    weights = np.array(
        [{"a": 0.75, None: 0.25}.get(CUBE.decode(point)["kind"], 0) for point in np.nan_to_num(at)]
    )
    assert np.exp(density.log(at)) == pytest.approx(
        np.maximum(3 * weights * normal.pdf(at[:, 0]), 1e-12), rel=1e-9
    )
    drawn = density.draw(np.zeros((2000, 4)), np.random.default_rng(0))
    assert stats.kstest(drawn[:, 0], normal.cdf).pvalue > 0.01
    assert np.mean(drawn[:, 2] < 1 / 3) == pytest.approx(0.75, abs=0.03)


def test_priors_are_summed_and_fade_as_the_formula_says():
    first, second = ready(center={"rate": 1e-5}), ready(center={"layers": 18}, width=0.05)
    weighting = PriorWeighting(CUBE, [LivePrior(1, first, 9, 5.0), LivePrior(2, second, 3, 5.0)])
    one, two = (np.exp(PriorDensity(CUBE, prior).log(points())) for prior in (first, second))
    assert np.exp(weighting.log_weight(points())) == pytest.approx(one ** (5 / 10) + two ** (5 / 4))
    assert weighting.share == pytest.approx(0.9)
    old = PriorWeighting(CUBE, [LivePrior(1, first, 20, 5.0)])
    assert old.share == pytest.approx(math.exp(-0.126 * 20))


def test_the_kth_prior_is_narrower_and_fades_over_a_tenth_of_the_budget():
    priors = [
        Prior(center={"x": 2}),
        Prior(center={"y": -1}, at_trial=2),
        Prior(center={"x": 1}, at_trial=3, width=0.3),
    ]
    given = [
        state.given
        for state in optimize(bowl, PLANE, n_trials=6, priors=priors).history.steering.priors.values()
    ]
    assert [each.prior.width for each in given] == [{"x": 0.2}, {"y": 0.1}, {"x": 0.3}]
    assert [(each.beta, each.verdict.outcome) for each in given] == [(0.6, "unjudged")] * 3


@pytest.mark.parametrize("acquisition", ["ei", "pi", "ucb", "thompson"])
@pytest.mark.parametrize("surrogate", ["gp", "forest"])
@pytest.mark.parametrize("engine", ["auto", "bayes_gp"])
def test_later_trials_gather_at_a_prior_on_every_kind_of_parameter(engine, surrogate, acquisition):
    """The scores pull the other way, and naming `width` implies the kind that has it."""
    prior = Prior(center={"rate": 1e-5, "layers": 17, "width": 300}, width=0.04, at_trial=8, force=True)
    settings = {"engine": engine, "surrogate": surrogate, "acquisition": acquisition, "n_trials": 200}

    def enough(trial):
        if trial.number == 12:
            raise KeyboardInterrupt

    def objective(params):
        return math.log10(params["rate"]) - params["layers"] / 5

    trials = optimize(objective, SPACE, priors=[prior], on_trial=enough, **settings).trials
    assert trials[8].params == {"rate": pytest.approx(1e-5), "layers": 17, "kind": None, "width": 300}
    assert [trial.prior for trial in trials] == [None] * 8 + [1] * 5
    for trial in trials[8:]:
        assert trial.params["rate"] < 1e-4 and trial.params["layers"] >= 14 and trial.params["width"] > 150


@pytest.mark.parametrize("unit", [1e-3, 1e9])
@pytest.mark.parametrize(("direction", "sign"), [("maximize", 1), ("minimize", -1)])
def test_the_safeguard_does_not_depend_on_the_scores_unit(unit, direction, sign):
    def search(*priors):
        return optimize(
            lambda params: sign * unit * bowl(params), PLANE, n_trials=20, direction=direction, priors=priors
        )

    good, bad = (Prior(center=center, at_trial=15) for center in ({"x": 2, "y": -1}, {"x": -4.5, "y": 4.5}))
    assert verdicts(search(good)) == ["accepted"]
    refused = search(bad)
    (state,) = refused.history.steering.priors.values()
    assert state.given.verdict.outcome == "rejected" and refused.trials == search().trials
    assert sign * state.given.verdict.at_prior < sign * state.given.verdict.near_best
    assert "prior_rejected" in notices(refused)
    assert search(bad.replace(force=True)).trials[15].params == pytest.approx(bad.center)


def test_a_few_disasters_do_not_blind_the_safeguard():
    def cliff(params):
        return -1e12 if params["y"] > 3.5 else bowl(params)

    prior = Prior(center={"x": -4.5}, width=0.05, at_trial=28)
    result = optimize(cliff, PLANE, engine="bayes_gp", n_trials=30, priors=[prior])
    assert min(trial.score for trial in result.trials[:27]) == -1e12 and verdicts(result) == ["rejected"]


def test_a_prior_on_one_parameter_is_not_blamed_for_the_others():
    assert verdicts(optimize(bowl, PLANE, n_trials=22, priors=[Prior(center={"x": 2}, at_trial=20)])) == [
        "accepted"
    ]


def test_priors_on_a_table_give_the_same_trials_on_any_number_of_workers():
    priors = [Prior(center={"C": 10}), Prior(center={"degree": 3}, at_trial=10, force=True)]
    config = AutoMLConfig(target="y", model_name="SVC", n_trials=14, priors=priors)
    one, three = (run_automl_search(mixed_table(), config.replace(n_jobs=n_jobs)).trials for n_jobs in (1, 3))
    assert one == three and one[0].params["C"] == pytest.approx(10)
    assert any(trial.params.get("degree") == 3 and trial.prior == 2 for trial in one)


def test_a_centre_gets_its_own_trial_after_the_sweep():
    config = AutoMLConfig(
        target="y", model_name="LogisticRegression", n_trials=2, priors=[Prior(center={"C": 50})]
    )
    sweep, centre = run_automl_search(mixed_table(), config).trials
    assert (sweep.prior, centre.prior, centre.params["C"]) == (None, 1, 50)


def test_a_prior_that_is_never_reached_is_reported_until_it_is():
    priors = [Prior(center={"x": 1}, at_trial=6)]
    short = optimize(bowl, PLANE, n_trials=5, priors=priors)
    longer = optimize(bowl, PLANE, n_trials=8, priors=priors, resume=short)
    assert "prior_too_late" in notices(short) and not longer.warnings and longer.trials[6].prior == 1


def test_an_engine_that_takes_no_priors_says_so():
    assert "'priors'" in str(
        notices(optimize(bowl, PLANE, engine="random", priors=[Prior(center={"x": 1})]))["setting_unused"]
    )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"center": {"rat": 0.1}}, "did you mean 'rate'"),
        ({"center": {"rate": 7}}, "must be a number from 1e-06 to 1"),
        ({"center": {"rate": math.nan}}, "must be a number"),
        ({"center": {"layers": 2.5}}, "must be a whole number"),
        ({"center": {"kind": "z"}}, "no choice of kind called 'z'"),
        ({"center": {"kind": {"a": 0}}}, "not all 0"),
        ({"center": {"rate": 0.1}, "width": {"layers": 0.1}}, "width for 'layers'"),
        ({"center": {"rate": 0.1}, "width": 0}, "'width' should be greater"),
        ({"center": {}}, "'center'"),
    ],
)
def test_a_mistaken_prior_is_refused_before_the_search(fields, words):
    with pytest.raises(InputError, match=words):
        optimize(print, SPACE, priors=[Prior(**fields)])


def test_a_prior_is_read_as_it_is_written():
    prior = Prior(
        center={"rate": 1e-5, "kind": {"a": 3, "None": 1}}, width={"rate": 0.05}, at_trial=4, force=True
    )
    assert parse_prior(prior.describe(exact=True)) == prior
    assert parse_prior("C=10") == Prior(center={"C": 10})
