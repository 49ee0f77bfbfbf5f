"""What every format is read into."""

from dataclasses import dataclass

import pyarrow as pa

from bayesoptuna.errors import InputError
from bayesoptuna.tables.source import MAX_COLUMNS

Row = list[str]

NO_ROWS = "The file has no rows of data."


@dataclass
class Grid:
    """The cells below the header, by column: text, or the numbers and times that the format stores."""

    header: Row | None
    columns: list[pa.ChunkedArray]


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
