"""Points to try, pauses and more trials, sent through a real workspace."""

import threading
import time

import pytest

from bayesoptuna import AutoMLConfig, InputError, ParamSpec, Prior, optimize, run_automl_search, save_results
from bayesoptuna.core.steering import Pause, Withdraw, load_steering
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.results.analysis.methods_text import run_methods
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from samples import mixed_table, notices, queue_sample, read_sheet

PLANE = [ParamSpec("x", "float", -5, 5), ParamSpec("n", "int", 1, 9)]
POINTS = [{"x": place / 10, "n": 1} for place in range(40)]


def bowl(params):
    return -((params["x"] - 2) ** 2) - abs(params["n"] - 6)


def at_trials(workspace, **actions):
    """An `on_trial` that calls `after_3` with the run's helm after trial 3, and so on."""

    def act(trial):
        if action := actions.get(f"after_{trial.number}"):
            action(SteeringClient(workspace, workspace.runs()[0].id))

    return act


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_tries_a_requested_point_and_carries_on_as_if_it_had_never_ended(engine, tmp_path):
    workspace = Workspace(tmp_path)
    settings = {
        "engine": engine,
        "points": POINTS,
        "grid_points": 7,
        "parallel_trials": 3,
        "workspace": tmp_path,
    }
    request = {"after_4": lambda client: client.try_point({"x": -4.25, "n": 8})}
    # The budget is raised once while it runs, with the last trials already begun, and once after its end.
    more = {"after_10": lambda client: client.add_budget(4, "trials")}
    ended = optimize(bowl, PLANE, n_trials=12, on_trial=at_trials(workspace, **request, **more), **settings)
    assert len(ended.trials) == 17 and ended.trials[7].params == {"x": -4.25, "n": 8}
    continued = optimize(bowl, PLANE, n_trials=22, resume=ended.run_id, **settings)
    early = {"after_0": lambda client: [client.add_budget(more, "trials") for more in (4, 5)]}
    unbroken = optimize(
        bowl, PLANE, n_trials=12, on_trial=at_trials(workspace, **request, **early), **settings
    )
    assert (
        continued.trials == unbroken.trials and len({repr(trial.params) for trial in unbroken.trials}) == 22
    )


def test_a_request_is_checked_and_gets_its_trial_even_past_the_budget(tmp_path):
    def requests(client):
        for params, words in (
            ({"x": 9}, "outside -5 to 5"),
            ({"z": 1}, "called 'z'"),
            ({}, "had those parameters"),
        ):
            with pytest.raises(InputError, match=words):
                client.try_point(params)
        with pytest.raises(InputError, match="no limit on seconds"):
            client.add_budget(5, "seconds")
        client.try_point({"x": 0.125})

    result = optimize(
        bowl, PLANE, n_trials=4, workspace=tmp_path, on_trial=at_trials(Workspace(tmp_path), after_3=requests)
    )
    best = max(result.trials[:4], key=lambda trial: trial.score)
    assert [trial.params for trial in result.trials[4:]] == [{"x": 0.125, "n": best.params["n"]}]


@pytest.mark.parametrize("n_jobs", [None, 1])
def test_a_pause_holds_the_trials_and_the_clock_and_changes_nothing(tmp_path, n_jobs):
    workspace, seen = Workspace(tmp_path), []

    def resume_later(client):
        while (run := workspace.runs()[0]).state != "paused":
            time.sleep(0.01)
        time.sleep(0.6)
        seen.append((run.trial_count, workspace.runs()[0].trial_count, time.monotonic()))
        client.send(Pause(False))

    def pause(client):
        client.send(Pause(True))
        threading.Thread(target=resume_later, args=(client,)).start()

    started = time.monotonic()
    result = optimize(
        bowl,
        PLANE,
        n_trials=12,
        n_jobs=n_jobs,
        workspace=tmp_path,
        on_trial=at_trials(workspace, after_3=pause),
    )
    ((before, after, _),) = seen
    assert before <= after <= 5 and result.trials == optimize(bowl, PLANE, n_trials=12).trials
    assert result.trials[-1].elapsed < time.monotonic() - started - 0.5


