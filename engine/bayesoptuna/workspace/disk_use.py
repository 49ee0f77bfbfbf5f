"""How many bytes each table and each run of a workspace takes."""

import os
from contextlib import suppress
from pathlib import Path

from bayesoptuna.workspace.store import Workspace


def bytes_by_table(workspace: Workspace) -> dict[str, int]:
    return {table.id: _size(workspace.tables.folder_of(table.id)) for table in workspace.tables.every()}


def bytes_by_run(workspace: Workspace) -> dict[str, int]:
    """The size of each run: its events, its model and its downloads."""
    events = workspace.database.query("SELECT run_id, sum(length(data)) FROM events GROUP BY run_id")
    return {run_id: size + _size(workspace.folder_of(run_id)) for run_id, size in events}


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total
