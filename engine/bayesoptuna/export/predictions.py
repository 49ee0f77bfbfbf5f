"""A table with its predictions, as a file."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path

import pandas as pd

from bayesoptuna.analysis.scorecard import Estimate
from bayesoptuna.errors import InputError
from bayesoptuna.export.data_sheets import MAX_SHEET_ROWS
from bayesoptuna.export.workbook import notices_sheet
from bayesoptuna.export.xlsx import Sheet, write_xlsx
from bayesoptuna.notice import Notice

ENDINGS = (".csv", ".xlsx")


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise InputError(
            f"The file for the predictions must end in .csv or .xlsx, unlike {path.name}.", "out"
        )


def write_predictions(
    table: pd.DataFrame, scores: Mapping[str, Estimate | None], notices: Sequence[Notice], path: Path
) -> None:
    check_ending(path)
    is_csv = path.suffix.lower() == ".csv"
    if not is_csv and len(table) > MAX_SHEET_ROWS:
        raise InputError(
            f"A sheet holds {MAX_SHEET_ROWS:,} rows, and there are {len(table):,}; save them as CSV.", "out"
        )
    unfinished = path.with_name(f".{path.name}.unfinished")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_csv:
            table.to_csv(unfinished, index=False, lineterminator="\n", compression=None)
        else:
            write_xlsx(_sheets(table, scores, notices), unfinished)
        unfinished.replace(path)
    except OSError as error:
        raise InputError(f"The predictions cannot be written to {path}: {error.strerror}.", "out") from error
    finally:
        if unfinished.exists():
            unfinished.unlink()


def _sheets(
    table: pd.DataFrame, scores: Mapping[str, Estimate | None], notices: Sequence[Notice]
) -> list[Sheet]:
    sheets = [
        Sheet(
            "Predictions", list(table.columns), list(table.itertuples(index=False, name=None)), is_data=True
        )
    ]
    if scores:
        rows = [(metric, *astuple(found)) for metric, found in scores.items() if found]
        sheets.append(
            Sheet("Metrics", ("metric", "score", "95% from", "95% to"), rows, note="Higher is better.")
        )
    return sheets + [notices_sheet(notices)] * bool(notices)
