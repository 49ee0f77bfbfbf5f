"""Ask and tell."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bayesoptuna import InputError, ParamSpec, Prior, Study, optimize, save_results
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from samples import read_sheet

SPACE = [ParamSpec("x", "float", -5, 5), ParamSpec("y", "float", -5, 5)]


def loss(params):
    return (params["x"] - 1) ** 2 + (params["y"] + 2) ** 2


def in_batches(open_study, batches):
    for _ in range(batches):
        for trial in [open_study().ask() for _ in range(3)][::-1]:
            open_study().tell(trial, loss(trial.params))
    return open_study().result()


def test_batches_told_backwards_find_the_optimum(tmp_path):
    study = Study(SPACE, direction="minimize")
    result = in_batches(lambda: study, 8)
    assert result.best_score < 0.05 and [trial.id for trial in result.trials[:4]] == [2, 1, 0, 5]
    assert list(read_sheet(save_results(result, tmp_path, extras=["report"]), "Trials")["id"][:3]) == [
        2,
        1,
        0,
    ]


@pytest.mark.parametrize("engine", ["auto", "optuna", "bayes_gp", "genetic", "random", "grid"])
def test_a_study_that_is_opened_anew_for_every_call_gives_the_same_trials(engine, tmp_path):
    settings = {"direction": "minimize", "engine": engine, "seed": 3}
    kept = Study(SPACE, **settings)
    reopened = in_batches(lambda: Study(SPACE, workspace=tmp_path, name="lab", **settings), 4)
    assert reopened.trials == in_batches(lambda: kept, 4).trials
    assert len({str(trial.params) for trial in reopened.trials}) == 12
    (run,) = Workspace(tmp_path).runs()
    assert (run.state, run.n_trials, run.best_score) == ("complete", None, reopened.best_score)


def test_another_process_tells_a_trial_by_its_id(tmp_path):
    study = Study(SPACE, workspace=tmp_path)
    first, second = study.ask(), study.ask()
    script = "import pickle, sys; pickle.load(sys.stdin.buffer).tell(1, 0.25)"
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(study), check=True)
    assert study.pending == [first] == Study(SPACE, workspace=tmp_path, resume=study.run_id).pending
    assert (study.result().best_params, study.result().best_score) == (second.params, 0.25)


def test_programs_that_ask_at_once_never_get_the_same_trial(tmp_path):
    def work(_):
        study = Study(SPACE, workspace=tmp_path, name="shared")
        for _ in range(5):
            trial = study.ask()
            study.tell(trial, loss(trial.params))

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, range(3)))
    trials = Study(SPACE, workspace=tmp_path, name="shared").result().trials
    assert sorted(trial.id for trial in trials) == [trial.number for trial in trials] == list(range(15))
    assert all(trial.score == loss(trial.params) for trial in trials)


def test_results_at_hand_take_the_place_of_the_first_trials():
    study = Study(SPACE, direction="minimize")
    for trial in optimize(loss, SPACE, engine="random", n_trials=25).trials:
        study.add(trial.params, trial.score)
    assert loss(study.ask().params) < study.result().best_score


def test_several_objectives_and_choices_that_json_lacks(tmp_path):
    shapes = [(1, 2), lambda: 1, lambda: 2]
    space = [ParamSpec("shape", "categorical", choices=shapes)]
    study = Study(space, {"a": "maximize", "b": "minimize"}, workspace=tmp_path)
    for _ in shapes:
        trial = study.ask()
        place = shapes.index(trial.params["shape"])
        study.tell(trial, {"a": place, "b": place % 2})
    assert [trial.params["shape"] for trial in study.result().pareto_trials] == [shapes[2]]
    with pytest.raises(InputError, match="Every point"):
        study.ask()


def test_steering_from_the_page_reaches_the_next_ask(tmp_path):
    study = Study(SPACE, workspace=tmp_path)
    client = SteeringClient(Workspace(tmp_path), study.run_id)
    client.try_point({"x": 4, "y": 3})
    assert study.ask().params == {"x": 4, "y": 3}
    client.give_prior(Prior(center={"x": -1, "y": -3}))
    assert study.ask().params == pytest.approx({"x": -1, "y": -3})
    assert len(study.result().history.steering.log) == 2


def test_mistakes_are_refused_and_lose_nothing(tmp_path):
    study = Study(SPACE, workspace=tmp_path, name="lab")
    trial, failed = study.ask(), study.ask()
    for call, message in [
        (lambda: study.tell(trial, "high"), "must return a number"),
        (lambda: study.tell(7, 1.0), "not handed out 7"),
        (lambda: study.tell(Study(SPACE, seed=1).ask(), 1.0), "not handed out"),
        (lambda: study.add({"x": 9, "y": 0}, 1.0), "outside"),
        (lambda: study.add({"x": 1}, 1.0), "no value for 'y'"),
        (lambda: Study(SPACE[:1], workspace=tmp_path, name="lab"), "another space"),
        (lambda: Study(SPACE, engine="cmaes"), "cannot use"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    study.tell(trial, 1.0)
    study.tell(trial, 1.0)
    with pytest.raises(InputError, match="another result"):
        study.tell(trial, 2.0)
    study.tell(failed, None)
    assert [(each.state, each.score) for each in study.result().trials] == [
        ("complete", 1.0),
        ("failed", None),
    ]
