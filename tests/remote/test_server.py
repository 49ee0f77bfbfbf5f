"""Programs that have only a server's address and a token, against a real server with logins."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import joblib
import optuna
import pytest
import requests
from playwright.sync_api import expect

from bayesoptuna import (
    AutoMLConfig,
    InputError,
    OptunaCallback,
    ParamSpec,
    Study,
    compare,
    optimize,
    run_automl_search,
    save_results,
)
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.events import RunSpec, StateChange
from bayesoptuna.core.steering import Pause, Steer
from bayesoptuna.core.trial import Trial
from bayesoptuna.workspace.remote import outbox, sender
from bayesoptuna.workspace.remote.messages import SentEvent
from bayesoptuna.workspace.runner import main as runner
from bayesoptuna.workspace.runner.supervisor import RunnerOptions
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace, new_id
from bayesoptuna.workspace.stored_result import load_result
from bayesoptuna_dashboard.auth.accounts import Accounts
from browser import Dashboard, fill, press, serious_flaws, wait_for_state, wait_for_trials
from samples import ROOT, as_in_a_terminal, mixed_table, notices, read_sheet, run_script, wait_until

pytestmark = pytest.mark.slow

PASSWORD = "a long enough password"
SPACE = [ParamSpec("x", "float", 0, 1)]
RIDGE = AutoMLConfig(target="y", model_name="Ridge", n_trials=3)
COMMAND = Path(sys.executable).with_name("bayesoptuna")
# Trial n lasts until a file called n appears.
SCRIPT = """
import itertools, pathlib, sys, time
from bayesoptuna import ParamSpec, optimize

numbers = itertools.count()

def train(params, trial):
    number = next(numbers)
    for step in itertools.count():
        trial.report(params["x"] + 1 / (1 + step), step)
        if trial.should_prune() or pathlib.Path(str(number)).exists():
            return {"loss": params["x"], "<b>steps": step}
        time.sleep(0.05)

def say(trial):
    print(trial.state, trial.score, flush=True)

