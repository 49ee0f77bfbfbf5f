"""Parquet."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from bayesoptuna.errors import InputError
from bayesoptuna.tables.reading.cells import cast_or_none
from bayesoptuna.tables.reading.dates import TIMESTAMP
from bayesoptuna.tables.reading.files import check_size
from bayesoptuna.tables.reading.grid import Grid, check_width
from bayesoptuna.tables.reading.report import Report
from bayesoptuna.tables.source import ReadOptions, spelt


def read_parquet(data: bytes, options: ReadOptions, report: Report) -> Grid:
    table = _load(data, options.max_bytes)
    names, columns = [], []
    for name, stored in zip(table.column_names, table.columns, strict=True):
        cells = None if name.startswith("__index_level_") else _column(stored)
        if cells is None:
            report.remark("unusable_columns", name)
            continue
        if getattr(stored.type, "tz", None) not in {None, "UTC"}:
            report.remark("time_zones", name)
        names.append(name)
        columns.append(cells)
    return Grid(names, columns, [{} for _ in columns])


def _load(data: bytes, max_bytes: int) -> pa.Table:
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
    except (pa.ArrowException, OSError, UnicodeError):
        raise InputError("The file is damaged, or is not a Parquet file.") from None
    return table


def _column(stored: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Floats, timestamps or text; None for what has no place in a table."""
    kind = stored.type
    if pa.types.is_dictionary(kind):
        return _column(stored.cast(kind.value_type))
    if pa.types.is_floating(kind):
        return stored.cast(pa.float64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return _timestamps(stored)
    if pa.types.is_duration(kind):
        spans = stored.cast(pa.duration("us"), safe=False).to_pylist()
        return pa.chunked_array([pa.array([spelt(span) or None for span in spans], pa.string())])
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return pc.cast(stored.cast(pa.string()), pa.float64())
    try:
        exact = cast_or_none(stored, pa.float64()) if pa.types.is_integer(kind) else None
        return stored.cast(pa.string()) if exact is None else exact
    except pa.ArrowException:
        return None


def _timestamps(stored: pa.ChunkedArray) -> pa.ChunkedArray:
    """Databases write 'never' as a year far past 9999. As text, such cells are reported like any stray."""
    try:
        pc.min_max(
            stored.cast(TIMESTAMP, safe=False) if pa.types.is_timestamp(stored.type) else stored
        ).as_py()
    except OverflowError:
        return stored.cast(pa.string())
    return stored.cast(TIMESTAMP, safe=False)
