"""The tables of a workspace, each kept as the file that it came in."""

import hashlib
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pandas as pd

from bayesoptuna.errors import InputError
from bayesoptuna.events import library_versions
from bayesoptuna.tables.snapshot import Snapshot, save_snapshot
from bayesoptuna.tables.source import ReadOptions
from bayesoptuna.workspace.database import Database

CHUNK_BYTES = 1 << 20
# Below this, reading the file again is as quick as loading a parsed copy.
PARSED_COPY_BYTES = 1_000_000


@dataclass(frozen=True)
class StoredTable:
    id: str
    name: str
    size: int
    created: float


class TableStore:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder

    def add_file(self, name: str, content: IO[bytes]) -> StoredTable:
        with self._new_folder() as folder:
            path = folder / safe_file_name(name)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file, CHUNK_BYTES)
            return self._register(path)

    def add_frame(self, table: pd.DataFrame) -> tuple[StoredTable, ReadOptions | None]:
        with self._new_folder() as folder:
            snapshot = save_snapshot(table, folder)
            return self._register(snapshot.path), snapshot.options

    def get(self, table_id: str) -> StoredTable:
        rows = self._database.query("SELECT * FROM tables WHERE id = ?", table_id)
        if not rows:
            raise InputError("That table is not in the workspace; upload it again.", "table")
        return StoredTable(**rows[0])

    def recent(self, limit: int = 50) -> list[StoredTable]:
        rows = self._database.query("SELECT * FROM tables ORDER BY created DESC LIMIT ?", limit)
        return [StoredTable(**row) for row in rows]

    def load(self, table_id: str, options: ReadOptions | None) -> pd.DataFrame:
        stored = self.get(table_id)
        snapshot = Snapshot(self._folder / stored.id / "file" / stored.name, options)
        if options is None or stored.size < PARSED_COPY_BYTES:
            return snapshot.load()
        recipe = f"{snapshot.path} {options.model_dump_json()} {library_versions()}"
        parsed = self._folder / stored.id / f"{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.arrow"
        try:
            return pd.read_feather(parsed)
        except FileNotFoundError:
            table = snapshot.load()
        for earlier in parsed.parent.glob("*.arrow"):
            earlier.unlink(missing_ok=True)
        unfinished = parsed.with_suffix(f".{secrets.token_hex(4)}")
        table.to_feather(unfinished, compression="uncompressed")
        unfinished.replace(parsed)
        return table

    @contextmanager
    def _new_folder(self) -> Iterator[Path]:
        folder = self._folder / secrets.token_hex(6) / "file"
        folder.mkdir(parents=True)
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder.parent)
            raise

    def _register(self, path: Path) -> StoredTable:
        table = StoredTable(path.parent.parent.name, path.name, path.stat().st_size, time.time())
        self._database.query("INSERT INTO tables VALUES (?, ?, ?, ?)", *vars(table).values())
        return table


def safe_file_name(name: str) -> str:
    """The name in any script, without what a file system or an archive would act on."""
    plain = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]', "_", name).strip(" .")
    return plain.encode(errors="replace")[-200:].decode(errors="ignore") or "table"
