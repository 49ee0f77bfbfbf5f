"""Read a file as a typed table.

bytes -> cells (`delimited`, `spreadsheet` or `parquet`) -> named columns (`cleanup`) -> types (`table_types`)
"""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayesoptuna.data.io import files
from bayesoptuna.data.io.cleanup import named_columns
from bayesoptuna.data.io.delimited import read_delimited
from bayesoptuna.data.io.encoding import to_utf8
from bayesoptuna.data.io.footer import footer_labels
from bayesoptuna.data.io.grid import Grid, Originals, Searched
from bayesoptuna.data.io.parquet import read_parquet
from bayesoptuna.data.io.read_log import Report
from bayesoptuna.data.io.spreadsheet import read_workbook
from bayesoptuna.data.io.table_types import type_columns
from bayesoptuna.data.source import ReadOptions, Source

__all__ = ["Searched", "Written", "read_as_written", "read_table", "read_typed", "warm_up"]


def read_table(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a file as a table of numbers, categories and dates.

    The encoding, separator, header and column types are detected. Titles, totals and notes around the
    table are left out.

    Parameters
    ----------
    path : str or path-like
        A CSV, TSV, TXT, xlsx, xls, ods or Parquet file. A text file may be gzipped.
    **options
        Any of the keywords under Other Parameters. One that is left at None is detected from the file.

    Returns
    -------
    pandas.DataFrame
        The table. Its `attrs["source"]` records the file's path and checksum, the options that were given
        or detected, and notices of what was changed or left out.

    Other Parameters
    ----------------
    sheet : str, default=None
        The sheet to read. By default, the first visible one with at least two rows and two columns.
    header_row : int, default=None
        The row with the column names, counted from 1 including empty rows. 0 means no header.
    encoding : str, default=None
        The name of a Python codec.
    separator : str, default=None
        One character, "tab" or "space".
    decimal : {".", ","}, default=None
        The decimal mark for ambiguous numbers.
    day_first : bool, default=None
        Whether ambiguous dates have the day before the month.
    year_first : bool, default=None
        Whether "21-08-28" is in 2021. Setting only `day_first` puts the year last.
    missing : str, number or list of them, default=()
        Further values to read as missing.
    column_types : dict, default={}
        By column name: "number", "category" or "date". Cells that do not parse become missing.
    keep_all_rows : bool, default=False
        Whether to read rows of units, repeated headers, totals, notes and empty rows as data.
    keep_sentinels : bool, default=False
        Whether to read values such as -999 as numbers, never as missing.
    max_bytes : int, default=1_000_000_000
        The largest file size to accept, before and after decompression.

    Raises
    ------
    InputError
        If the file cannot be read, or is ambiguous. In that case the message names the option to set.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from bayesoptuna import read_table
    >>> lines = ["city;price", "Bonn;1,5", "Graz;unknown", "Bern;2,25"]
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "prices.csv")
    ...     with path.open("w") as file:
    ...         for line in lines:
    ...             print(line, file=file)
    ...     table = read_table(path, missing="unknown")
    >>> table["price"].tolist()
    [1.5, nan, 2.25]
    >>> table.attrs["source"]["understood"]["separator"]
    ';'
    """
    return read_typed(Path(path), ReadOptions(**options))


def read_typed(file: Path, given: ReadOptions, searched: Searched | None = None) -> pd.DataFrame:
    """Read a file as a typed table. With `searched`, it holds rows to predict, and none is left out."""
    report = Report()
    grid, sha256 = _read_grid(file, given, report, searched)
    columns = named_columns(grid, given, report, are_new_rows=searched is not None)
    table = pd.DataFrame(type_columns(columns, given, report), copy=False)
    table.attrs["source"] = Source(
        path=file.resolve(),
        sha256=sha256,
        options=given,
        understood=given.replace(**report.understood),
        sheets=report.sheets,
        notices=report.notices(),
        remarks=report.remarks(
            "sentinels_removed", "units_removed", "short_years", "times_as_hours", "mixed_time_zones"
        ),
    ).model_dump(mode="json")
    return table


@dataclass(frozen=True)
class Written:
    """The rows to predict, with no cell changed.

    `originals` has, by column, the cells that the file did not store as text. The last `footer_rows` rows
    are totals or notes.
    """

    cells: pd.DataFrame
    originals: dict[str, Originals] | None
    layout: ReadOptions
    footer_rows: int


def read_as_written(path: Path, options: ReadOptions, searched: Searched | None = None) -> Written:
    report = Report()
    grid, _ = _read_grid(path, options, report, searched)
    columns = named_columns(grid, options, report, are_new_rows=True)
    return Written(
        pd.DataFrame({name: cells.to_pandas() for name, cells in columns.items()}),
        None if grid.originals is None else dict(zip(columns, grid.originals, strict=True)),
        options.replace(**report.understood),
        0 if options.keep_all_rows else len(footer_labels(list(columns.values()))),
    )


def _read_grid(
    file: Path, options: ReadOptions, report: Report, searched: Searched | None
) -> tuple[Grid, str]:
    """Return the file's cells and checksum. Its bytes are freed on return, before the columns are typed."""
    data = files.read_bytes(file, options.max_bytes)
    with ThreadPoolExecutor(1) as background:
        checksum = background.submit(hashlib.sha256, data)
        data = files.unpacked(data, options.max_bytes)
        match files.format_of(data, file):
            case "workbook":
                grid = read_workbook(data, options, report, searched)
            case "parquet":
                grid = read_parquet(data, options, report)
            case "text":
                data = to_utf8(data, options.encoding, report)
                grid = read_delimited(data, file, options, report, searched)
    return grid, checksum.result().hexdigest()


def warm_up() -> None:
    """Load the reader's libraries now, which saves a third of a second on the first file."""
    options, report = ReadOptions(), Report()
    read_delimited(to_utf8(b"a,b\n1,2\n", None, report), Path("table.csv"), options, report)
