"""What is said after a search about its best score."""

import numpy as np
import pytest

from bayesoptuna import AutoMLConfig, ParamSpec, Trial, run_automl_search
from bayesoptuna.automl.diagnostics import diagnose
from bayesoptuna.core.events import Baselines, HeldOut, RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.results.analysis.curves import worst_worth_showing
from samples import mixed_table, notices

BEST = np.array([0.80, 0.82, 0.78, 0.81, 0.79])
WOBBLE = np.array([0.01, -0.01, 0.005, -0.005, 0.0])
SPACE = [ParamSpec("C", "float", 0.01, 100, log=True), ParamSpec("n_neighbors", "int", 1, 50)]


def codes(baseline=0.3, untuned=0.05, test=0.79, c=1.0, n_neighbors=7):
    """`baseline` and `untuned` are how far those lie below the best trial."""
    trials = [Trial(n, "complete", {"C": c, "n_neighbors": n_neighbors}, 0.8, list(BEST)) for n in range(10)]
    references = Baselines(list(BEST - baseline + WOBBLE), list(BEST - untuned + WOBBLE))
    plan = RunSpec(AutoMLConfig(target="y", space=SPACE), "accuracy")
    return {notice.code for notice in diagnose(History([plan, *trials, references, HeldOut(test, 0.5, 0.7)]))}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, set()),
        ({"baseline": 0.002}, {"no_better_than_baseline"}),
        # The corrected t-test's threshold here is 2.132 * 0.0079 * sqrt(1/5 + 1/4) = 0.0113.
        ({"untuned": 0.011}, {"gain_within_noise"}),
        ({"untuned": 0.012}, set()),
        ({"untuned": -0.1}, {"gain_within_noise"}),
        ({"test": 0.7}, {"test_far_below"}),
        ({"test": 0.45}, {"test_far_below", "no_better_than_baseline"}),
        ({"c": 99.0}, {"best_on_edge"}),
        ({"n_neighbors": 50}, {"best_on_edge"}),
        ({"n_neighbors": 1}, set()),
    ],
)
def test_each_doubt_is_raised_only_where_it_applies(change, expected):
    assert codes(**change) == expected


def test_a_search_on_noise_says_that_it_found_nothing():
    table = mixed_table().assign(y=np.random.default_rng(3).normal(size=150))
    result = run_automl_search(table, AutoMLConfig(target="y", model_name="SVR", n_trials=15))
    assert notices(result)["no_better_than_baseline"].level == "warning"


def test_one_terrible_trial_does_not_set_a_charts_scale():
    assert worst_worth_showing([0.9, 0.85, 0.7, 0.88, -4e6], 1) == 0.7
    assert worst_worth_showing([1.0, 1.2, 1.5, 9e9], -1) == 1.5
