"""Any DataFrame, brought to the few column types that the checks know."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import pandas as pd
from pandas.api import types

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import format_list
from bayesoptuna.data.source import MAX_COLUMNS, ColumnType, source_of

NUMBER_LIKE = ("integer", "floating", "mixed-integer-float", "decimal")
DATE_LIKE = ("datetime", "datetime64", "date")
# The key of `table.attrs` under which a saved table lists its categorical columns, which Parquet does not keep for numbers.
CATEGORICAL = "categorical_columns"


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """The same rows under string names, numbered from 0, and with no column of mixed Python objects.

    A column that was declared a category when the table was read or saved gets that dtype.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The table must be a pandas DataFrame, not a {type(table).__name__}; use read_table."
        )
    if table.shape[1] > MAX_COLUMNS:
        raise InputError(f"The table has {table.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}.")
    if isinstance(table.columns, pd.MultiIndex):
        raise InputError("The table's column names have several levels; give each column one name.")
    names = [str(name) for name in table.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Each column needs a name of its own, but {format_list(repeated)} is repeated.")
    tidied = table.reset_index(drop=True)
    tidied.attrs = {}
    if names != list(table.columns):
        tidied.columns = names
    source = source_of(table)
    types_given = source.options.column_types if source else {}
    declared = {*table.attrs.get(CATEGORICAL, ()), *(n for n in types_given if types_given[n] == "category")}
    for name, dtype in zip(names, tidied.dtypes, strict=True):
        if types.is_object_dtype(dtype) or dtype.kind == "c":
            tidied[name] = _typed(tidied[name])
        elif isinstance(dtype, pd.SparseDtype):
            tidied[name] = tidied[name].sparse.to_dense()
        elif isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind not in "biuf":
            tidied[name] = tidied[name].astype("str").astype("category")
        elif name in declared:
            tidied[name] = tidied[name].astype("category")
    return tidied


def _typed(column: pd.Series) -> pd.Series:
    content = types.infer_dtype(column, skipna=True)
    if content in NUMBER_LIKE:
        numbers = pd.to_numeric(column)
        return numbers.astype(float) if types.is_object_dtype(numbers) else numbers
    if content == "boolean":
        return column.astype("boolean")
    if content in DATE_LIKE:
        # Times in several zones fit no dtype, and stay whole as text.
        with suppress(ValueError):
            return pd.to_datetime(column)
    try:
        return column.astype("str")
    except UnicodeError as error:
        raise InputError(
            f"The column '{column.name}' holds bytes that are not text; decode or remove it."
        ) from error


def column_type(column: pd.Series) -> ColumnType:
    if column.dtype.kind == "M":
        return "date"
    return "number" if column.dtype.kind in "biuf" else "category"


def find_column(table: pd.DataFrame, name: str, field: str) -> str:
    """The table's own spelling of `name`. Surrounding spaces do not matter, since `read_table` strips them."""
    if name in table.columns:
        return name
    names: Iterable[str] = table.columns
    for candidate in names:
        if candidate.strip() == name.strip():
            return candidate
    raise unknown_name("column", name, names, field)


def frame_checksum(table: pd.DataFrame) -> str:
    """A digest of the names and values, whichever file they came from."""
    digest = hashlib.sha256(repr(list(table.columns)).encode())
    digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return digest.hexdigest()
