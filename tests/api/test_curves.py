"""Functions that report learning curves, and their pruning."""

import math
import threading
import time

import numpy as np
import optuna
import pytest

from bayesoptuna import ParamSpec, optimize, save_results
from bayesoptuna.core.steering import StopTrial
from bayesoptuna.results.analysis.methods_text import run_methods
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from samples import read_sheet, wait_until

SPACE = [ParamSpec("x", "float", 0, 1), ParamSpec("y", "float", 0, 1)]
STEPS = 32


def final_loss(params):
    return (params["x"] - 0.3) ** 2 + (params["y"] - 0.6) ** 2


def training(sign=1, how="return"):
    def objective(params, trial):
        for step in range(1, STEPS + 1):
            trial.report(sign * (final_loss(params) + 1 / step), step)
            if trial.should_prune():
                if how == "raise":
                    raise optuna.TrialPruned
                return None
        return sign * (final_loss(params) + 1 / STEPS)

    return objective


def test_pruning_saves_steps_and_what_a_pruned_trial_reached_leads_to_the_optimum():
    result = optimize(training(), SPACE, direction="minimize", n_trials=30)
    pruned = [trial for trial in result.trials if trial.state == "pruned"]
    poor = [trial for trial in result.trials[6:] if final_loss(trial.params) > 0.2]
    assert poor and all(len(trial.curve) <= STEPS / 2 for trial in poor)
    assert min(final_loss(trial.params) for trial in pruned) > final_loss(result.best_params)
    assert all(trial.score == final_loss(trial.params) + 1 / len(trial.curve) for trial in pruned)
    assert final_loss(result.best_params) < 1e-3 and len(result.best_trial.curve) == STEPS


@pytest.mark.parametrize("other", [{"how": "raise"}, {"sign": -1}, {"n_jobs": 2}], ids=str)
def test_the_same_trials_are_pruned_however_the_objective_is_written_or_run(other):
    plain = optimize(training(), SPACE, direction="minimize", n_trials=14)
    sign = other.get("sign", 1)
    again = optimize(
        training(sign, other.get("how", "return")),
        SPACE,
        direction="minimize" if sign > 0 else "maximize",
        n_trials=14,
        n_jobs=other.get("n_jobs"),
    )
    outline = [[(t.state, t.params, len(t.curve)) for t in each.trials] for each in (plain, again)]
    assert outline[0] == outline[1] and "pruned" in {trial.state for trial in plain.trials}


def test_a_resumed_search_prunes_as_if_it_had_never_ended(tmp_path):
    settings = {"direction": "minimize", "workspace": tmp_path}
    first = optimize(training(), SPACE, n_trials=8, **settings)
    resumed = optimize(training(), SPACE, n_trials=16, resume=first.run_id, **settings)
    assert resumed.trials == optimize(training(), SPACE, direction="minimize", n_trials=16).trials


@pytest.mark.parametrize("first", [0, 1, 100])
def test_a_trial_that_has_levelled_off_is_pruned_and_a_slow_one_that_will_win_is_not(first):
    curves = {0: lambda step: 1 + 1 / step, 1: lambda _step: 1.1, 2: lambda step: 0.5 + 8 / step}

    def objective(params, trial):
        for step in range(1, STEPS + 1):
            trial.report(value := curves[params["n"]](step), step * first if first else step - 1)
            if trial.should_prune():
                break
        return value

    space, points = [ParamSpec("n", "int", 0, 2)], [{"n": n} for n in curves]
    result = optimize(
        objective, space, direction="minimize", engine="manual", points=points, parallel_trials=1
    )
    assert [len(trial.curve) for trial in result.trials] == [STEPS, STEPS // 8, STEPS]


def test_nothing_is_pruned_without_early_stop():
    result = optimize(training(), SPACE, direction="minimize", n_trials=12, early_stop=False)
    assert {trial.state for trial in result.trials} == {"complete"}


def test_an_objective_may_prune_itself_before_any_report(tmp_path):
    def objective(params):
        if params["x"] > 0.5:
            raise optuna.TrialPruned
        return params["x"]

    result = optimize(objective, SPACE, n_trials=12)
    assert {(trial.state, trial.params["x"] > 0.5) for trial in result.trials} == {
        ("pruned", True),
        ("complete", False),
    }
    assert "stopped early" in run_methods(result.history)
    save_results(result, tmp_path, extras=["report", "csv", "study"])


def test_a_first_argument_called_trial_still_gets_the_parameters():
    assert optimize(lambda trial: trial["x"], SPACE, n_trials=2).best_score > 0


def test_a_diverged_training_is_pruned_and_a_long_curve_is_thinned():
    def objective(params, trial):
        for step in range(1000):
            trial.report(np.float32(math.nan if params["x"] and step == 3 else 1.0), step)
            if trial.should_prune():
                return None
        return 1.0

    points = [{"x": 0, "y": 0}, {"x": 1, "y": 0}]
    whole, diverged = optimize(objective, SPACE, engine="manual", points=points, parallel_trials=1).trials
    assert (len(whole.curve), whole.curve[0][0], whole.curve[-1][0]) == (200, 0, 999)
    assert (diverged.state, len(diverged.curve), diverged.score) == ("pruned", 3, None)


@pytest.mark.parametrize(("n_jobs", "asks"), [(None, True), (None, False), (1, True)])
def test_a_person_stops_one_trial_and_the_search_goes_on(n_jobs, asks, tmp_path):
    def objective(params, trial):
        for step in range(6000 if params["x"] == 0 else 1):
            trial.report(1.0, step)
            if asks and trial.should_prune():
                break
            time.sleep(0.01)
        return params["x"]

    def stop_it():
        wait_until(lambda: workspace.database.query("SELECT 1 FROM events WHERE kind = 'curve'"))
        SteeringClient(workspace, workspace.runs()[0].id).send(StopTrial(0))

    workspace = Workspace(tmp_path)
    threading.Thread(target=stop_it, daemon=True).start()
    points = [{"x": 0, "y": 0}, {"x": 1, "y": 0}]
    result = optimize(objective, SPACE, engine="manual", points=points, workspace=tmp_path, n_jobs=n_jobs)
    assert [trial.state for trial in result.trials] == ["pruned", "complete"]
    assert "A person stopped 1 trial early." in run_methods(result.history)


def test_curves_reach_the_workbook_and_the_optuna_study(tmp_path):
    result = optimize(training(), SPACE, direction="minimize", n_trials=8)
    sheet = read_sheet(save_results(result, tmp_path, extras=["study"]), "Curves")
    points = [(trial.number, *point) for trial in result.trials for point in trial.curve]
    assert sheet.to_numpy() == pytest.approx(np.array(points))
    study = optuna.load_study(study_name="BayesOptuna", storage=f"sqlite:///{tmp_path}/BayesOptuna_study.db")
    assert [trial.intermediate_values for trial in study.trials] == [
        dict(trial.curve) for trial in result.trials
    ]
