"""Finds a date column along which rows are so correlated that shuffled folds would give optimistic scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import KFold, cross_val_predict

from bayesoptuna.data.profiling import Profile, name_words
from bayesoptuna.data.split import Rows
from bayesoptuna.data.target import Target
from bayesoptuna.space import Floats

FEWEST_MOMENTS = 12
FEWEST_ROWS = 40
MOST_MISSING = 0.2
MOST_DATES = 4
MOST_COLUMNS = 30
MOST_CLASSES = 10
# A longer table is sampled in stretches of consecutive rows, which keeps each row's neighbours in time.
STRETCHES, STRETCH_ROWS = 20, 100
# The least optimistic bias, as a share of the target's variance, that calls for a split by time.
MIN_BIAS = 0.02
PERIODS = 5
# How many standard errors a covariance must be above 0 to count.
MIN_Z_SCORE = 3.5

BIRTH_NAME = re.compile(r"birth|\b(dob|born)\b|出生|生日")
TIME_NAME = re.compile(r"\b(date|datetime|timestamp|time stamp|epoch|unix)\b|日期|时间戳")


@dataclass(frozen=True)
class TimeColumn:
    """A column that orders the rows in time.

    `optimistic_bias` is the share of the target's variance that a model seems to explain only when rows are shuffled.
    """

    column: Profile
    optimistic_bias: float


def find_time_column(
    columns: Sequence[Profile], features: Sequence[Profile], target: Target, groups: Rows
) -> TimeColumn | None:
    """The column, if any, by which shuffled folds are most optimistic, even though they keep `groups` whole."""
    dates = [column for column in columns if _may_order_rows(column)][:MOST_DATES]
    found = [TimeColumn(date, _optimistic_bias(date, features, target, groups)) for date in dates]
    return max(
        (each for each in found if each.optimistic_bias >= MIN_BIAS),
        key=lambda each: each.optimistic_bias,
        default=None,
    )


def _may_order_rows(column: Profile) -> bool:
    """Whether the column may say when each row arose. A date of birth does not: it gives an age."""
    words, rows = name_words(column.name), len(column.codes)
    is_date = column.type == "date" or (column.type == "number" and bool(TIME_NAME.search(words)))
    has_enough = (
        len(column.levels) >= FEWEST_MOMENTS and rows >= FEWEST_ROWS and column.gaps <= MOST_MISSING * rows
    )
    return is_date and has_enough and not BIRTH_NAME.search(words)


def _optimistic_bias(date: Profile, features: Sequence[Profile], target: Target, groups: Rows) -> float:
    """The covariance of a small forest's errors in consecutive rows, as a share of the target's variance.

    The forest is never fitted on the period that it predicts. What its errors have in common from one row to the next
    is what shuffling would give away. A table may hold several series, such as one for each shop, so rows are also
    taken in turn within the levels of other columns.
    """
    rows = _sample(date.codes, np.random.default_rng(0))
    others = [column.codes[rows] for column in features if column is not date][:MOST_COLUMNS]
    x, y = np.column_stack([*others, *_recurring_parts(date, rows)]), _outcomes(target, rows)
    forest = ExtraTreesRegressor(15, min_samples_leaf=3, random_state=0)
    predicted = cross_val_predict(forest, x, y.squeeze(), cv=KFold(PERIODS)).reshape(y.shape)
    # A forest's predictions lie too close to the mean. A line through them corrects that.
    slope = np.clip(np.cov(predicted.ravel(), y.ravel())[0, 1] / (predicted.var() or 1), 1, 2)
    series = [np.zeros(len(rows), np.intp), *(codes for codes in others if codes.max() < len(rows) / 10)]
    covariance = max(_lag_covariance(y - slope * predicted, each, groups[rows]) for each in series)
    return covariance and covariance / float(y.var(axis=0).sum())


def _lag_covariance(errors: Floats, series: Rows, groups: Rows) -> float:
    """The covariance of each row's error with the next in its series, or 0 if that could be chance."""
    errors = errors - pd.DataFrame(errors).groupby(series).transform("mean").to_numpy()
    order = np.argsort(series, kind="stable")
    # Two groups count once, however often their rows are neighbours, and a group is no neighbour of itself.
    neighbours = np.sort(np.column_stack([groups[order[:-1]], groups[order[1:]]]))
    pairs = np.unique(neighbours, axis=0, return_index=True)[1]
    pairs = pairs[neighbours[pairs, 0] != neighbours[pairs, 1]]
    products = (errors[order[pairs]] * errors[order[pairs + 1]]).sum(axis=1)
    return float(products.mean()) if products.sum() > MIN_Z_SCORE * np.sqrt((products**2).sum()) else 0.0


def _sample(moments: Rows, rng: np.random.Generator) -> Rows:
    rows = rng.permutation(np.flatnonzero(moments >= 0))
    rows = rows[np.argsort(moments[rows], kind="stable")]
    return np.concatenate([part[:STRETCH_ROWS] for part in np.array_split(rows, STRETCHES)])


def _recurring_parts(date: Profile, rows: Rows) -> list[NDArray[Any]]:
    """The weekday and the hour.

    Their patterns can be learned from the past alone, so they need no split by time.
    """
    if date.type != "date":
        return [np.zeros(len(rows))]
    moments = pd.DatetimeIndex(date.levels)[date.codes[rows]]
    return [moments.day_of_week.to_numpy(), moments.hour.to_numpy()]


def _outcomes(target: Target, rows: Rows) -> Floats:
    """The target as ranks, so that extreme values do not decide, or as indicators of the commonest classes."""
    values = pd.Series(target.values[rows])
    if not target.class_sizes:
        return np.asarray(values.rank(), dtype=float)[:, None]
    commonest = values.value_counts().index[:MOST_CLASSES]
    return np.column_stack([values == label for label in commonest]).astype(float)
