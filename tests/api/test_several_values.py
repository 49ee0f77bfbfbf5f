"""Objectives that return a dict, Pareto fronts, and the models on a table's front."""

import numpy as np
import optuna
import pytest
from optuna._hypervolume import compute_hypervolume
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from bayesoptuna import (
    AutoMLConfig,
    InputError,
    ParamSpec,
    SearchFailedError,
    fit_trial,
    optimize,
    run_automl_search,
    save_results,
)
from bayesoptuna.optimizers.hypervolume import expected_hypervolume_improvement, is_on_front
from samples import mixed_table, notices, read_sheet

SPACE = [ParamSpec(name, "float", 0, 1) for name in "abc"]
BOTH = {"cost": "minimize", "speed": "maximize"}


def trade_off(params):
    waste = 3 * (params["b"] - 0.3) ** 2 + 3 * (params["c"] - 0.7) ** 2
    return {"note": "=1+1", "cost": params["a"] ** 2 + waste, "speed": np.float32(params["a"])}


def volume(result):
    losses = [(trial.values["cost"], -trial.values["speed"]) for trial in result.pareto_trials]
    return compute_hypervolume(np.array(losses), np.array([5.0, 0.01]))


@pytest.mark.parametrize("engine", ["auto", "optuna", "random"])
def test_the_front_is_the_one_that_optuna_finds_among_the_same_trials(engine, tmp_path):
    def sometimes_failing(params):
        return trade_off(params) | ({"speed": np.nan} if 0.4 < params["a"] < 0.6 else {})

    result = optimize(sometimes_failing, SPACE, direction=BOTH, engine=engine, n_trials=20)
    workbook = save_results(result, tmp_path, extras=["study", "report"])
    study = optuna.load_study(study_name="BayesOptuna", storage=f"sqlite:///{tmp_path}/BayesOptuna_study.db")
    front = [trial.number for trial in sorted(study.best_trials, key=lambda trial: trial.values[0])]
    assert [trial.number for trial in result.pareto_trials] == front and len(front) > 2
    assert list(read_sheet(workbook, "ParetoFront")["trial"]) == front
    sheet = read_sheet(workbook, "Trials").query("state == 'complete'")
    assert list(sheet["value_speed"]) == pytest.approx(list(sheet["param_a"]))
    assert set(sheet["value_note"]) == {"=1+1"} and len(sheet) < 20


def test_auto_finds_a_better_front_than_twice_as_many_random_trials():
    auto = optimize(trade_off, SPACE, direction=BOTH, n_trials=25)
    assert volume(auto) > volume(optimize(trade_off, SPACE, direction=BOTH, engine="random", n_trials=50))


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_the_expected_gain_is_the_mean_gain_of_random_draws(objectives):
    rng, reference = np.random.default_rng(0), np.zeros(objectives)
    points = rng.random((8, objectives))
    front, mean, deviation = (
        points[is_on_front(points)],
        rng.uniform(0.5, 0.9, objectives),
        np.full(objectives, 0.2),
    )
    draws = np.maximum(rng.normal(mean, deviation, (3000, objectives)), 0)
    volumes = [compute_hypervolume(-np.vstack([front, draw]), reference) for draw in draws]
    gain = np.mean(volumes) - compute_hypervolume(-front, reference)
    assert expected_hypervolume_improvement(mean[None], deviation[None], front, reference) == pytest.approx(
        gain, 0.08
    )


def test_one_named_value_is_optimised_and_otherwise_the_first_with_a_notice():
    named = optimize(trade_off, SPACE, direction={"speed": "maximize"}, n_trials=6)
    assert named.best_score == pytest.approx(max(trial.params["a"] for trial in named.trials))
    assert (named.metric_used, named.pareto_trials, named.warnings) == ("speed", [named.best_trial], [])
    first = optimize(lambda params: {"b": params["b"], "a": params["a"]}, SPACE, n_trials=4)
    assert (
        first.best_score == first.best_params["b"]
        and "'b'" in notices(first)["first_value_optimised"].message
    )


def test_mistakes_about_objectives_are_named():
    with pytest.raises(SearchFailedError, match=r"dict with \['cost', 'speed'\], not with \['cost'\]"):
        optimize(lambda _params: {"cost": 1}, SPACE, direction=BOTH, n_trials=2)
    with pytest.raises(InputError, match="Only the engines"):
        optimize(trade_off, SPACE, direction=BOTH, engine="genetic")
    with pytest.raises(InputError, match="did you mean 'minimize'"):
        optimize(trade_off, SPACE, direction={"cost": "minimise"})


@pytest.mark.slow
@pytest.mark.parametrize("target", ["binary", "amount"])
def test_every_model_on_a_tables_front_has_its_trials_scores(target):
    table = mixed_table(target)
    result = run_automl_search(table, AutoMLConfig(target="y", n_trials=9, cv=3))
    front, train = result.pareto_trials, table.iloc[result.train_rows]
    times = [trial.prediction_time for trial in front]
    complete = [trial for trial in result.trials if trial.state == "complete"]
    assert times == sorted(set(times), reverse=True) and times[-1] == min(t.prediction_time for t in complete)
    for trial in (*front, complete[0]):
        model = fit_trial(result, trial)
        scores = cross_val_score(model, train, train["y"], cv=result.folds, scoring=result.scorer)
        assert scores == pytest.approx(trial.fold_scores, abs=1e-4)
        assert list(model.predict(table)) == list(clone(model).fit(train, train["y"]).predict(table))
    with pytest.raises(InputError, match="no complete trial 99"):
        fit_trial(result, 99)
