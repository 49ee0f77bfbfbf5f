"""What the form shows of a table before any search."""

from typing import Any

import pandas as pd

from bayesoptuna.common.formatting import pluralize
from bayesoptuna.data.dtypes import column_type
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.workspace.table_store import StoredTable
from bayesoptuna_dashboard.pages.new_search.form import date_order

SHOWN_ROWS = 30
SHOWN_COLUMNS = 200


def summary(stored: StoredTable, table: pd.DataFrame) -> str:
    size = f"{pluralize(len(table), 'row')}, {pluralize(table.shape[1], 'column')}"
    return (
        f"{stored.name}: {size}" if stored.is_whole else f"{stored.name}: the first {size}. Reading the rest…"
    )


def column_facts(table: pd.DataFrame) -> list[dict[str, Any]]:
    """One row of the Columns grid per column: its name, type, number of missing values and examples."""
    gaps, head = len(table) - table.count(), _as_text(table.head(SHOWN_ROWS))
    examples = (list(dict.fromkeys(filter(None, cells)))[:4] for cells in zip(*head, strict=True))
    return [
        {"name": name, "type": column_type(column), "gaps": int(gaps[name]), "examples": ", ".join(shown)}
        for (name, column), shown in zip(table.items(), examples, strict=True)
    ]


def first_rows(table: pd.DataFrame) -> tuple[list[dict[str, str]], list[dict[str, Any]]]:
    """The rows and the column definitions of a grid."""
    shown = table.iloc[:SHOWN_ROWS, :SHOWN_COLUMNS]
    columns = [{"field": str(place), "headerName": name, "minWidth": 120} for place, name in enumerate(shown)]
    return [{str(place): cell for place, cell in enumerate(row)} for row in _as_text(shown)], columns


def understood(options: ReadOptions) -> dict[str, str]:
    """Placeholders that show what the reader chose."""
    shown = {name: "" if value is None else str(value) for name, value in options}
    shown["separator"] = {"\t": "tab", " ": "space"}.get(shown["separator"], shown["separator"])
    shown["day_first"] = date_order(options) or ""
    return shown


def _as_text(table: pd.DataFrame) -> list[list[str]]:
    rows = table.to_numpy(dtype=object)
    return [["" if pd.isna(cell) else _cell_text(cell) for cell in row] for row in rows]


def _cell_text(cell: object) -> str:
    return f"{cell:.12g}" if isinstance(cell, float) else str(cell).removesuffix(" 00:00:00")[:200]
