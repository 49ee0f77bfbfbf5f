"""A table with its predictions, as a file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from itertools import chain
from pathlib import Path

import pandas as pd

from bayesoptuna.common.errors import ExportError, InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.results.export.failures import reason_for
from bayesoptuna.results.export.xlsx import Sheet, limit_exceeded, notices_sheet, write_xlsx
from bayesoptuna.results.paths import unused_path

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
    # This file is the user's own data, so it is never cut.
    if not is_csv and (limit := limit_exceeded(len(table), table.shape[1], _texts(table))):
        raise InputError(f"{limit}; save the predictions as CSV.", "out")
    unfinished = path.with_name(f".{path.name}.unfinished")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_csv:
            # Python quotes a carriage return only if lines end in one, and unquoted it would split its row.
            ending = "\r\n" if any("\r" in text for text in _texts(table)) else "\n"
            table.to_csv(unfinished, index=False, lineterminator=ending, compression=None)
        else:
            write_xlsx(_sheets(table, scores, notices), unfinished)
    except BaseException as error:
        with suppress(OSError):
            unfinished.unlink()
        if isinstance(error, Exception):
            raise ExportError(
                [f"The predictions cannot be written to {path}: {reason_for(error)}."]
            ) from error
        raise
    _put_in_place(unfinished, path)


def _texts(table: pd.DataFrame) -> Iterator[str]:
    columns = (column.tolist() for _, column in table.items() if column.dtype.kind not in "biufM")
    return (cell for cell in chain(table.columns, chain.from_iterable(columns)) if isinstance(cell, str))


def _put_in_place(written: Path, path: Path) -> None:
    try:
        written.replace(path)
    except OSError as error:
        with suppress(OSError):
            written = written.rename(unused_path(path.parent, f"{path.stem}_new", path.suffix))
        failure = f"{path} cannot be replaced, and may be open elsewhere: {reason_for(error)}."
        raise ExportError([failure], f"So the new predictions are in {written}.") from error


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
