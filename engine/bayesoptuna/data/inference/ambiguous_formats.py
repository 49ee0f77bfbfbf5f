"""What the searched table says of a new file whose dates or numbers could be read in two ways."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayesoptuna.data.inference.schema import Column
from bayesoptuna.data.source import ReadOptions

EITHER_MARK = r"^\D*?(-?[1-9]\d{0,2}[.,]\d{3})\D*$"
# The two readings are a thousand times apart, so one of them is often this far from every known value.
FAR = 10


def earlier_conventions(earlier: ReadOptions, found: ReadOptions) -> dict[str, Any]:
    """The searched table's date order and decimal mark, where they apply to the new file.

    The decimal mark does not if the separator changed to a comma or a semicolon, which suggests other regional
    settings.
    """
    is_foreign = found.separator in (",", ";") and found.separator != earlier.separator
    conventions = {"day_first": earlier.day_first, "decimal": None if is_foreign else earlier.decimal}
    return {name: value for name, value in conventions.items() if value is not None}


def earlier_year_first(earlier: ReadOptions) -> bool | None:
    """Whether the searched table's dates had the year first.

    Any that began with the day or the month had it last, however many digits it had.
    """
    return False if earlier.year_first is None and earlier.day_first is not None else earlier.year_first


def ambiguous_numbers(cells: pd.DataFrame, separator: str | None) -> dict[str, pd.Series]:
    """Each column's numbers that fit both decimal marks, such as 1,250.

    There are none if another cell, or the separator, shows the decimal mark.
    """
    ambiguous = {}
    for name, column in cells.select_dtypes("str").items():
        marked = column[column.str.contains(r"\d[.,]\d")]
        if not marked.str.fullmatch(EITHER_MARK).all() or (
            separator == "," and marked.str.contains(r"\d\.").any()
        ):
            return {}
        if len(marked):
            ambiguous[name] = marked.str.extract(EITHER_MARK, expand=False)
    return ambiguous


def fitting_decimal(ambiguous: Mapping[str, pd.Series], columns: Mapping[str, Column]) -> str | None:
    """The one mark, if any, with which fewer numbers are far from their column's known values."""
    far = {".": 0, ",": 0}
    for mark, other in (".,", ",."):
        for name, cells in ambiguous.items():
            low, high = columns[name].ends
            numbers = cells.str.replace(other, "").str.replace(mark, ".").astype(float)
            far[mark] += (~numbers.between(min(low * FAR, low / FAR), max(high * FAR, high / FAR))).sum()
    return None if far["."] == far[","] else min(far, key=far.__getitem__)
