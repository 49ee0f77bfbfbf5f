"""Deletes searches and tables permanently. Each function checks everything before it removes anything."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.current_user import check_may_delete, user_name
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace

COMPARED_WITH = """SELECT comparison_id, others.run_id FROM members JOIN members AS others USING (comparison_id)
WHERE members.run_id = ? AND others.rowid = (SELECT min(rowid) FROM members WHERE comparison_id = others.comparison_id)"""

log = logging.getLogger(__name__)


def delete_searches(workspace: Workspace, run_ids: Sequence[str], race_ids: Sequence[str] = ()) -> None:
    with _deleting(workspace):
        runs = [workspace.run(run_id) for run_id in run_ids]
        if any(run.race_id for run in runs):
            raise InputError("A comparison's searches can be deleted only all together.")
        races = list(map(Comparisons(workspace).get, race_ids))
        # A comparison of ticked runs has no author, and leaves its runs as they are.
        for ticked in (each for each in races if not each.is_race):
            for folder in workspace.folder_of(ticked.members[0].run.id).glob(f"downloads/{ticked.id}-*"):
                shutil.rmtree(folder)
            workspace.database.query("DELETE FROM comparisons WHERE id = ?", ticked.id)
        _delete(workspace, runs + [member.run for race in races if race.is_race for member in race.members])


def delete_tables(workspace: Workspace, table_ids: Sequence[str]) -> None:
    """Delete tables with all that holds their rows: other uploads of the same file, searches and predictions."""
    copies = {copy.id: copy for table_id in table_ids for copy in workspace.tables.copies(table_id)}
    for copy in copies.values():
        check_may_delete(copy.name, copy.author)
    dropped = [
        file.parent.parent
        for run in workspace.every_run()
        for file in workspace.new_rows_folder(run.id).glob("*/file/*")
        if any(workspace.tables.is_same_file(copy, file) for copy in copies.values())
    ]
    with _deleting(workspace):
        runs = [run for table_id in copies for run in workspace.runs_on(table_id)]
        _delete(workspace, runs, list(copies), dropped)


@contextmanager
def _deleting(workspace: Workspace) -> Iterator[None]:
    """A transaction for a deletion, so that no search can start or continue between the checks and the removal."""
    with workspace.database.transaction():
        yield
    # Notices can quote cells, and the write-ahead log would keep them.
    workspace.database.query("PRAGMA wal_checkpoint(TRUNCATE)")


def _delete(
    workspace: Workspace, runs: Sequence[Run], table_ids: Sequence[str] = (), dropped: Sequence[Path] = ()
) -> None:
    query, folders = workspace.database.query, [*dropped, *map(workspace.tables.folder_of, table_ids)]
    for run in runs:
        check_may_delete(run.name, run.author)
        if not run.has_ended:
            raise InputError(f"'{run.name}' is still running; stop it before deleting it.")
        folders.append(workspace.folder_of(run.id))
        # A comparison's downloads are kept with its first run.
        for comparison, other in query(COMPARED_WITH, run.id):
            folders += workspace.folder_of(other).glob(f"downloads/{comparison}-*")
    # The files go first: on a full disk, the database needs their room.
    for folder in filter(Path.exists, folders):
        shutil.rmtree(folder)
    for run in runs:
        query("DELETE FROM runs WHERE id = ?", run.id)
    for table_id in table_ids:
        query("DELETE FROM tables WHERE id = ?", table_id)
    query("DELETE FROM comparisons WHERE id NOT IN (SELECT comparison_id FROM members)")
    log.info("%r deleted the runs %s and the tables %s.", user_name(), [run.id for run in runs], table_ids)
