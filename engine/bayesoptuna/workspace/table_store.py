"""The tables of a workspace, each kept as the file that it came in."""

import filecmp
import hashlib
import re
import secrets
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.events import library_versions
from bayesoptuna.data.snapshot import Snapshot, save_snapshot
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.workspace.current_user import user_name
from bayesoptuna.workspace.database import Database

CHUNK_BYTES = 1 << 20
# Below this, reading the file again is as quick as loading a parsed copy.
PARSED_COPY_BYTES = 1_000_000


@dataclass(frozen=True)
class StoredTable:
    """An uploaded table's record. Until `is_whole`, the file is only the start of an upload, for an early preview."""

    id: str
    name: str
    size: int
    created: float
    is_whole: bool
    author: str
    was_read: bool = False


class TableStore:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder

    def add_file(self, name: str, content: IO[bytes], is_whole: bool = True) -> StoredTable:
        with self._new_folder() as folder:
            path = folder / safe_file_name(name)
            with _replacing(path) as file:
                shutil.copyfileobj(content, file, CHUNK_BYTES)
            return self._register(path, is_whole)

    def complete_file(self, table_id: str, content: IO[bytes]) -> None:
        """Replace the start of an upload with the whole file."""
        table = self.get(table_id)
        if table.is_whole or table.author != user_name():
            raise InputError("A table cannot be replaced; upload the file as a new one.")
        with _replacing(self.path_of(table)) as file:
            shutil.copyfileobj(content, file, CHUNK_BYTES)
        size = self.path_of(table).stat().st_size
        self._database.query("UPDATE tables SET is_whole = 1, size = ? WHERE id = ?", size, table.id)

    def add_frame(self, table: pd.DataFrame) -> tuple[StoredTable, ReadOptions | None]:
        with self._new_folder() as folder:
            snapshot = save_snapshot(table, folder)
            stored = self._register(snapshot.path)
        self._mark_as_read(stored)
        return stored, snapshot.options

    def get(self, table_id: str) -> StoredTable:
        rows = self._database.query("SELECT * FROM tables WHERE id = ?", table_id)
        if not rows:
            raise InputError("That table is not in the workspace; upload it again.", "table")
        return StoredTable(**rows[0])

    def recent(self, limit: int = 50) -> list[StoredTable]:
        rows = self._database.query(
            "SELECT * FROM tables WHERE is_whole AND was_read ORDER BY created DESC LIMIT ?", limit
        )
        return [StoredTable(**row) for row in rows]

    def every(self) -> list[StoredTable]:
        return [
            StoredTable(**row) for row in self._database.query("SELECT * FROM tables ORDER BY created DESC")
        ]

    def copies(self, table_id: str, among: Sequence[StoredTable] = ()) -> list[StoredTable]:
        """The table, other uploads of the same bytes, and unfinished uploads that it begins with."""
        table = self.get(table_id)
        return [
            other for other in among or self.every() if other.id == table.id or self._is_copy(other, table)
        ]

    def is_same_file(self, table: StoredTable, file: Path) -> bool:
        return self.path_of(table).exists() and filecmp.cmp(self.path_of(table), file, shallow=False)

    def folder_of(self, table_id: str) -> Path:
        return self._folder / table_id

    def load(self, table_id: str, options: ReadOptions | None) -> pd.DataFrame:
        table = self._load(stored := self.get(table_id), options)
        self._mark_as_read(stored)
        return table

    def _mark_as_read(self, table: StoredTable) -> None:
        # It only decides what the form offers, so a full disk is no reason to fail.
        with suppress(sqlite3.OperationalError):
            if table.is_whole and not table.was_read:
                self._database.query("UPDATE tables SET was_read = 1 WHERE id = ?", table.id)

    def _load(self, stored: StoredTable, options: ReadOptions | None) -> pd.DataFrame:
        snapshot = Snapshot(self.path_of(stored), options)
        if options is None or not stored.is_whole or stored.size < PARSED_COPY_BYTES:
            return snapshot.load()
        parsed = self.cache_path(stored.id, options.model_dump_json(), ".arrow")
        try:
            return pd.read_feather(parsed)
        except FileNotFoundError:
            table = snapshot.load()
        write_cache(parsed, partial(table.to_feather, compression="uncompressed"))
        return table

    def cache_path(self, table_id: str, key: str, suffix: str) -> Path:
        """Where to keep something that is worked out from a table with the settings in `key`."""
        folder = self.folder_of(table_id)
        digest = hashlib.sha256(f"{folder} {key} {library_versions()}".encode()).hexdigest()
        return folder / f"{digest[:16]}{suffix}"

    def _is_copy(self, other: StoredTable, table: StoredTable) -> bool:
        if other.is_whole and other.size != table.size:
            return False
        if not (self.path_of(other).exists() and self.path_of(table).exists()):
            return False
        if other.is_whole:
            return self.is_same_file(table, self.path_of(other))
        with self.path_of(table).open("rb") as file:
            return other.size > 0 and file.read(other.size) == self.path_of(other).read_bytes()

    def path_of(self, table: StoredTable) -> Path:
        return self.folder_of(table.id) / "file" / table.name

    @contextmanager
    def _new_folder(self) -> Iterator[Path]:
        folder = self._folder / secrets.token_hex(6) / "file"
        folder.mkdir(parents=True)
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder.parent)
            raise

    def _register(self, path: Path, is_whole: bool = True) -> StoredTable:
        """Record a new file as a table.

        If the same person has uploaded it before, the earlier table is returned instead.
        """
        folder = path.parent.parent
        table = StoredTable(folder.name, path.name, path.stat().st_size, time.time(), is_whole, user_name())
        sql = "SELECT * FROM tables WHERE name = ? AND size = ? AND author = ? AND is_whole"
        for row in self._database.query(sql, table.name, table.size, table.author) if is_whole else ():
            if self._is_copy(earlier := StoredTable(**row), table):
                shutil.rmtree(folder)
                return earlier
        self._database.query("INSERT INTO tables VALUES (?, ?, ?, ?, ?, ?, ?)", *vars(table).values())
        return table


def write_cache(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    """Write a table's one cache with that suffix. It only saves time, so a full disk is no reason to fail."""
    with suppress(OSError):
        for earlier in path.parent.glob(f"*{path.suffix}"):
            earlier.unlink(missing_ok=True)
        with _replacing(path) as file:
            write(file)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` atomically, so that readers see the old file or the whole new one."""
    # With the suffix, `write_cache` finds what a killed writer left.
    unfinished = path.with_name(f".{secrets.token_hex(4)}{path.suffix}")
    try:
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def safe_file_name(name: str) -> str:
    """The name without characters that a file system or an archive would act on. Any alphabet is kept."""
    plain = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]', "_", name).strip(" .")
    return plain.encode(errors="replace")[-200:].decode(errors="ignore") or "table"
