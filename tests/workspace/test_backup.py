"""Backups, and workspaces of a newer format."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bayesoptuna import AutoMLConfig, InputError, run_automl_search
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result
from samples import mixed_table


def test_a_backup_made_during_a_search_is_a_workspace_that_resumes(tmp_path):
    config, source, copy = (
        AutoMLConfig(target="y", model_name="SVC", n_trials=8),
        tmp_path / "live",
        tmp_path / "copy",
    )
    finished = run_automl_search(mixed_table(), config.replace(seed=1), workspace=source)
    command = [Path(sys.executable).with_name("bayesoptuna"), "backup", copy, "--workspace", source]
    whole = run_automl_search(
        mixed_table(),
        config,
        lambda trial: trial.number == 3 and subprocess.run(command, check=True),
        workspace=source,
    )
    shutil.rmtree(source)
    restored = load_result(Workspace(copy), finished.run_id)
    assert list(restored.best_estimator.predict(restored.table)) == list(
        finished.best_estimator.predict(mixed_table())
    )
    assert Workspace(copy).run(whole.run_id).trial_count == 4
    assert (
        run_automl_search(mixed_table(), config, workspace=copy, resume=whole.run_id).trials == whole.trials
    )


def test_a_workspace_of_a_newer_format_is_refused_untouched(tmp_path):
    code = "from bayesoptuna.workspace.database import *; open_database(Path()).query('PRAGMA user_version = 999')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(InputError, match="newer BayesOptuna"):
        Workspace(tmp_path)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before
