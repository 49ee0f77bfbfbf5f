"""What a server that is left running must survive."""

import gc
import os
import re
import shutil
import signal
import threading
import time
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest
import requests
from playwright.sync_api import expect

from bayesoptuna import ParamSpec, optimize, run_automl_search
from bayesoptuna.automl.problem import Problem
from bayesoptuna.core.events import StateChange
from bayesoptuna.core.steering import Pause
from bayesoptuna.search.execution.base import Job, run_all
from bayesoptuna.search.execution.local import LocalPool
from bayesoptuna.search.execution.payload import Payload
from bayesoptuna.search.scheduler import QueuedRun, Scheduler
from bayesoptuna.workspace import disk_full
from bayesoptuna.workspace.run_queue import places
from bayesoptuna.workspace.runner import main
from bayesoptuna.workspace.runner.supervisor import RunnerOptions
from bayesoptuna.workspace.steering_client import SteeringClient
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from browser import Dashboard, assert_shows_each_trial_once, press, runner_of, wait_for_state, wait_for_trials
from samples import as_in_a_terminal, queue_sample, wait_until

pytestmark = pytest.mark.slow

LINE = [ParamSpec("x", "float", 0, 1)]
ENDLESS = {"model_name": "SVR", "engine": "random", "n_trials": 10**6, "cv": 2, "n_jobs": 1}
RECORD_NOTIFICATIONS = """window.Notification = class {
    static requestPermission = async () => "granted";
    constructor(title, { body }) { window.notified = [title, body]; }
}"""


