"""What every format is read into."""

from dataclasses import dataclass

import pyarrow as pa

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.source import MAX_COLUMNS

Row = list[str]
# Of a column that was spelt out, the cells that the format did not store as text, by their spelling.
Originals = dict[str, object]

NO_ROWS = "The file has no rows of data."


@dataclass
class Grid:
    """The cells below the header, by column: text, or the numbers and times that the format stores.

    A text file has no `originals`.
    """

    header: Row | None
    columns: list[pa.ChunkedArray]
    originals: list[Originals] | None = None


@dataclass(frozen=True)
class Searched:
    """The table that a model was fitted on. Of a file of new rows for it, every row is read."""

    names: tuple[str, ...]
    has_header: bool


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
