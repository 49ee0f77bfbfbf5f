"""Tuning a user's own function or estimator."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from bayesoptuna import AutoMLConfig, InputError, ParamSpec, optimize, run_automl_search, save_results
from bayesoptuna.workspace.store import Workspace
from samples import mixed_table, notices, plain_fold_scores, read_sheet

LINE = [ParamSpec("x", "float", -4, 4)]


def parabola(params):
    return (params["x"] - 1) ** 2 + 5


@pytest.mark.parametrize("engine", ["bayes_gp", "optuna", "cmaes", "genetic", "grid"])
def test_minimizing_keeps_the_functions_sign(engine):
    result = optimize(parabola, LINE, engine=engine, n_trials=40, direction="minimize")
    assert [trial.score for trial in result.trials] == [parabola(trial.params) for trial in result.trials]
    assert result.best_score == min(trial.score for trial in result.trials) == pytest.approx(5, abs=0.05)


def test_the_function_runs_here_unless_workers_are_asked_for():
    assert optimize(lambda _: os.getpid(), LINE, n_trials=1).best_score == os.getpid()
    assert optimize(lambda _: os.getpid(), LINE, n_trials=1, n_jobs=2).best_score != os.getpid()
    assert (
        optimize(parabola, LINE, n_trials=14, n_jobs=2).trials == optimize(parabola, LINE, n_trials=14).trials
    )
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent"):
        optimize(lambda _: lock.locked(), LINE, n_jobs=1)


def test_each_kind_of_failure_is_recorded():
    outcomes = {
        "fine": lambda: 1,
        "nan": lambda: np.nan,
        "none": lambda: None,
        "raises": lambda: 1 / 0,
        "hangs": lambda: time.sleep(99),
    }
    space = [ParamSpec("how", "categorical", choices=list(outcomes))]
    result = optimize(lambda params: outcomes[params["how"]](), space, engine="grid", trial_timeout=0.5)
    assert {trial.params["how"]: trial.error for trial in result.trials} == {
        "fine": None,
        "nan": "The score is nan, not a finite number.",
        "none": "TypeError: the objective must return a number, not None",
        "raises": "ZeroDivisionError: division by zero",
        "hangs": "Timed out: it needed more than 0.5 s.",
    }


def test_patience_ends_a_search_that_has_stopped_improving():
    result = optimize(parabola, LINE, engine="random", patience=7)
    assert len(result.trials) == result.best_trial.number + 1 + 7 and "no_improvement" in notices(result)


def test_manual_points_are_tried_in_order_and_checked():
    points = [{"x": 3}, {"x": -1.5}, {"x": 3.0}]
    assert [
        trial.params for trial in optimize(parabola, LINE, engine="manual", points=points).trials
    ] == points[:2]
    with pytest.raises(InputError, match="outside -4 to 4"):
        optimize(parabola, LINE, engine="manual", points=[{"x": 9}])
    config = AutoMLConfig(
        target="y", model_name="SVC", engine="manual", points=[{"C": 5e3}, {"kernel": "poly", "degree": 2}]
    )
    assert [trial.params for trial in run_automl_search(mixed_table(), config).trials] == list(config.points)


def test_confirm_top_scores_the_best_again_on_fresh_seeds():
    def lucky(params, seed):
        return params["x"] + (100 if (seed, params["x"]) == (0, 1) else seed)

    result = optimize(lucky, [ParamSpec("x", "int", 1, 5)], engine="grid", confirm_top=2)
    assert [(c.params["x"], c.mean, c.spread) for c in result.confirmed] == [(5, 8, 2**0.5), (1, 4, 2**0.5)]
    assert "confirmation_disagrees" in notices(result)


def test_confirm_top_scores_a_model_again_on_fresh_folds(tmp_path):
    result = run_automl_search(
        mixed_table(), AutoMLConfig(target="y", model_name="SVC", n_trials=5, confirm_top=3)
    )
    (again,) = [found for found in result.confirmed if found.number == result.best_trial.number]
    train, fresh = (
        result.table.iloc[result.train_rows],
        StratifiedKFold(5, shuffle=True, random_state=1_000_003),
    )
    assert again.scores[:5] == pytest.approx(
        cross_val_score(result.best_estimator, train, train["y"], cv=fresh)
    )
    assert len(read_sheet(save_results(result, tmp_path), "Confirmed")) == 3


CALLER = """
import os, sys, time
from bayesoptuna import ParamSpec, optimize
calls = []
def objective(params):
    calls.append(params)
    time.sleep(999 * (len(calls) > 12))
    return params["x"] * params["shape"][0]
space = [ParamSpec("x", "float", -4, 4), ParamSpec("shape", "categorical", choices=[(1, 2), (3,)])]
optimize(objective, space, n_trials=20, workspace=sys.argv[1], name="dies")
"""


def test_a_run_whose_caller_dies_is_interrupted_and_can_be_resumed(dashboard):
    workspace, calls = Workspace(dashboard.workspace), []
    space = [*LINE, ParamSpec("shape", "categorical", choices=[(1, 2), (3,)])]

    def objective(params):
        calls.append(params)
        return params["x"] * params["shape"][0]

    def wait_for(condition):
        for _ in range(1200):
            if found := [run for run in workspace.runs() if run.name == "dies" and condition(run)]:
                return found[0]
            time.sleep(0.05)
        raise AssertionError(workspace.runs())

    caller = subprocess.Popen([sys.executable, "-c", CALLER, workspace.path])
    again = {"workspace": workspace.path, "resume": wait_for(lambda run: run.trial_count == 12).id}
    with pytest.raises(InputError, match="still running"):
        optimize(objective, space, n_trials=20, **again)
    caller.send_signal(signal.SIGKILL)
    caller.wait()
    wait_for(lambda run: run.state == "interrupted")
    with pytest.raises(InputError, match="another seed"):
        optimize(objective, space, n_trials=20, seed=1, **again)
    resumed = optimize(objective, space, n_trials=20, **again)
    assert len(calls) == 8 and workspace.run(again["resume"]).state == "complete"
    assert resumed.trials == optimize(objective, space, n_trials=20).trials


def test_a_users_own_estimator_is_tuned_saved_and_repeated(tmp_path):
    own = make_pipeline(FunctionTransformer(lambda x: x * 2), PCA(), DecisionTreeClassifier())
    space = [
        ParamSpec("pca__n_components", "int", 1, 4),
        ParamSpec("decisiontreeclassifier__max_depth", "int", 1, 5),
    ]
    result = run_automl_search(
        mixed_table(), AutoMLConfig(target="y", space=space, n_trials=4, early_stop=False), estimator=own
    )
    for trial in result.trials:
        assert trial.fold_scores == pytest.approx(plain_fold_scores(result, trial.params))
    save_results(result, tmp_path)
    assert (
        subprocess.run([sys.executable, tmp_path / "repro_bayesoptuna.py"], capture_output=True).returncode
        == 0
    )
    with pytest.raises(InputError, match="needs a `space`"):
        run_automl_search(mixed_table(), AutoMLConfig(target="y"), estimator=own)
