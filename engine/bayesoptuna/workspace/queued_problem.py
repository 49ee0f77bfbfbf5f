"""Hands a problem from the job that queues it to the runner, so that a table is checked and split only once."""

import pickle
from contextlib import suppress
from pathlib import Path

import cloudpickle

from bayesoptuna.automl.prepare import prepare
from bayesoptuna.automl.problem import Problem
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import RunSpec, library_versions
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace

PROBLEM_FILE = "problem.pickle"


def queue_problem(
    workspace: Workspace, problem: Problem, name: str, table_id: str, options: ReadOptions | None, run_id: str
) -> None:
    """Queue a search for the runner, unless there is a run with `run_id` already."""

    def write(folder: Path) -> None:
        with (folder / PROBLEM_FILE).open("wb") as file:
            cloudpickle.dump(problem, file)

    if workspace.has_run(run_id):
        return
    opening = problem.opening_events()
    # The file only saves time, so a full disk is no reason to fail.
    with suppress(OSError):
        workspace.keep_files(run_id, write)
    try:
        workspace.create_run(name, opening, "runner", table_id, options, run_id)
    finally:
        workspace.sweep_up_after(run_id)


def problem_of(workspace: Workspace, run: Run, plan: RunSpec) -> Problem:
    """The problem that was queued. A resumed run, or one of a comparison, builds it again from its table."""
    path = workspace.folder_of(run.id) / PROBLEM_FILE
    try:
        if plan.versions == library_versions():
            # A power cut may have left the file empty or cut short.
            with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError), path.open("rb") as file:
                problem: Problem = pickle.load(file)
                return problem
    finally:
        discard_problem(workspace, run.id)
    assert isinstance(plan.config, AutoMLConfig)
    return prepare(workspace.table_of(run), plan.config)


def discard_problem(workspace: Workspace, run_id: str) -> None:
    (workspace.folder_of(run_id) / PROBLEM_FILE).unlink(missing_ok=True)