def test_kills_during_the_final_fit_change_nothing(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    point = {"n_estimators": 400}
    settings = {"model_name": "ExtraTreesRegressor", "engine": "manual", "points": [point], "cv": 2}
    space = [ParamSpec("n_estimators", "int", 10, 400)]
    with Dashboard(workspace.path) as server:
        results = []
        for victim in ("nobody", "workers", "runner"):
            run_id = queue_sample(workspace, victim, space=space, **settings)
            while workspace.run(run_id).state in ("queued", "running"):
                time.sleep(0.005)
            runner = runner_of(server)
            workers = [worker for nursery in runner.children() for worker in nursery.children()]
            for process in {"nobody": [], "workers": workers, "runner": [runner]}[victim]:
                process.kill()
            assert victim == "nobody" or workspace.run(run_id).state == "finishing"
            wait_until(lambda run_id=run_id: workspace.run(run_id).has_ended)
            found = load_result(workspace, run_id)
            results.append(
                (found.trials, found.test_score, found.best_estimator.predict(found.table).tolist())
            )
    assert results[1:] == [results[0]] * 2


def test_searches_survive_kills_queue_in_turn_and_ctrl_c_leaves_no_process(page, tmp_path):
    workspace, options = Workspace(tmp_path / "workspace"), ("--max-running", "1")
    run_id = queue_sample(workspace, **ENDLESS)

    def goes_on():
        done = workspace.run(run_id).trial_count
        wait_until(lambda: workspace.run(run_id).trial_count > done + 10)

    with Dashboard(workspace.path, *options) as first:
        goes_on()
        assert requests.get(f"{first.address}/health").json() == {"runner": True, "disk": True}
        for nursery in runner_of(first).children():
            for worker in nursery.children():
                worker.kill()
        goes_on()
        runner_of(first).kill()
        goes_on()
        page.add_init_script(RECORD_NOTIFICATIONS)
        page.goto(f"{first.address}/runs/{run_id}")
        press(page, "Notify me")
        expect(page).to_have_title(re.compile("^0% · "))
        orphan = runner_of(first)
        first.process.kill()
        expect(page.locator("#offline")).to_be_visible()
        goes_on()
        second = Dashboard(workspace.path, *options, port=first.port, preexec_fn=as_in_a_terminal)
    with second:
        waiting = [queue_sample(workspace, model_name="Ridge", n_trials=2) for _ in range(2)]
        wait_until(lambda: not is_alive(orphan))
        goes_on()
        disturbed = workspace.history(run_id).trials
        expect(page.locator("#offline")).to_be_hidden()
        other_tab = page.context.new_page()
        other_tab.goto(f"{second.address}/runs/{waiting[1]}")
        wait_for_state(other_tab, "queued, place 2")
        workspace.request_stop(waiting[0])
        wait_for_state(other_tab, "queued, place 1")
        press(page, "Stop")
        wait_for_state(other_tab, "complete")
        page.wait_for_function("window.notified?.[1] === 'Stopped.'")
        history = workspace.history(run_id)
        wait_for_trials(page, len(history.trials))
        assert_shows_each_trial_once(page, len(history.trials))
        family = psutil.Process(second.process.pid).children(recursive=True)
        os.killpg(second.process.pid, signal.SIGINT)
        assert second.process.wait(30) == 0
    wait_until(lambda: not any(map(is_alive, family)))
    table = workspace.table_of(workspace.run(run_id))
    assert run_automl_search(table, history.plan.config, replay=disturbed).trials == disturbed
    assert "The runner ended with code -9" in (workspace.path / "logs" / "server.log").read_text()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_race_takes_one_place_and_a_paused_search_none():
    runs = [QueuedRun(f"repeat {n}", "race", "queued") for n in range(30)]
    runs += [QueuedRun(name, name, name) for name in ("paused", "queued")]
    assert Scheduler(1).admit(runs) == ["paused", *(f"repeat {n}" for n in range(12))]
    assert Scheduler(2).admit(runs)[-1] == "queued" and Scheduler(1).admit(runs, is_blocked=True) == [
        "paused"
    ]


def test_a_resumed_search_waits_for_a_place_and_keeps_its_trials(tmp_path):
    workspace = Workspace(tmp_path)
    first, second = (queue_sample(workspace, **ENDLESS) for _ in range(2))
    carrier = main.Runner(workspace, RunnerOptions(max_running=1))

    def come_to(*wanted):
        def have_come():
            carrier.look_for_work()
            return tuple(workspace.run(run_id).state for run_id in (first, second)) == wanted

        wait_until(have_come, 30)

    come_to("running", "queued")
    SteeringClient(workspace, first).send(Pause(True))
    come_to("paused", "running")
    SteeringClient(workspace, first).send(Pause(False))
    come_to("queued", "running")
    done, others = (workspace.run(run_id).trial_count for run_id in (first, second))
    wait_until(lambda: carrier.look_for_work() or workspace.run(second).trial_count > others + 20)
    assert workspace.run(first).trial_count == done and places(workspace.database) == {first: 1}
    workspace.request_stop(second)
    come_to("running", "stopped")
    wait_until(lambda: workspace.run(first).trial_count > done + 5)
    workspace.request_stop(first)
    come_to("stopped", "stopped")
    resumed, calm = (workspace.history(run_id).trials for run_id in (first, second))
    assert all(one == other for one, other in zip(resumed, calm, strict=False))


def test_a_small_search_is_not_stuck_behind_a_long_job():
    pool, never = LocalPool(), threading.Event()
    pool.keep_a_spare()
    with (
        closing(pool.open_executor(None, 1, share_group="long")) as long,
        closing(pool.open_executor(None, 1, share_group="small")) as small,
    ):
        long.submit(Job(lambda _: time.sleep(600), lambda _: never.set()))
        wait_until(lambda: long.own.running)
        assert [result.value for result in run_all(small, [lambda _: 1] * 3)] == [
            1
        ] * 3 and not never.is_set()


def test_a_trial_that_crashes_or_passes_the_memory_limit_fails_alone():
    outcomes = {
        "fine": lambda: 1,
        "crashes": lambda: os.kill(os.getpid(), signal.SIGKILL),
        "greedy": lambda: (np.ones(30_000_000), time.sleep(60)),
        "fine too": lambda: 2,
    }
    space, points = (
        [ParamSpec("how", "categorical", choices=list(outcomes))],
        [{"how": how} for how in outcomes],
    )
    result = optimize(
        lambda params: outcomes[params["how"]](), space, engine="manual", points=points, memory_limit=0.1
    )
    assert [trial.failure for trial in result.trials] == [None, "crash", "memory", None]
    assert "more than 0.1 GB" in result.trials[2].error


def test_workers_do_not_share_their_random_numbers():
    def noisy(_):
        time.sleep(0.05)
        return np.random.random()

    assert (
        len({trial.score for trial in optimize(noisy, LINE, engine="random", n_trials=8, n_jobs=2).trials})
        == 8
    )


@pytest.mark.parametrize(("more_starts", "ending"), [(0, "complete"), (10, "failed")])
def test_a_search_that_may_be_ending_the_runner_waits_and_can_be_stopped(
    tmp_path, monkeypatch, more_starts, ending
):
    monkeypatch.setattr(main, "FIRST_WAIT_SECONDS", 0.2)
    workspace = Workspace(tmp_path)
    run_id = queue_sample(workspace, model_name="Ridge", n_trials=1)
    for _ in range(main.FRUITLESS_STARTS + more_starts):
        workspace.count_start(run_id)
    main.Runner(workspace, RunnerOptions(max_running=1)).look_for_work()
    wait_until(lambda: any("keeps ending" in event.data for event in workspace.events.of_run(run_id)))
    if more_starts:
        workspace.request_stop(run_id)
    wait_until(lambda: workspace.run(run_id).has_ended)
    assert workspace.run(run_id).state == ending


def test_a_full_disk_pauses_the_search_until_there_is_room(tmp_path, monkeypatch):
    workspace, said, record = Workspace(tmp_path), [], Workspace.record
    room = shutil.disk_usage(tmp_path)

    def cramped(self, run_id, event, is_best=False):
        """SQLite itself refuses to grow, for as long as the reserve takes up the last of the disk."""
        is_full = getattr(event, "number", 0) >= 5 and not said and (tmp_path / "reserve").exists()
        self.database.query(f"PRAGMA max_page_count = {1 if is_full else 10**6}")
        if is_full:
            monkeypatch.setattr(disk_full.shutil, "disk_usage", lambda _: room._replace(free=0))
        record(self, run_id, event, is_best)

    def make_room(notice):
        said.append((notice.message, workspace.runs()[0].state))
        monkeypatch.setattr(disk_full.shutil, "disk_usage", lambda _: room)

    monkeypatch.setattr(Workspace, "record", cramped)
    result = optimize(lambda params: params["x"], LINE, n_trials=60, workspace=tmp_path, on_notice=make_room)
    assert said == [(disk_full.FULL_DISK, "paused")]
    history = workspace.history(result.run_id)
    assert history.trials == optimize(lambda params: params["x"], LINE, n_trials=60).trials
    assert history.status == StateChange("complete")


@pytest.mark.parametrize("engine", ["auto", "optuna"])
def test_the_runner_lets_go_of_a_table_without_waiting_for_the_garbage_collector(tmp_path, engine):
    workspace = Workspace(tmp_path)
    run_id = queue_sample(workspace, model_name="Ridge", engine=engine, n_trials=4, cv=2)
    carrier = main.Runner(workspace, RunnerOptions(max_running=1))

    def holders():
        return {id(each) for each in gc.get_objects() if type(each) in (Problem, Payload)}

    def has_ended():
        carrier.look_for_work()
        return workspace.run(run_id).has_result

    gc.collect()
    gc.disable()
    try:
        before = holders()
        wait_until(has_ended)
        wait_until(lambda: holders() <= before, 20)
    finally:
        gc.enable()
