"""Keeps the problem that the form's last check built, so that Start need not check a large table again."""

import json
import pickle
from contextlib import suppress
from functools import partial
from pathlib import Path

import cloudpickle

from bayesoptuna.automl.problem import Problem
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.table_store import write_cache
from bayesoptuna_dashboard.pages.new_search.form import Values

# A smaller table is checked in well under a second.
FEWEST_CELLS = 500_000


def keep_checked(workspace: Workspace, values: Values, ticket: str, problem: Problem) -> None:
    if problem.table.size >= FEWEST_CELLS:
        write_cache(_path(workspace, values, ticket), partial(cloudpickle.dump, problem))


def take_checked(workspace: Workspace, values: Values, ticket: str) -> Problem | None:
    """The problem that was kept for these values of the form with this `ticket`, if there is one."""
    if not values["table"]:
        return None
    path, problem = _path(workspace, values, ticket), None
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        with path.open("rb") as file:
            problem = pickle.load(file)
        path.unlink()
    return problem


def _path(workspace: Workspace, values: Values, ticket: str) -> Path:
    # The name is no part of a problem, and the forecast is what that check showed.
    settings = json.dumps([ticket, values | {"name": None, "forecast": None}], sort_keys=True)
    return workspace.tables.cache_path(workspace.tables.get(values["table"]).id, settings, ".pickle")