def test_patience_does_not_end_a_search_that_owes_a_point(tmp_path):
    request = at_trials(Workspace(tmp_path), after_2=lambda client: client.try_point({"x": 0.5}))
    result = optimize(lambda _: 1.0, PLANE, engine="random", patience=3, workspace=tmp_path, on_trial=request)
    assert result.trials[-1].params["x"] == 0.5


@pytest.mark.parametrize(
    ("model", "space", "point"),
    [
        ("LogisticRegression", None, {"C": 1.0}),
        ("RandomForestClassifier", [ParamSpec("n_estimators", "int", 2, 300)], {"n_estimators": 30}),
        ("RandomForestClassifier", [ParamSpec("n_estimators", "int", 2, 300)], {"n_estimators": 300}),
    ],
)
def test_a_request_and_a_sweep_do_not_crowd_each_other_out(tmp_path, model, space, point):
    config = AutoMLConfig(target="y", model_name=model, space=space, n_trials=4, parallel_trials=1, cv=2)
    request = at_trials(Workspace(tmp_path), after_0=lambda client: client.try_point(point))
    trials = run_automl_search(mixed_table(), config, request, workspace=tmp_path).trials
    finished = [repr(trial.params) for trial in trials if trial.state != "pruned"]
    assert trials[1].params == point and len(trials) == 5 and len(set(finished)) == len(finished)


def test_a_search_that_ran_out_of_patience_gets_it_anew():
    settings = {"engine": "random", "patience": 3}
    first = optimize(lambda _: 1.0, PLANE, n_trials=50, **settings)
    again = optimize(lambda _: 1.0, PLANE, n_trials=60, resume=first, **settings)
    assert (len(first.trials), len(again.trials)) == (4, 7)
    with pytest.raises(InputError, match="already has 7 trials"):
        optimize(lambda _: 1.0, PLANE, n_trials=5, resume=again, **settings)


def test_all_steering_is_exported_and_a_replay_gives_the_same_trials(tmp_path):
    workspace, table, given = Workspace(tmp_path / "workspace"), mixed_table("amount"), []
    config = AutoMLConfig(
        target="y",
        model_name="GradientBoostingRegressor",
        n_trials=16,
        cv=3,
        priors=[Prior(center={"max_depth": 2})],
    )
    steer = at_trials(
        workspace,
        after_2=lambda client: given.append(
            client.give_prior(Prior(center={"learning_rate": 0.02}, width=0.03))
        ),
        after_6=lambda client: client.try_point({"n_estimators": 11, "max_depth": 7}),
        after_8=lambda client: client.send(Withdraw(given[0].id)),
    )
    first = run_automl_search(table, config, steer, workspace=workspace.path)
    assert first.trials[8].state == "complete" and first.trials[8].params["n_estimators"] == 11
    assert 2 in {trial.prior for trial in first.trials[4:10]} - {trial.prior for trial in first.trials[10:]}
    assert "test_looked_at_again" not in notices(first)

    result = run_automl_search(table, config.replace(n_trials=19), workspace=workspace.path, resume=first)
    assert "looked at 2 times" in str(notices(result)["test_looked_at_again"])
    assert "learning_rate=0.02" in run_methods(result.history) and "scored 2 times" in run_methods(
        result.history
    )
    sheet = read_sheet(save_results(result, tmp_path / "out"), "Steering")
    assert list(zip(sheet["from trial"], sheet["action"], strict=True)) == [
        (0, "gave prior 1"),
        (4, "gave prior 2"),
        (8, "set the budget"),
        (8, "asked for a point"),
        (10, "withdrew prior 2"),
        (17, "set the budget"),
    ]
    steering = load_steering(tmp_path / "out" / "repro_inputs" / "steering.json")
    again = run_automl_search(table, config, replay=result.trials, steering=steering)
    assert again.trials == result.trials and "test_looked_at_again" in notices(again)


def test_a_stop_that_follows_a_resume_is_not_lost(tmp_path):
    workspace = Workspace(tmp_path)
    run_id = queue_sample(workspace, model_name="Ridge", n_trials=5)
    workspace.lifecycle(run_id).pause()
    workspace.request_stop(run_id)
    workspace.lifecycle(run_id).queue()
    assert workspace.commands.is_waiting(run_id, "stop")
