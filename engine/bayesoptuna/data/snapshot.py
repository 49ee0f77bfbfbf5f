"""A copy of a table from which the same table can be loaded again."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bayesoptuna.data.dtypes import CATEGORICAL, tidy
from bayesoptuna.data.io import read_table
from bayesoptuna.data.source import ReadOptions, Source, file_checksum, source_of


@dataclass(frozen=True)
class Snapshot:
    """A saved table and how to read it.

    Without `options`, the file is a DataFrame saved as it was, and is not interpreted again.
    """

    path: Path
    options: ReadOptions | None

    def load(self) -> pd.DataFrame:
        if self.options is None:
            table = pd.read_parquet(self.path)
            # The file may have been uploaded, and must not pass itself off as one on this machine.
            table.attrs.pop("source", None)
            return table
        return read_table(self.path, **self.options.given())


def save_snapshot(table: pd.DataFrame, folder: Path) -> Snapshot:
    """Save a copy of the table's own file, if that still gives this table, and otherwise save it as Parquet."""
    folder.mkdir(parents=True, exist_ok=True)
    source = source_of(table)
    if source and _is_unchanged(table, source):
        return Snapshot(Path(shutil.copyfile(source.path, folder / source.path.name)), source.options)
    saved = tidy(table)
    saved.attrs = {CATEGORICAL: list(saved.select_dtypes("category"))}
    if table.index.dtype.kind in "iuM" or table.index.dtype == "str":
        saved.index = table.index
    saved.to_parquet(folder / "table.parquet")
    return Snapshot(folder / "table.parquet", None)


def _is_unchanged(table: pd.DataFrame, source: Source) -> bool:
    if not source.path.is_file() or file_checksum(source.path) != source.sha256:
        return False
    return bool(Snapshot(source.path, source.options).load().equals(table))
