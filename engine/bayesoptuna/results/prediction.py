"""Apply a finished search's model to a new file."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bayesoptuna.automl.estimates.bootstrap import resampling_groups
from bayesoptuna.automl.estimates.holdout_metrics import holdout_metrics, labelled_output
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list, pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.data.inference.reader import read_new_rows
from bayesoptuna.data.typed_table import type_table
from bayesoptuna.data.weights import read_weights
from bayesoptuna.models.metrics import ALL_METRICS, named_metric
from bayesoptuna.models.model_output import model_output
from bayesoptuna.models.prediction_intervals import DEFAULT_COVERAGE, PredictionIntervals
from bayesoptuna.results.export.predictions import write_predictions
from bayesoptuna.results.model_signature import ModelSignature, fitted_again_notices, refit
from bayesoptuna.results.saved_results import reading_results, saved_model, searched_table
from bayesoptuna.space import Floats

# The scores get a warning if at least this share of the scored rows is also in the searched table.
MANY_REPEATS = 0.05


@dataclass(frozen=True)
class Predictions:
    """The predictions for a file, as `predict` returns them.

    Attributes
    ----------
    table : pandas.DataFrame
        The file's columns and `predicted`. If the model gives probabilities, there is also a
        `probability_<class>` column for each class. For regression, there are `predicted_low` and
        `predicted_high`.
    as_written : pandas.DataFrame
        The same table, with the file's cells as text.
    notices : list of Notice
        What was changed in reading the file, and any doubts about the predictions or scores.
    scores : dict of str to Estimate or None
        Each metric's `value` and its 95% interval, `low` to `high`, or None if the metric is undefined.
        The dict is empty unless the file contains the target.
    scored_rows : int
        The number of rows that the scores cover.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, predict, run_automl_search, save_results
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
    >>> result = run_automl_search(table, config)
    >>> with TemporaryDirectory() as folder:
    ...     workbook = save_results(result, folder)
    ...     table.iloc[result.test_rows].to_csv(f"{folder}/new.csv", index=False)
    ...     predictions = predict(folder, f"{folder}/new.csv")
    >>> predictions.scored_rows
    36
    >>> round(predictions.scores["accuracy"].value, 6) == round(result.test_score, 6)
    True
    """

    table: pd.DataFrame
    as_written: pd.DataFrame
    notices: list[Notice]
    scores: dict[str, Estimate | None] = field(default_factory=dict)
    scored_rows: int = 0

    def save(self, path: str | PathLike[str]) -> None:
        """Save the predictions as a CSV file or a workbook.

        Parameters
        ----------
        path : str or path-like
            The file to write or replace. A ".csv" file holds `as_written` in UTF-8. An ".xlsx" file holds
            `table`, the scores and the notices.

        Raises
        ------
        InputError
            If the path has another ending, or the table does not fit in a workbook.
        ExportError
            If the file cannot be written or replaced.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from sklearn.datasets import load_wine
        >>> from bayesoptuna import AutoMLConfig, predict, read_table, run_automl_search, save_results
        >>> table = load_wine(as_frame=True).frame
        >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
        >>> result = run_automl_search(table, config)
        >>> with TemporaryDirectory() as folder:
        ...     workbook = save_results(result, folder)
        ...     table.head(3).to_csv(f"{folder}/new.csv", index=False)
        ...     predictions = predict(folder, f"{folder}/new.csv")
        ...     predictions.save(f"{folder}/predicted.csv")
        ...     saved = read_table(f"{folder}/predicted.csv")
        >>> saved["predicted"].tolist()
        [0, 0, 0]
        """
        table = self.as_written if Path(path).suffix.lower() == ".csv" else self.table
        write_predictions(table, self.scores, self.notices, Path(path))


def predict(
    results: str | PathLike[str],
    file: str | PathLike[str],
    *,
    refit_on_all_rows: bool = False,
    interval: float | None = DEFAULT_COVERAGE,
    **options: Any,
) -> Predictions:
    """Apply a saved model to the rows of a file.

    This unpickles the model, which can run code. Use only results that you trust.

    Parameters
    ----------
    results : str or path-like
        A folder that `save_results` wrote, with the rows.
    file : str or path-like
        A file in any format that `read_table` reads, with every column that the model uses. If it also
        contains the target, the predictions are scored.
    refit_on_all_rows : bool, default=False
        Whether to fit the pipeline on the training and test rows together first. The search's test score
        was not measured on that model.
    interval : float or None, default=0.9
        For regression, the share of new rows whose actual value is to lie between `predicted_low` and
        `predicted_high`. None leaves those columns out.
    **options
        Any of the keywords under Other Parameters, as in `read_table`. One that is left at None is
        inferred from the file and from the table that was searched.

    Returns
    -------
    Predictions
        The file's rows with their predictions, and any scores and notices.

    Other Parameters
    ----------------
    sheet : str, default=None
        The sheet to read. By default, the first visible one with at least two rows and two columns.
    header_row : int, default=None
        The row with the column names, counted from 1 including empty rows. 0 means no header.
    encoding : str, default=None
        The name of a Python codec.
    separator : str, default=None
        One character, "tab" or "space".
    decimal : {".", ","}, default=None
        The decimal mark for ambiguous numbers.
    day_first : bool, default=None
        Whether ambiguous dates have the day before the month.
    year_first : bool, default=None
        Whether "21-08-28" is in 2021. Setting only `day_first` puts the year last.
    missing : str, number or list of them, default=()
        Further values to read as missing.
    column_types : dict, default={}
        Has no effect here: each column gets the type that it had in the searched table.
    keep_all_rows : bool, default=False
        Whether to score rows of totals too. Every row below the header gets a prediction either way.
    keep_sentinels : bool, default=False
        Has no effect here: a value such as -999 is missing if it was missing in the searched table.
    max_bytes : int, default=1_000_000_000
        The largest file size to accept, before and after decompression.

    Raises
    ------
    InputError
        If the folder holds no model, or the file cannot be read or lacks a column that the model uses.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, predict, run_automl_search, save_results
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
    >>> result = run_automl_search(table, config)
    >>> with TemporaryDirectory() as folder:
    ...     workbook = save_results(result, folder)
    ...     table.drop(columns="target").head(3).to_csv(f"{folder}/new.csv", index=False)
    ...     predictions = predict(folder, f"{folder}/new.csv")
    >>> predictions.table["predicted"].tolist()
    [0, 0, 0]
    >>> predictions.table.columns[-3:].tolist()
    ['probability_0', 'probability_1', 'probability_2']
    """
    folder = Path(results)
    signature = ModelSignature.load(folder)
    searched = cache(partial(searched_table, folder, signature))
    with reading_results(folder):
        model, intervals = saved_model(folder, signature), PredictionIntervals.load(folder)
        if refit_on_all_rows and not hasattr(model, "refitted_on_rows_"):
            model = refit(model, searched(), signature.settings)
    return predict_with(model, signature, Path(file), options, searched, intervals, interval)


def predict_with(
    model: Pipeline,
    signature: ModelSignature,
    file: Path,
    options: dict[str, Any],
    searched: Callable[[], pd.DataFrame],
    intervals: PredictionIntervals | None,
    coverage: float | None,
) -> Predictions:
    if coverage is not None and not (isinstance(coverage, Real) and 0 < coverage < 1):
        raise InputError("The interval must be a share between 0 and 1, such as 0.9.", "interval")
    target = signature.settings.target
    if hasattr(model, "refitted_on_rows_"):
        signature = signature.with_levels_of(searched())
    new = read_new_rows(file, signature.expected, target, options)
    rows = new.typed[signature.features]
    outputs, notices = (
        model_output(model, rows),
        [*_origin(model), *new.notices, *_empty_columns(rows, signature)],
    )
    columns = outputs.columns()
    if coverage and intervals and intervals.can_cover(coverage):
        columns |= intervals.columns(rows, outputs.predicted, coverage)
    elif coverage and outputs.classes is None:
        cause = (
            "The search had too few rows for that"
            if intervals
            else "These results were saved without them, or by another version of scikit-learn"
        )
        notices.append(
            Notice("no_intervals", f"The predictions have no {100 * coverage:g}% intervals. {cause}.")
        )
    added = {_unused(name, new.written): values for name, values in columns.items()}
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
    # The folder may have been shared without the searched table.
    with suppress(InputError, OSError):
        notices += _familiarity(new.typed[known], type_table(searched()).typed, signature)
    settings = signature.settings
    weights = _weights(table[known], settings.weight_column, notices)
    found = labelled_output(outputs.take(known), actual[known].to_numpy(), settings.positive_class, weights)
    # The group column is taken from the file, because the model may not use it.
    # A time column that the model does not use is not parsed, so the rows are taken in the file's order.
    group_column = {name: as_written[name] for name in table if name == signature.settings.group_column}
    groups = resampling_groups(
        pd.DataFrame(dict(new.typed) | group_column)[known], signature.settings.split_rule, signature.features
    )
    has_name = settings.costs or settings.metric in ALL_METRICS
    scores = holdout_metrics(
        found, groups, named_metric(str(settings.metric), settings.costs) if has_name else None
    )
    return Predictions(table, as_written, notices, scores, int(known.sum()))


def _weights(scored: pd.DataFrame, name: str | None, notices: list[Notice]) -> Floats | None:
    """The scored rows' weights, if the search had a weight column and the file has it too. Adds a notice either way."""
    if name is None:
        return None
    cause = f"The file has no column '{name}'."
    if name in scored:
        try:
            weights, _ = read_weights(scored[name])
            notices.append(Notice("scores_weighted", f"The scores are weighted by '{name}'."))
            return weights
        except InputError as error:
            cause = str(error)
    notices.append(Notice("scores_unweighted", f"The scores are not weighted, as the search's were. {cause}"))
    return None


def _origin(model: Pipeline) -> Iterator[Notice]:
    """Yield a notice if the model is not the search's own fit."""
    yield from fitted_again_notices(model)
    if rows := getattr(model, "refitted_on_rows_", 0):
        message = f"These are the predictions of the model refitted on all {rows:,} rows."
        yield Notice(
            "refitted", message, "The search's test score is that of the model fitted without the test rows."
        )


def _empty_columns(rows: pd.DataFrame, signature: ModelSignature) -> Iterator[Notice]:
    if empty := [
        name for name in rows if rows[name].isna().all() and not signature.expected.used[name].is_tick_box
    ]:
        message = f"Every value of {format_list(empty)} is missing, so the predictions may be less accurate."
        yield Notice("no_values", message, level="warning")


def _familiarity(rows: pd.DataFrame, searched: pd.DataFrame, signature: ModelSignature) -> Iterator[Notice]:
    """Yield a warning if many of the scored rows are also in the searched table."""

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
