"""Which columns moved a model's prediction for one row."""

from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_number
from bayesoptuna.core.config import Label
from bayesoptuna.data.dtypes import tidy
from bayesoptuna.data.source import format_value
from bayesoptuna.models.model_output import graded_output
from bayesoptuna.models.preprocessing import BLANK_LEVEL, columns_in
from bayesoptuna.results.model_signature import TYPES, ModelSignature
from bayesoptuna.results.saved_results import reading_results, saved_model, searched_table
from bayesoptuna.space import Floats

# The row is compared with this many others, or with as many as the cells to predict allow.
MOST_COMPARED, MOST_CELLS = 100, 10_000_000
MOST_COLUMNS = 500
SHOWN_COLUMNS, SHOWN_CHARACTERS = 10, 60


@dataclass(frozen=True)
class Explanation:
    """Why a model gives one row its prediction, as `explain` returns it.

    Attributes
    ----------
    subject : str
        What is explained, such as "prediction" or "probability of 'yes'".
    value : float
        Its value for this row.
    typical : float
        Its mean for the rows that this one was compared with.
    effects : pandas.DataFrame
        For each `column` that the model uses, the row's `value` and its `effect`, the largest effect first.
        The effects add up to `value` minus `typical`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from bayesoptuna import AutoMLConfig, explain, run_automl_search
    >>> table = load_diabetes(as_frame=True).frame
    >>> result = run_automl_search(table, AutoMLConfig(target="target", model_name="Ridge", n_trials=3))
    >>> why = explain(result, row=1)
    >>> round(why.typical + float(why.effects["effect"].sum()), 6) == round(why.value, 6)
    True
    """

    subject: str
    value: float
    typical: float
    effects: pd.DataFrame

    @property
    def summary(self) -> str:
        """The value and the typical one, in a sentence."""
        value, typical = format_number(self.value), format_number(self.typical)
        return f"The {self.subject} is {value} for this row, against {typical} on average."

    @property
    def main_effects(self) -> list[tuple[str, str, float]]:
        """The largest effects, each with its column and the row's value as text, and then the sum of the others."""
        main, others = self.effects[:SHOWN_COLUMNS], self.effects["effect"][SHOWN_COLUMNS:]
        lines = [
            (column, BLANK_LEVEL if pd.isna(value) else format_value(value)[:SHOWN_CHARACTERS], effect)
            for column, value, effect in main.itertuples(index=False)
        ]
        return lines + [("All other columns", "", float(others.sum()))] * bool(len(others))


def explain(results: SearchResult | str | PathLike[str], row: int) -> Explanation:
    """Say which columns moved the model's prediction for one row of the searched table.

    The effects are Shapley values, estimated against up to 100 random rows of the table. They describe the
    model, and are no evidence of a cause.

    Parameters
    ----------
    results : SearchResult, str or path-like
        A search's result, or a folder that `save_results` wrote with the rows. Loading a folder unpickles
        its model, which can run code.
    row : int
        The row's number in the table, counted from 1 as in the workbook's Predictions sheet.

    Returns
    -------
    Explanation
        The effect of each column on the predicted value, or on the probability of the positive class. With
        more than two classes, it is the probability of the likeliest class.

    Raises
    ------
    InputError
        If the table has no such row, the folder holds no model, or the model uses over 500 columns.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, explain, run_automl_search
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
    >>> why = explain(run_automl_search(table, config), row=1)
    >>> why.subject, why.effects.columns.tolist()
    ("probability of '0'", ['column', 'value', 'effect'])
    """
    if isinstance(results, SearchResult):
        model, table, settings = results.best_estimator, results.table, results.config
    else:
        signature = ModelSignature.load(folder := Path(results))
        with reading_results(folder):
            model, table = saved_model(folder, signature), searched_table(folder, signature)
        settings = signature.settings
    if not isinstance(row, Integral) or not 1 <= row <= len(table):
        raise InputError(f"The row must be a whole number from 1 to {len(table):,}.", "row")
    columns = columns_in(model, *TYPES)
    if len(columns) > MOST_COLUMNS:
        raise InputError(
            f"A row can be explained by {MOST_COLUMNS} columns, and this model uses {len(columns):,}."
        )
    count = min(MOST_COMPARED, MOST_CELLS // (2 * len(columns) ** 2))
    compared = np.random.default_rng(0).permutation(len(table))[:count]
    return _explained(model, tidy(table)[columns].take([row - 1, *compared]), settings.positive_class)


def _explained(model: Any, rows: pd.DataFrame, positive: Label | None) -> Explanation:
    """Explain the first of `rows`, by turning each of the others into it one column at a time.

    Each does so in a random order and in its reverse, which is exact where at most two columns act together.
    """
    others, width = len(rows) - 1, rows.shape[1]
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(width), (others, 1)), axis=1)
    turns = np.vstack([turns, width - 1 - turns])
    # By path, step and column: whether the cell is already that of the first row.
    is_changed = turns[:, None, :] < np.arange(width + 1)[None, :, None]
    starts = np.tile(np.arange(1, others + 1), 2)
    sources = np.where(is_changed, 0, starts[:, None, None]).reshape(-1, width)
    mixed = pd.DataFrame({name: rows[name].array.take(sources[:, at]) for at, name in enumerate(rows)})
    output = graded_output(model, mixed)
    subject, place = output.meaning.lower(), 0
    if output.classes:
        place = (
            output.classes.index(positive) if positive in output.classes else int(output.values[-1].argmax())
        )
        subject += f" of '{output.classes[place]}'"
    paths: Floats = output.values[:, place].reshape(-1, width + 1)
    steps = np.diff(paths, axis=1)
    effects = pd.DataFrame(
        {
            "column": rows.columns,
            "value": pd.Series([rows[name].iloc[0] for name in rows], dtype=object),
            "effect": np.take_along_axis(steps, turns, axis=1).mean(axis=0),
        }
    )
    ordered = effects.sort_values("effect", key=abs, ascending=False, kind="stable", ignore_index=True)
    return Explanation(subject, float(paths[0, -1]), float(paths[:, 0].mean()), ordered)
