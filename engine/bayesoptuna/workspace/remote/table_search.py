"""Queues a search on a table that a program has uploaded."""

import time

from bayesoptuna.automl.prepare import prepare
from bayesoptuna.common.errors import InputError
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.data.io.parquet import load_parquet
from bayesoptuna.data.source import MAX_BYTES
from bayesoptuna.models.safe_params import check_safe_params
from bayesoptuna.workspace.queued_problem import queue_problem
from bayesoptuna.workspace.remote.messages import LONGEST_NAME, TableSearch, check_run_id
from bayesoptuna.workspace.store import Workspace

# The server's own options decide these.
NOT_FROM_ELSEWHERE = ("scheduler", "memory_limit")


def queue_table_search(workspace: Workspace, run_id: str, asked: TableSearch) -> None:
    """Check the search as the form's is checked, and queue it, unless there is a run with that id."""
    started, options = time.monotonic(), asked.read_options
    check_run_id(run_id)
    for name in NOT_FROM_ELSEWHERE:
        if asked.config.get(name) is not None:
            raise InputError(f"The server decides `{name}` for its searches; leave it unset.", name)
    config, stored = AutoMLConfig(**asked.config), workspace.tables.get(asked.table)
    if options is None:
        load_parquet(workspace.tables.path_of(stored).read_bytes(), MAX_BYTES)
    elif options.max_bytes > MAX_BYTES:
        options = options.replace(max_bytes=MAX_BYTES)
    problem = prepare(workspace.tables.load(stored.id, options), config, None, workspace.meta_records())
    check_safe_params(problem.setup.pipeline_space, problem.config.space or [])
    name = asked.name[:LONGEST_NAME] or problem.default_name()
    queue_problem(workspace, problem.begun_at(started), name, stored.id, options, run_id)
