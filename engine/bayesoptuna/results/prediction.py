"""A finished search's model on a new file."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bayesoptuna.automl.result import MODEL_FILE
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list, pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.data.inference.reader import read_new_rows
from bayesoptuna.data.snapshot import Snapshot
from bayesoptuna.data.typed_table import type_table
from bayesoptuna.models.model_output import model_output
from bayesoptuna.results.analysis.bootstrap import resampling_groups
from bayesoptuna.results.analysis.holdout_metrics import Estimate, holdout_metrics, labelled_output
from bayesoptuna.results.export.predictions import write_predictions
from bayesoptuna.results.export.repro import INPUTS
from bayesoptuna.results.model_signature import ModelSignature, refit

# With this share of the scored rows in the searched table too, the scores get a warning.
MANY_REPEATS = 0.05


@dataclass(frozen=True)
class Predictions:
    """`table` is the file with the predictions added, and `as_written` the same with the file's cells as text.

    `scores` are on the `scored_rows` that hold the target.
    """

    table: pd.DataFrame
    as_written: pd.DataFrame
    notices: list[Notice]
    scores: dict[str, Estimate | None] = field(default_factory=dict)
    scored_rows: int = 0

    def save(self, path: str | PathLike[str]) -> None:
        """As plain UTF-8 CSV or as a workbook, by the file's ending."""
        table = self.as_written if Path(path).suffix.lower() == ".csv" else self.table
        write_predictions(table, self.scores, self.notices, Path(path))


def predict(
    results: str | PathLike[str],
    file: str | PathLike[str],
    *,
    refit_on_all_rows: bool = False,
    **options: Any,
) -> Predictions:
    """`results` is a folder from `save_results`, whose model is unpickled. `options` are those of `read_table`."""
    folder = Path(results)
    signature = ModelSignature.load(folder)
    # With the options that were worked out then, which a later release might work out differently.
    searched = cache(
        Snapshot(folder / INPUTS / signature.table, signature.read and signature.expected.reading).load
    )
    try:
        model = joblib.load(folder / MODEL_FILE)
        if refit_on_all_rows:
            model = refit(model, searched(), signature.settings)
    except OSError as error:
        raise InputError(f"{folder} is not whole: {error}.") from error
    return predict_with(model, signature, Path(file), options, searched)


def predict_with(
    model: Pipeline,
    signature: ModelSignature,
    file: Path,
    options: dict[str, Any],
    searched: Callable[[], pd.DataFrame],
) -> Predictions:
    target = signature.settings.target
    if hasattr(model, "refitted_on_rows_"):
        signature = signature.with_levels_of(searched())
    new = read_new_rows(file, signature.expected, target, options)
    rows = new.typed[signature.features]
    outputs, notices = (
        model_output(model, rows),
        [*_origin(model), *new.notices, *_empty_columns(rows, signature)],
    )
    added = {_unused(name, new.written): values for name, values in outputs.columns().items()}
    table = pd.DataFrame({name: cells.typed for name, cells in new.written.items()} | added)
    as_written = pd.DataFrame({name: cells.text for name, cells in new.written.items()} | added)
    if target not in new.typed:
        return Predictions(table, as_written, notices)
    actual = new.typed[target]
    known = (
        np.isfinite(actual)
        if outputs.classes is None
        else actual.isin(outputs.classes.astype(actual.dtype.type))
    ).to_numpy()
    if len(strange := actual[~known].dropna()):
        message = (
            f"The scores leave out {pluralize(len(strange), 'row')} whose '{target}' the model never predicts: "
            f"{format_list(strange.unique())}."
        )
        notices.append(Notice("unseen_classes", message, level="warning"))
    if not known.any():
        return Predictions(table, as_written, notices)
    # The results may have been handed on without the table.
    with suppress(InputError, OSError):
        notices += _familiarity(new.typed[known], type_table(searched()).typed, signature)
    found = labelled_output(outputs.take(known), actual[known].to_numpy(), signature.settings.positive_class)
    # The model may not use the group column. A time that it does not use is unparsed, so the file's order stands in.
    group_column = {name: as_written[name] for name in table if name == signature.settings.group_column}
    groups = resampling_groups(
        pd.DataFrame(dict(new.typed) | group_column)[known], signature.settings.split_rule, signature.features
    )
    return Predictions(table, as_written, notices, holdout_metrics(found, groups), int(known.sum()))


def _origin(model: Pipeline) -> Iterator[Notice]:
    if rows := getattr(model, "refitted_on_rows_", 0):
        message = f"These are the predictions of the model refitted on all {rows:,} rows."
        yield Notice(
            "refitted", message, "The search's test score is that of the model fitted without the test rows."
        )


def _empty_columns(rows: pd.DataFrame, signature: ModelSignature) -> Iterator[Notice]:
    if empty := [
        name for name in rows if rows[name].isna().all() and not signature.expected.used[name].is_tick_box
    ]:
        message = f"There is no value at all in {format_list(empty)}, so each row is predicted without one."
        yield Notice("no_values", message, level="warning")


def _familiarity(rows: pd.DataFrame, searched: pd.DataFrame, signature: ModelSignature) -> Iterator[Notice]:
    def fingerprints(table: pd.DataFrame) -> pd.Series:
        alike = {
            name: table[name].astype("float32" if column.type == "number" else "str")
            for name, column in signature.expected.used.items()
            if column.type != "date"
        }
        return pd.util.hash_pandas_object(pd.DataFrame(alike), index=False)

    with warnings.catch_warnings(action="ignore"):
        seen = int(fingerprints(rows).isin(fingerprints(searched)).sum())
    if seen >= MANY_REPEATS * len(rows):
        message = f"{seen:,} of the {len(rows):,} scored rows are also in the searched table, so the scores may be too good."
        yield Notice(
            "rows_seen_before", message, "Report the search's test score, or score only new rows.", "warning"
        )


def _unused(name: str, taken: Iterable[str]) -> str:
    names = set(taken)
    return next(each for each in (name, *(f"{name}_{n + 2}" for n in range(len(names)))) if each not in names)
