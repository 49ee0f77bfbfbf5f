"""Makes a consistent copy of a workspace, even while searches run."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from bayesoptuna.common.errors import InputError
from bayesoptuna.workspace.database import FILE_NAME, require_workspace

TRIES = 5
TABLES = "SELECT id FROM tables WHERE is_whole"
LAST_STATES = (
    "SELECT run_id, max(events.id) FROM events JOIN runs ON runs.id = run_id "
    "WHERE kind != 'trial' AND kind = 'state' AND state IN ('complete', 'stopped') GROUP BY run_id"
)


def back_up(source: Path, destination: Path) -> None:
    require_workspace(source)
    if destination.exists():
        raise InputError(f"{destination} exists; name a new folder for the backup.")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        for _ in range(TRIES):
            with tempfile.TemporaryDirectory(prefix=".unfinished", dir=destination.parent) as staging:
                if _copy(source.expanduser(), Path(staging, "copy")):
                    Path(staging, "copy").rename(destination)
                    return
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"The backup cannot be written to {destination}: {error}.") from error
    raise InputError("Searches kept being deleted or continued during the backup; try again.")


def _copy(source: Path, folder: Path) -> bool:
    """Copy a snapshot of the database, then its files. Returns False if one of those changed or vanished meanwhile."""
    folder.mkdir(mode=0o700)
    # Not as a `Workspace`, which would upgrade the original's format.
    with (
        closing(sqlite3.connect(source / FILE_NAME, timeout=30)) as live,
        closing(sqlite3.connect(folder / FILE_NAME)) as copy,
    ):
        live.backup(copy)
        tables, ended = (set(copy.execute(sql)) for sql in (TABLES, LAST_STATES))
        for (table_id,) in tables:
            _copy_folder(
                source / "tables" / table_id, folder / "tables" / table_id, "*.arrow", "*.pickle", ".*"
            )
        for run_id, _ in ended:
            _copy_folder(source / "runs" / run_id, folder / "runs" / run_id, "downloads", "*.lock", ".*")
        return tables <= set(live.execute(TABLES)) and ended <= set(live.execute(LAST_STATES))


def _copy_folder(source: Path, destination: Path, *left_out: str) -> None:
    """Copy a folder without the `left_out` patterns, which match files that are half written or can be made again."""

    def copy_if_there(file: str, to: str) -> None:
        with suppress(FileNotFoundError):
            shutil.copy2(file, to)

    def ignored(folder: str, names: list[str]) -> set[str]:
        # The patterns apply only at the top level, since an upload may have any name.
        return set() if Path(folder) != source else shutil.ignore_patterns(*left_out)(folder, names)

    with suppress(FileNotFoundError):
        shutil.copytree(source, destination, ignore=ignored, copy_function=copy_if_there)
