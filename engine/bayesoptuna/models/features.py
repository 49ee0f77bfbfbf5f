"""Preprocessing fitted to a dataset's columns, and what it changes about them."""

from collections.abc import Iterator

import numpy as np

from bayesoptuna.models.families.base import Shape
from bayesoptuna.models.preprocessing import DATE_PARTS, LARGEST_NUMBER, Preprocessing
from bayesoptuna.notice import Notice
from bayesoptuna.tables.dataset import Dataset
from bayesoptuna.text import listed

MAX_LEVELS = 100
MIN_LEVELS = 8
COARSE_LEVELS = 100
# One-hot columns are dense, so on a long table each category gets fewer of them: 400 MB in all.
MAX_ONE_HOT_CELLS = 50_000_000


def plan_preprocessing(dataset: Dataset, standardize: bool, name_columns: bool) -> Preprocessing:
    numbers, categories, dates, marks = (
        [column.name for column in dataset.features if column.type == kind]
        for kind in ("number", "category", "date", "mark")
    )
    levels = np.array([len(column.levels) for column in dataset.features if column.type == "category"])
    affordable = MAX_ONE_HOT_CELLS / len(dataset.split.train)
    fitting = (
        limit for limit in range(MAX_LEVELS, MIN_LEVELS, -1) if np.minimum(levels, limit).sum() <= affordable
    )
    return Preprocessing(
        numbers, categories, dates, marks, standardize, next(fitting, MIN_LEVELS), name_columns
    )


def matrix_shape(preprocessing: Preprocessing, dataset: Dataset) -> Shape:
    train, target = dataset.split.train, dataset.target
    one_hot = sum(
        int(np.clip(np.count_nonzero(np.bincount(column.codes[train] + 1)[1:]), 1, preprocessing.max_levels))
        for column in dataset.features
        if column.type == "category"
    )
    return Shape(
        rows=min(len(fit_rows) for fit_rows, _ in dataset.split.folds),
        columns=len(preprocessing.numbers)
        + len(preprocessing.marks)
        + one_hot
        + len(DATE_PARTS) * len(preprocessing.dates),
        classes=len(target.class_sizes),
        has_ties=dataset.has_repeats
        or all(len(column.levels) <= COARSE_LEVELS for column in dataset.features),
        target_deviation=1.0 if target.class_sizes else float(target.values[train].std()) or 1.0,
    )


def preprocessing_notices(
    preprocessing: Preprocessing, dataset: Dataset, is_in_time_order: bool
) -> Iterator[Notice]:
    features = dataset.features
    numbers = {c.name: np.abs(np.asarray(c.levels, dtype=float)) for c in features if c.type == "number"}
    if names := [column.name for column in features if column.gaps]:
        message = f"Gaps in {listed(names)} are filled with the training rows' median or commonest value."
        yield Notice("gaps_filled", message, "Fill them in the file if you know better values.")
    if names := [name for name, sizes in numbers.items() if np.isinf(sizes).any()]:
        message = f"Infinite values in {listed(names)} are treated as gaps."
        yield Notice("infinite_values", message, "Replace them in the file if they stand for a number.")
    if names := [
        name for name, sizes in numbers.items() if (sizes[np.isfinite(sizes)] > LARGEST_NUMBER).any()
    ]:
        message = f"Values beyond ±{LARGEST_NUMBER:g} in {listed(names)} are clipped to that size."
        yield Notice("huge_values", message, "Rescale the column, or list the value among the missing marks.")
    if names := preprocessing.dates:
        message = f"Dates in {listed(names)} are used as numbers: time elapsed, month, day, weekday and hour."
        advice = "If the model is to predict later rows from earlier ones, make the date the time column."
        yield Notice("dates_as_numbers", message, "" if is_in_time_order else advice)
    if names := preprocessing.marks:
        message = f"One value and otherwise gaps, in {listed(names)}, is taken as a tick box: ticked or not."
        yield Notice("tick_boxes", message, "If a gap means unknown, leave the column out.")
    limit = preprocessing.max_levels
    if names := [c.name for c in features if c.type == "category" and len(c.levels) >= limit]:
        message = (
            f"Only the {limit - 1} commonest levels of {listed(names)} get a column each; the rest share one."
        )
        yield Notice("levels_pooled", message, "Merge levels in the file to choose which stay apart.")
