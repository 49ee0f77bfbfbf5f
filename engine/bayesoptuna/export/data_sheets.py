"""The sheets of a workbook that hold rows of the table."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from bayesoptuna.export.xlsx import Sheet
from bayesoptuna.models.guesses import guesses_of
from bayesoptuna.models.preprocessing import feature_names
from bayesoptuna.result import SearchResult
from bayesoptuna.tables.frames import tidy

MAX_ROWS = 10_000
MAX_CELLS = 250_000
MAX_SHEET_ROWS = 1_000_000


def data_sheets(result: SearchResult) -> Iterator[Sheet]:
    table, model, target = tidy(result.table), result.best_estimator, result.config.target
    with warnings.catch_warnings(action="ignore"):
        yield _predictions(result, table)
        shown = table.head(_rows_that_fit(table.shape[1]))
        yield _frame_sheet("RawData", list(shown.columns), shown, len(table))
        names = feature_names(model)
        train = table.take(result.train_rows[: _rows_that_fit(len(names))])
        matrix = pd.DataFrame(
            model[: list(model.named_steps).index("prepare") + 1].transform(train), index=train.index
        ).assign(target=train[target])
        yield _frame_sheet("ProcessedData", [*names, target], matrix, len(result.train_rows))


def _predictions(result: SearchResult, table: pd.DataFrame) -> Sheet:
    test, model = table.take(result.test_rows[:MAX_SHEET_ROWS]), result.best_estimator
    header = ["row", "actual", "predicted"]
    if test.empty:
        return Sheet("Predictions", header, [["No rows were held out for testing."]])
    guesses = guesses_of(model, test).columns()
    columns = [test.index + 1, test[result.config.target], *guesses.values()]
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return Sheet(
        "Predictions", [*header[:2], *guesses], _with_cut_line(rows, len(result.test_rows)), is_data=True
    )


def _rows_that_fit(columns: int) -> int:
    return max(10, min(MAX_ROWS, MAX_CELLS // columns))


def _frame_sheet(name: str, header: list[str], frame: pd.DataFrame, total_rows: int) -> Sheet:
    return Sheet(
        name, header, _with_cut_line(list(frame.itertuples(index=False, name=None)), total_rows), is_data=True
    )


def _with_cut_line(rows: Sequence[Sequence[Any]], total: int) -> Sequence[Sequence[Any]]:
    line = f"Cut here: these are the first {len(rows):,} of {total:,} rows. The search used them all."
    return rows if len(rows) == total else [*rows, [line]]