space = [ParamSpec("x", "float", 0, 1)]
optimize(train, space, direction={"loss": "minimize"}, n_trials=4, early_stop=False, on_trial=say, workspace=sys.argv[1])
"""
DRAWN_STEP = "number => new Map(JSON.parse(document.querySelector('#curves-chart').dataset.steps ?? '[]')).get(number) ?? -1"


class Team:
    """A server with logins, which can be ended and started again on the same port."""

    def __init__(self, folder):
        self.workspace, self.port = Workspace(folder), 0
        self.accounts = Accounts(self.workspace.database)
        for name, role in (("member", "member"), ("other", "member"), ("viewer", "viewer")):
            self.accounts.add(name, role, PASSWORD)
        self.start()

    def start(self):
        self.server = Dashboard(self.workspace.path, "--behind-proxy", port=self.port)
        self.address, self.port = self.server.address, self.server.port

    def end(self):
        self.server.__exit__()

    def token(self, account="member"):
        return self.accounts.tokens.make(account, new_id())

    def send(self, run_id, events, account="member", **batch):
        sent = [each if isinstance(each, dict) else SentEvent.of(each).model_dump() for each in events]
        return requests.post(
            f"{self.address}/api/v1/runs/{run_id}/events",
            json.dumps({"writer": new_id(), "events": sent} | batch),
            headers={"Authorization": f"Bearer {self.token(account)}", "Content-Type": "application/json"},
        )


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("team") / "workspace")
    yield team
    team.end()


@pytest.fixture(autouse=True)
def _as_a_member(team, monkeypatch, tmp_path):
    monkeypatch.setenv("BAYESOPTUNA_TOKEN", team.token())
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def log_in(page, address, name):
    page.goto(address)
    fill(page, "Name", name)
    fill(page, "Password", PASSWORD)
    press(page, "Log in")


def make_token(page, name):
    fill(page, "Name", name)
    press(page, "Make token")
    return page.locator("#token-secret").inner_text()


def test_a_script_draws_its_curves_through_a_restart_of_the_server(team, page, tmp_path):
    def wait_for_more_of(number):
        drawn = page.evaluate(DRAWN_STEP, number)
        page.wait_for_function(f"({DRAWN_STEP})({number}) > {drawn + 3}")

    log_in(page, f"{team.address}/tokens", "member")
    token = make_token(page, "<i>laptop")
    assert not serious_flaws(page)
    earlier = len(team.workspace.runs())
    command, environment = (
        [sys.executable, "-c", SCRIPT, team.address],
        os.environ | {"BAYESOPTUNA_TOKEN": token},
    )
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as script:
        try:
            wait_until(lambda: len(team.workspace.runs()) > earlier)
            run = team.workspace.runs()[0]
            page.goto(f"{team.address}/runs/{run.id}#trials")
            press(page, "Stop trial 0")
            wait_for_more_of(1)
            team.end()
            Path("1").touch()
            said = [script.stdout.readline() for _ in range(2)]
            team.start()
            wait_for_trials(page, 2)
            wait_for_more_of(2)
            assert not serious_flaws(page)
        finally:
            for name in "0123":
                Path(name).touch()
        said += script.stdout.readlines()
    wait_for_state(page, "complete")
    history = team.workspace.history(run.id)
    assert [f"{trial.state} {trial.score}\n" for trial in history.trials] == said and run.author == "member"
    assert [trial.state for trial in history.trials] == ["pruned", "complete", "complete", "complete"]
    assert not team.workspace.database.query("SELECT 1 FROM events WHERE kind = 'curve'")
    assert not list(tmp_path.glob(".bayesoptuna-unsent/*"))
    expect(page.get_by_role("columnheader", name="<b>steps")).to_be_attached()

    page.goto(f"{team.address}/tokens")
    page.get_by_role("row").filter(has_text="<i>laptop").get_by_role("button", name="Revoke").click()
    expect(page.locator("#token-list")).not_to_contain_text("laptop")
    refused = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "has been revoked" in refused.stderr and token not in refused.stderr


def test_a_viewers_token_reads_but_cannot_write(team, page, monkeypatch):
    run_id = optimize(lambda params: params["x"], SPACE, n_trials=2, workspace=team.address).run_id
    log_in(page, f"{team.address}/tokens", "viewer")
    monkeypatch.setenv("BAYESOPTUNA_TOKEN", token := make_token(page, "mine"))
    with pytest.raises(InputError, match="can only watch"):
        optimize(lambda params: params["x"], SPACE, workspace=team.address)

    def status(method, path):
        return requests.request(
            method, team.address + path, headers={"Authorization": f"Bearer {token}"}
        ).status_code

    assert status("GET", f"/api/runs/{run_id}/events") == 200
    of_run = f"/api/v1/runs/{run_id}"
    written = [("POST", f"{of_run}/events"), ("POST", f"{of_run}/stop"), ("PUT", "/api/tables")]
    assert {
        status(*each) for each in (*written, ("GET", f"{of_run}/model"), ("GET", f"{of_run}/events"))
    } == {403}
    assert status("POST", "/_dash-update-component") == 401
    team.accounts.set_password("viewer", PASSWORD)
    assert status("GET", "/api/runs") == 401


def test_steering_and_stop_reach_a_function_which_can_then_be_resumed(team):
    def objective(params):
        time.sleep(0.02)
        return params["x"]

    def steer():
        wait_until(lambda: any(run.name == "steered" and run.trial_count for run in team.workspace.runs()))
        run_id = team.workspace.runs()[0].id
        SteeringClient(team.workspace, run_id).try_point({"x": 0.125})
        wait_until(lambda: any(trial.score == 0.125 for trial in team.workspace.history(run_id).trials))
        team.workspace.request_stop(run_id)

    threading.Thread(target=steer, daemon=True).start()
    settings = {"workspace": team.address, "name": "steered", "engine": "random"}
    stopped = optimize(objective, SPACE, n_trials=5000, **settings)
    assert stopped.history.status.state == "stopped" and len(stopped.history.steering.points) == 1
    count = len(stopped.trials) + 12
    resumed = optimize(objective, SPACE, n_trials=count, resume=stopped.run_id, **settings)
    assert team.workspace.history(stopped.run_id).trials == resumed.trials and len(resumed.trials) == count
    assert team.workspace.run(stopped.run_id).best_score == max(trial.score for trial in resumed.trials)


def test_what_a_program_could_not_send_before_it_ended_is_sent_later(team, monkeypatch):
    monkeypatch.setattr(sender, "LAST_WAIT_SECONDS", 0)

    def end_the_server(trial):
        if trial.number == 1:
            team.end()

    try:
        result = optimize(
            lambda params: params["x"],
            SPACE,
            engine="random",
            n_trials=250,
            workspace=team.address,
            on_trial=end_the_server,
        )
    finally:
        team.start()
    assert "bayesoptuna send" in notices(result)["not_sent"].advice
    subprocess.run([COMMAND, "send", team.address], check=True)
    assert team.workspace.history(result.run_id).trials == result.trials
    assert team.workspace.run(result.run_id).state == "complete" and not list(
        outbox.FOLDER.expanduser().iterdir()
    )


def test_a_study_and_optunas_callback_work_by_address(team, monkeypatch):
    trial = Study(SPACE, workspace=team.address, name="lab").ask()
    monkeypatch.setenv("BAYESOPTUNA_TOKEN", team.token("other"))
    (study := Study(SPACE, workspace=team.address, name="lab")).tell(trial.id, 0.5)
    assert team.workspace.history(study.run_id).best.params == trial.params
    team.workspace.request_stop(study.run_id)
    wait_until(lambda: team.workspace.run(study.run_id).state == "stopped")
    study.ask()
    assert team.workspace.run(study.run_id).state == "running"

    theirs = optuna.create_study()
    theirs.optimize(
        lambda each: each.suggest_float("x", 0, 1), 5, callbacks=[OptunaCallback(team.address, "theirs")]
    )
    run = team.workspace.runs()[0]
    assert (run.name, run.state, run.best_score) == ("theirs", "complete", theirs.best_value)


def test_a_tables_search_gives_what_it_would_here(team):
    table, seen = mixed_table("amount"), []
    there, here = (
        run_automl_search(table, RIDGE, seen.append, workspace=team.address),
        run_automl_search(table, RIDGE),
    )
    assert there.trials == seen == here.trials and there.estimate == here.estimate
    assert list(there.best_estimator.predict(table)) == list(here.best_estimator.predict(table))
    run = team.workspace.run(there.run_id)
    assert (run.owner, run.author) == ("runner", "member")


def test_the_command_saves_the_servers_result_and_ctrl_c_stops_its_search(team, tmp_path):
    mixed_table("binary").to_csv("loans.csv", index=False, sep=";")
    options = [
        "--target",
        "y",
        "--model",
        "SVC",
        "--trials",
        "1000000",
        "--out",
        "out",
        "--workspace",
        team.address,
    ]
    with subprocess.Popen([COMMAND, "run", "loans.csv", *options], preexec_fn=as_in_a_terminal) as command:
        wait_until(
            lambda: any(run.table_name == "loans.csv" and run.trial_count for run in team.workspace.runs())
        )
        time.sleep(0.5)
        command.send_signal(signal.SIGINT)
    assert team.workspace.runs()[0].state == "stopped" and command.returncode == 130
    assert set(joblib.load("out/model.joblib").predict(mixed_table("binary"))) == {"yes", "no"}
    assert f"All {team.workspace.runs()[0].trial_count} trials" in run_script(tmp_path / "out")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "absent"}, "absent"),
        (
            {"space": [ParamSpec("n_jobs", "int", 1, 2)], "model_name": "KNeighborsRegressor"},
            "cannot be set here",
        ),
        ({"metric": lambda *_: 0.0}, "none of your code"),
        ({"memory_limit": 1000}, "The server decides"),
    ],
)
def test_a_search_that_the_server_will_not_run_is_refused_with_the_cause(settings, message, team):
    before = len(team.workspace.runs())
    with pytest.raises(InputError, match=message):
        run_automl_search(mixed_table("amount"), RIDGE.replace(**settings), workspace=team.address)
    assert len(team.workspace.runs()) == before


def test_an_address_never_becomes_a_folder(team, tmp_path):
    for workspace in (Path(team.address), team.address.removeprefix("http://")):
        with pytest.raises(InputError, match="not a folder"):
            optimize(lambda params: params["x"], SPACE, workspace=workspace)
    with pytest.raises(InputError, match="comparison"):
        compare(mixed_table("amount"), RIDGE, engines=["random", "auto"], workspace=team.address)
    assert not list(tmp_path.iterdir())


def test_a_batch_is_taken_once_and_bad_ones_change_nothing(team):
    run_id, writer = new_id(), new_id()
    plan, trial = RunSpec(SearchSettings(space=SPACE), "loss"), Trial(0, "complete", {"x": 0.5}, 1.0, [1.0])
    for _ in range(2):
        assert team.send(run_id, [plan, trial], writer=writer).json() == {"steering": [], "stop": False}
    second = SentEvent.of(trial).data | {"number": 1}
    for events, batch, status in [
        ([trial], {}, 409),
        ([], {"first": 5}, 409),
        ([], {"account": "other"}, 400),
        ([{"kind": "trial", "data": second}, {"kind": "lesson", "data": {}}], {}, 400),
        ([{"kind": "trial", "data": second | {"score": float("nan")}}], {}, 400),
        ([{"kind": "trial", "data": second | {"elapsed": "inf"}}], {}, 400),
        ([{"kind": "trial", "data": second | {"error": "x" * 11_000_000}}], {}, 413),
        ([{"kind": "trial", "data": second}] * 101, {}, 400),
    ]:
        answer = team.send(run_id, events, **batch)
        assert (answer.status_code, "error" in answer.json()) == (status, True)
    assert team.workspace.history(run_id).trials == [trial] and team.workspace.outline(run_id).plan.own_code
    assert team.send(new_id(), [trial]).status_code == 404
    assert team.send(new_id(), [RunSpec(RIDGE.replace(space=SPACE), "r2")]).status_code == 400


def test_a_silent_program_is_interrupted_and_goes_on_when_it_is_heard_again(team, monkeypatch):
    run_id, writer = new_id(), new_id()
    paused = [StateChange("running"), Steer(Pause(True), 0), StateChange("paused")]
    team.send(run_id, [RunSpec(SearchSettings(space=SPACE), "loss"), *paused], writer=writer)
    with pytest.raises(InputError, match="still running"):
        optimize(lambda params: params["x"], SPACE, workspace=team.address, resume=run_id)
    team.workspace.request_stop(run_id)
    watcher = runner.Runner(team.workspace, RunnerOptions(max_running=1))
    watcher._detect_silent_sender(run_id)
    assert not team.workspace.run(run_id).has_ended
    monkeypatch.setattr(runner, "SILENT_SECONDS", 0)
    watcher._detect_silent_sender(run_id)
    assert team.workspace.run(run_id).state == "interrupted"
    assert team.send(run_id, [], writer=writer, first=4).json()["stop"]
    assert team.workspace.run(run_id).state == "paused" and team.workspace.outline(run_id).steering.is_paused


def test_the_manuals_example_makes_a_run_whose_results_can_be_saved(team, tmp_path):
    body = json.loads((ROOT / "docs" / "remote.md").read_text("utf-8").split("```json")[1].split("```")[0])
    run_id = new_id()
    assert team.send(run_id, **body).ok
    result = load_result(team.workspace, run_id)
    assert read_sheet(save_results(result, tmp_path, extras=["report"]), "Best").values.tolist() == [
        [0.4, 0.5]
    ]
