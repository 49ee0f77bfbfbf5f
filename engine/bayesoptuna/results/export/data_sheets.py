"""The sheets of a workbook that hold rows of the table."""

import warnings
from functools import cache

import pandas as pd

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.data.dtypes import tidy
from bayesoptuna.models.model_output import ModelOutput
from bayesoptuna.models.prediction_intervals import DEFAULT_COVERAGE
from bayesoptuna.models.preprocessing import feature_names, first_steps
from bayesoptuna.results.analysis.dependence import influences
from bayesoptuna.results.explanation import explain
from bayesoptuna.results.export.failures import SheetMakers
from bayesoptuna.results.export.xlsx import MAX_SHEET_COLUMNS, MAX_SHEET_ROWS, Sheet
from bayesoptuna.results.holdout_evaluation import HoldoutEvaluator

MAX_ROWS = 10_000
MAX_CELLS = 250_000
MOST_COMPARED_COLUMNS, MOST_EXPLAINED_COLUMNS = 200, 50


def data_sheets(result: SearchResult) -> SheetMakers:
    table, evaluator = cache(lambda: tidy(result.table)), cache(lambda: HoldoutEvaluator.of(result))
    output = cache(lambda: evaluator().output())
    has_test = bool(len(result.test_rows))
    return {
        "Predictions": lambda: _predictions(result, table(), output() if has_test else None),
        "Dependence": lambda: _dependence(evaluator()) if has_test else None,
        "Explanation": lambda: explanation_sheet(result, evaluator(), output()) if has_test else None,
        "RawData": lambda: _raw(table()),
        "ProcessedData": lambda: _processed(result, table()),
    }


def _predictions(result: SearchResult, table: pd.DataFrame, output: ModelOutput | None) -> Sheet:
    header = ["row", "actual", "predicted"]
    if output is None:
        return Sheet("Predictions", header, [["No rows were held out for testing."]])
    test, outputs = table.take(result.test_rows), output.columns()
    if result.intervals and result.intervals.can_cover(DEFAULT_COVERAGE):
        outputs |= result.intervals.columns(test, outputs["predicted"], DEFAULT_COVERAGE)
    columns = [test.index + 1, result.target[test.index], *outputs.values()]
    rows = list(zip(*(column.tolist()[:MAX_SHEET_ROWS] for column in columns), strict=True))
    left_out = len(result.test_rows) - len(rows)
    return Sheet("Predictions", [*header[:2], *outputs], rows, is_data=True, rows_left_out=left_out)


def explanation_sheet(result: SearchResult, evaluator: HoldoutEvaluator, output: ModelOutput) -> Sheet | None:
    """The columns that moved the prediction for the worst-predicted test row."""
    if evaluator.rows.shape[1] > MOST_EXPLAINED_COLUMNS or (row := evaluator.worst_row(output)) is None:
        return None
    found = explain(result, row)
    note = f"Row {row} is the worst-predicted test row. {found.summary} The effects add up to the difference."
    return Sheet("Explanation", ["column", "value", "effect"], found.main_effects, note=note)


def _dependence(evaluator: HoldoutEvaluator) -> Sheet | None:
    if evaluator.rows.shape[1] > MOST_COMPARED_COLUMNS:
        return None
    found = evaluator.dependence(influences(evaluator.model, evaluator.rows))
    if not found:
        return None
    header = [f"{found[0].meaning.lower()} of {label}".removesuffix(" of ") for label in found[0].lines]
    rows = [
        (each.values.name, *cells)
        for each in found
        for cells in zip(each.values, *(line.tolist() for line in each.lines.values()), strict=True)
    ]
    note = f"Partial dependence: the mean for {found[0].rows:,} test rows, if they all had that value."
    return Sheet("Dependence", ["column", "value", *header], rows, note=note)


def _raw(table: pd.DataFrame) -> Sheet:
    return _frame_sheet("RawData", table.head(_rows_that_fit(table.shape[1])), len(table))


def _processed(result: SearchResult, table: pd.DataFrame) -> Sheet:
    model, target = result.best_estimator, result.config.target
    with warnings.catch_warnings(action="ignore"):
        names = feature_names(model)
        train = table.take(result.train_rows[: _rows_that_fit(len(names))])
        matrix = first_steps(model).transform(train)
    frame = pd.DataFrame(matrix, index=train.index, columns=names)
    # The target comes last, unless it would be cut there.
    place = len(names) if len(names) < MAX_SHEET_COLUMNS else 0
    frame.insert(place, target, result.target[train.index], allow_duplicates=True)
    return _frame_sheet("ProcessedData", frame, len(result.train_rows))


def _rows_that_fit(columns: int) -> int:
    return max(10, min(MAX_ROWS, MAX_CELLS // columns))


def _frame_sheet(name: str, frame: pd.DataFrame, total_rows: int) -> Sheet:
    rows = list(frame.itertuples(index=False, name=None))
    return Sheet(name, list(frame.columns), rows, is_data=True, rows_left_out=total_rows - len(rows))
