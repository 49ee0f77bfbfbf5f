"""What every format is read into."""

from dataclasses import dataclass

import pyarrow as pa

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.source import MAX_COLUMNS

Row = list[str]
# For a column that was converted to text: the cells that were stored as another type, keyed by their text.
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
    """The header of the table that a model was fitted on.

    A reader that is given one is reading new rows, and keeps every row.
    """

    names: tuple[str, ...]
    has_header: bool


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
