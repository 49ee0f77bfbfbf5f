"""The same searches on Dask."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from distributed import Client

from bayesoptuna import AutoMLConfig, ParamSpec, optimize, run_automl_search
from bayesoptuna.search.execution.base import run_all
from bayesoptuna.search.execution.factory import pool_at
from bayesoptuna.workspace.runner.main import Runner
from bayesoptuna.workspace.runner.supervisor import RunnerOptions
from bayesoptuna.workspace.store import Workspace
from cluster import Cluster
from samples import mixed_table, queue_sample, wait_until

pytestmark = pytest.mark.slow

LINE = [ParamSpec("x", "float", 0, 1)]
CONFIG = AutoMLConfig(
    target="y", pipelines=["SVC", "RandomForestClassifier"], n_trials=8, cv=2, parallel_trials=4
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        running.add_worker(3)
        wait_until(lambda: not pool_at(running.address).blocked_reason)
        yield running
        # Or it would keep calling the scheduler while other tests run.
        pool_at(running.address).close()


def test_the_api_the_command_and_the_runner_give_the_local_trials(cluster, tmp_path):
    local = run_automl_search(mixed_table(), CONFIG)
    remote = run_automl_search(mixed_table(), CONFIG.replace(scheduler=cluster.address))
    assert (remote.trials, remote.test_score) == (local.trials, local.test_score)

    mixed_table().to_parquet(tmp_path / "table.parquet")
    (tmp_path / "settings.json").write_text(CONFIG.model_dump_json(exclude_defaults=True))
    line = f"run table.parquet --config settings.json --scheduler {cluster.address} --json"
    printed = subprocess.check_output(
        [Path(sys.executable).with_name("bayesoptuna"), *line.split()], cwd=tmp_path
    )
    assert json.loads(printed)["best_params"] == local.best_params

    workspace = Workspace(tmp_path / "workspace")
    run_id = queue_sample(workspace, model_name="SVR", n_trials=5)
    Runner(workspace, RunnerOptions(max_running=1, scheduler=cluster.address)).look_for_work()
    wait_until(lambda: workspace.run(run_id).has_ended)
    history = workspace.history(run_id)
    assert (
        history.trials
        == run_automl_search(workspace.table_of(workspace.run(run_id)), history.plan.config).trials
    )


def test_a_large_table_is_sent_once_for_the_trials_and_the_final_fit(cluster, monkeypatch):
    sent, scatter = [], Client.scatter
    monkeypatch.setattr(Client, "scatter", lambda *given, **named: sent.append(1) or scatter(*given, **named))
    table, config = (
        mixed_table("amount", 30_000),
        AutoMLConfig(target="y", model_name="LGBMRegressor", n_trials=5),
    )
    local = run_automl_search(table, config)
    remote = run_automl_search(table, config.replace(scheduler=cluster.address))
    assert (remote.trials, remote.test_score, len(sent)) == (local.trials, local.test_score, 1)


def test_data_is_sent_once_and_let_go_of_afterwards(cluster):
    with Client(cluster.address, set_as_default=False) as client:

        def held():
            return [key for keys in client.has_what().values() for key in keys if key.startswith("Payload")]

        wait_until(lambda: not held())
        with closing(pool_at(cluster.address).open_executor(bytes(100_000), None)) as executor:
            assert {result.value for result in run_all(executor, [len] * 6)} == {100_000}
            (first,) = held()
            run_all(executor, [len] * 6)
            assert held() == [first]
        wait_until(lambda: not held())


def test_a_time_out_or_a_crash_costs_only_its_trial(cluster):
    dask_worker = cluster.processes[1].pid

    def is_on_the_cluster():
        return dask_worker in [parent.pid for parent in psutil.Process().parents()]

    outcomes = {"hangs": lambda: time.sleep(600), "crashes": lambda: os._exit(1), "fine": is_on_the_cluster}
    space = [ParamSpec("how", "categorical", choices=list(outcomes))]
    settings = {"engine": "grid", "trial_timeout": 1, "scheduler": cluster.address}
    result = optimize(lambda params: outcomes[params["how"]](), space, **settings)
    assert {trial.params["how"]: trial.failure for trial in result.trials} == {
        "hangs": "timeout",
        "crashes": "crash",
        "fine": None,
    }
    assert result.best_score == 1


def test_a_lost_worker_is_made_up_for_by_a_new_one(cluster, tmp_path):
    def objective(params):
        (tmp_path / "begun").touch()
        while not (tmp_path / "replaced").exists():
            time.sleep(0.02)
        return -((params["x"] - 0.3) ** 2)

    def replace():
        wait_until((tmp_path / "begun").exists)
        cluster.kill(cluster.processes[1])
        wait_until(lambda: any("no workers" in notice.message for notice in said))
        (tmp_path / "replaced").touch()
        cluster.add_worker(2)

    said, settings = [], {"n_trials": 40, "parallel_trials": 16}
    threading.Thread(target=replace).start()
    result = optimize(objective, LINE, scheduler=cluster.address, on_notice=said.append, **settings)
    assert result.trials == optimize(objective, LINE, **settings).trials
    assert len({trial.params["x"] for trial in result.trials}) == 40
