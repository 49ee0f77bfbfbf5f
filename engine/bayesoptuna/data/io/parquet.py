"""Reads Parquet files."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.io.cells import cast_or_none
from bayesoptuna.data.io.dates import TIMESTAMP
from bayesoptuna.data.io.files import check_size
from bayesoptuna.data.io.grid import Grid, check_width
from bayesoptuna.data.io.read_log import Report
from bayesoptuna.data.source import ReadOptions, format_value


def read_parquet(data: bytes, options: ReadOptions, report: Report) -> Grid:
    table = load_parquet(data, options.max_bytes)
    names, columns = [], []
    for field, stored in zip(table.schema, table.columns, strict=True):
        name, frequency = field.name, _frequency(field)
        cells = _periods(stored, frequency) if frequency else _column(stored)
        if cells is None or name.startswith("__index_level_"):
            report.remark("unusable_columns", name)
            continue
        names.append(name)
        columns.append(cells)
    return Grid(names, columns, [{} for _ in columns])


def load_parquet(data: bytes, max_bytes: int) -> pa.Table:
    """The file's table, unless it is damaged or would unpack to more than `max_bytes`."""
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_width(len(file.schema_arrow))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), max_bytes)
        # Repeated values are stored once, so the stated size is only a lower bound.
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=16_384):
            size += batch.nbytes
            check_size(size, max_bytes)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        table.validate(full=True)
    except pa.ArrowException, OSError, UnicodeError:
        raise InputError("The file is damaged, or is not a Parquet file.") from None
    return table


def _frequency(field: pa.Field) -> str | None:
    """The frequency of a column of pandas periods, or None.

    Arrow knows their type only once pandas has had to use it.
    """
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return getattr(field.type, "freq", None)


def _periods(stored: pa.ChunkedArray, frequency: str) -> pa.ChunkedArray:
    """Periods as text, as in a CSV file. A year becomes its first day, or it would be read as a number."""
    ordinals = stored.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
    text = pd.Series(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency)).astype("str")
    text = text.str.replace(r"^(\d{4})$", r"\1-01-01", regex=True)
    return pa.chunked_array([pa.array(text.to_numpy(), pa.string(), from_pandas=True)])


def _column(stored: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column as floats, timestamps or text, or None if it is of a type that a table cannot use."""
    kind = stored.type
    if pa.types.is_dictionary(kind):
        return _column(stored.cast(kind.value_type))
    if pa.types.is_floating(kind):
        return stored.cast(pa.float64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return _timestamps(stored)
    if pa.types.is_duration(kind):
        spans = stored.cast(pa.duration("us"), safe=False).to_pylist()
        return pa.chunked_array([pa.array([format_value(span) or None for span in spans], pa.string())])
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return pc.cast(stored.cast(pa.string()), pa.float64())
    try:
        exact = cast_or_none(stored, pa.float64()) if pa.types.is_integer(kind) else None
        return stored.cast(pa.string()) if exact is None else exact
    except pa.ArrowException:
        return None


def _timestamps(stored: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column as timestamps, or as text if a year is out of range.

    Databases write 'never' as a year far past 9999. As text, such cells are reported like any unreadable cell.
    """
    try:
        pc.min_max(
            stored.cast(TIMESTAMP, safe=False) if pa.types.is_timestamp(stored.type) else stored
        ).as_py()
    except OverflowError:
        return stored.cast(pa.string())
    return stored.cast(pa.timestamp("us", getattr(stored.type, "tz", None)), safe=False)
