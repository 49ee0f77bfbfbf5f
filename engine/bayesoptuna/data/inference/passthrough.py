"""A new file's columns as they are handed back beside the predictions: typed only where that loses nothing."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesoptuna.data.io import Written
from bayesoptuna.data.io.cells import ALWAYS_MISSING, USUALLY_MISSING

DIGITS_OF_A_FLOAT = 17


@dataclass(frozen=True)
class Spellings:
    """One column in two forms: `text` for a CSV file, and `typed` for a spreadsheet or a program."""

    text: pd.Series
    typed: pd.Series


def handed_back(written: Written, decimal: str | None, numeric: Container[str]) -> dict[str, Spellings]:
    """The file's columns, to be written beside the predictions.

    `numeric` names the columns that are known to be numbers. Without `decimal`, only whole numbers are typed.
    """
    if written.originals is None:
        return {
            name: _from_text(cells.mask(cells == ""), decimal, name in numeric)
            for name, cells in written.cells.items()
        }
    return {name: _from_stored(cells, written.originals[name]) for name, cells in written.cells.items()}


def _from_stored(cells: pd.Series, originals: Mapping[str, Any]) -> Spellings:
    if originals:
        return Spellings(cells, cells.map(lambda cell: originals.get(cell, cell)))
    return Spellings(narrowed := _narrowed(cells), narrowed)


def _from_text(cells: pd.Series, decimal: str | None, is_numeric: bool) -> Spellings:
    is_mark = cells.isin([*ALWAYS_MISSING, *USUALLY_MISSING])
    fraction = rf"({re.escape(decimal)}\d+)?" if decimal else ""
    if not cells[~is_mark].dropna().str.fullmatch(rf"-?(0|[1-9]\d{{0,14}}){fraction}").all():
        return Spellings(cells, cells)
    text = cells.str.replace(",", ".")
    figures = text.mask(is_mark)
    if not is_numeric and _may_be_codes(figures.dropna()):
        return Spellings(cells, cells)
    numbers = _narrowed(figures.astype(float))
    return Spellings(text, numbers.astype(object).mask(is_mark, cells) if is_mark.any() else numbers)


def _may_be_codes(figures: pd.Series) -> bool:
    """Whether reading the cells as numbers would lose digits, as version 1.10 would become 1.1.

    Prices have trailing zeros too, but all have the same number of decimals.
    """
    decimals = figures.str.replace(r"^[^.]*\.?", "", regex=True)
    digits = figures.str.replace(r"^[-0.]*|\.", "", regex=True)
    has_telling_zeros = decimals.str.fullmatch(r"\d+0").any() and decimals.str.len().nunique() > 1
    return bool(has_telling_zeros or (digits.str.len() > DIGITS_OF_A_FLOAT).any())


def _narrowed(cells: pd.Series) -> pd.Series:
    is_whole = cells.dtype.kind == "f" and (cells.dropna() % 1 == 0).all() and not (cells.abs() > 1e15).any()
    return cells.astype("Int64") if is_whole else cells
