"""The problem that Start builds is the one that the runner searches."""

import shutil

from bayesoptuna import AutoMLConfig, run_automl_search
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.workspace.queued_problem import PROBLEM_FILE, queue_problem
from bayesoptuna.workspace.runner.main import Runner
from bayesoptuna.workspace.runner.supervisor import RunnerOptions
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.samples import SAMPLES, add_sample
from samples import wait_until


def test_the_runner_needs_no_second_look_at_the_table(tmp_path):
    workspace, (file_name, sample) = Workspace(tmp_path), next(iter(SAMPLES.items()))
    table_id = add_sample(workspace, file_name)
    table = workspace.tables.load(table_id, ReadOptions())
    config = AutoMLConfig(target=sample.target, model_name="SVC", n_trials=4)
    queue_problem(workspace, prepare(table, config), "first", table_id, ReadOptions(), "run")
    shutil.rmtree(workspace.tables.folder_of(table_id))
    Runner(workspace, RunnerOptions(max_running=1)).look_for_work()
    wait_until(lambda: workspace.run("run").has_ended)
    assert workspace.history("run").trials == run_automl_search(table, config).trials
    assert not (workspace.folder_of("run") / PROBLEM_FILE).exists()
