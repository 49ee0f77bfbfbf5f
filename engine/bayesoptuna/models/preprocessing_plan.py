"""Plans the preprocessing of a dataset's columns, and tells the user what it changes about them."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.notice import Notice
from bayesoptuna.data.dataset import Dataset
from bayesoptuna.data.levels import factorize_levels
from bayesoptuna.data.profiling import Profile
from bayesoptuna.data.typed_table import TypedTable
from bayesoptuna.models.conversions import text_to_local_times, text_to_numbers
from bayesoptuna.models.encodings import TOKEN, MatrixLayout
from bayesoptuna.models.families.base import Shape
from bayesoptuna.models.preprocessing import DATE_PARTS, LARGEST_NUMBER, Preprocessing
from bayesoptuna.models.target_transforms import suits_a_logarithm

MAX_LEVELS = 100
MIN_LEVELS = 8
COARSE_LEVELS = 100
MOST_COARSE_VALUES = 6
# One-hot columns are dense, so on a long table each category gets fewer of them: 400 MB in all.
MAX_ONE_HOT_CELLS = 50_000_000


def plan_preprocessing(
    table: TypedTable, dataset: Dataset, standardize: bool, name_columns: bool
) -> Preprocessing:
    numbers, categories, dates, marks = (
        [column.name for column in dataset.features if column.type == kind]
        for kind in ("number", "category", "date", "mark")
    )
    ticks = {name: factorize_levels(table.given[name].take(dataset.target.rows))[1][0] for name in marks}
    converters = {name: text_to_local_times(table, name) for name in dates}
    converters |= {
        name: text_to_numbers(table, name)
        for name in numbers
        if name in table.converted or table.holds_hours(name)
    }
    levels = np.array([_level_count(column) for column in dataset.features if column.type == "category"])
    affordable = MAX_ONE_HOT_CELLS / len(dataset.split.train)
    fitting = (
        limit for limit in range(MAX_LEVELS, MIN_LEVELS, -1) if np.minimum(levels, limit).sum() <= affordable
    )
    return Preprocessing(
        numbers, categories, dates, ticks, converters, standardize, next(fitting, MIN_LEVELS), name_columns
    )


def plan_shared_step(preprocessing: Preprocessing, dataset: Dataset) -> Preprocessing:
    """The first step of a search of all models, which also takes the free text."""
    texts, profiles = [column.name for column in dataset.texts], {c.name: c for c in dataset.features}
    categories = [name for name in preprocessing.categories if name not in texts]
    numbers, dates = (
        [profiles[name] for name in names] for names in (preprocessing.numbers, preprocessing.dates)
    )
    first_date = len(numbers) + len(categories)
    sources = dict(enumerate(numbers)) | dict(enumerate(dates * len(DATE_PARTS), first_date))
    first_mark = len(sources) + len(categories)
    first_text = first_mark + len(preprocessing.marks)
    continuous = [index for index, column in sources.items() if len(column.levels) > MOST_COARSE_VALUES]
    layout = MatrixLayout(
        continuous,
        coarse=sorted({*sources, *range(first_mark, first_text)} - {*continuous}),
        with_gaps=[
            index for index, column in sources.items() if column.gaps and index < first_date + len(dates)
        ],
        levels={index: _level_count(profiles[name]) for index, name in enumerate(categories, len(numbers))},
        texts={index: _word_count(column) for index, column in enumerate(dataset.texts, first_text)},
        standardize=preprocessing.standardize,
    )
    return replace(preprocessing, categories=categories, texts=texts, layout=layout)


def plan_raw_columns(preprocessing: Preprocessing, table: TypedTable, dataset: Dataset) -> Preprocessing:
    """The first step before a user's own pipeline, which hands it the usable columns and the free text unchanged."""
    texts = [column.name for column in dataset.texts if column.name not in preprocessing.columns]
    usable = {*preprocessing.columns, *texts}
    return replace(preprocessing, texts=texts, raw_columns=[name for name in table.given if name in usable])


def _word_count(column: Profile) -> int:
    """The number of different words in a sample of the text."""
    return len(set(re.findall(TOKEN, " ".join(map(str, column.levels[:200])).lower()))) or 1


def _level_count(column: Profile) -> int:
    return len(column.levels) + bool(column.gaps)


def matrix_shape(preprocessing: Preprocessing, dataset: Dataset) -> Shape:
    train, target = dataset.split.train, dataset.target
    one_hot = sum(
        min(int(np.count_nonzero(np.bincount(column.codes[train] + 1))), preprocessing.max_levels)
        for column in dataset.features
        if column.type == "category"
    )
    shape = Shape(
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
    if preprocessing.layout is None:
        return shape
    is_skewed = not shape.classes and suits_a_logarithm(target.values, train)
    return replace(shape, columns=preprocessing.layout.width(shape.classes), suits_a_logarithm=is_skewed)


def preprocessing_notices(preprocessing: Preprocessing, dataset: Dataset) -> Iterator[Notice]:
    if preprocessing.raw_columns:
        message = "Your pipeline prepares the columns itself, so it gets them as they are in the table."
        yield Notice("raw_columns", message)
        return
    features = dataset.features
    numbers = {c.name: np.abs(np.asarray(c.levels, dtype=float)) for c in features if c.type == "number"}
    if names := [column.name for column in features if column.gaps and column.type != "category"]:
        message = f"Missing values in {format_list(names)} are filled with the training rows' median."
        if preprocessing.layout:
            message = (
                f"Missing values in {format_list(names)} go to boosting models as they are. Other models get the "
                f"training rows' {'mean' if preprocessing.layout.is_very_wide else 'median'}, and a column that marks them."
            )
        yield Notice("gaps_filled", message, "Fill them in the file if you know better values.")
    if names := [column.name for column in features if column.gaps and column.type == "category"]:
        message = f"In {format_list(names)}, a blank cell counts as a level of its own."
        yield Notice("blank_level", message, "Fill such cells in if they stand for another level.")
    if names := [name for name, sizes in numbers.items() if np.isinf(sizes).any()]:
        message = f"Infinite values in {format_list(names)} are treated as missing."
        yield Notice("infinite_values", message, "Replace them in the file if they stand for a number.")
    if names := [
        name for name, sizes in numbers.items() if (sizes[np.isfinite(sizes)] > LARGEST_NUMBER).any()
    ]:
        message = f"Values beyond ±{LARGEST_NUMBER:g} in {format_list(names)} are clipped to that size."
        yield Notice("huge_values", message, "Rescale the column, or list the value among the missing marks.")
    if names := preprocessing.dates:
        message = f"Dates in {format_list(names)} are used as numbers: time elapsed, month, day, weekday and local hour."
        advice = "If the model is to predict later rows from earlier ones, make the date the time column."
        yield Notice("dates_as_numbers", message, "" if dataset.split.rule.time_column else advice)
    if names := list(preprocessing.marks):
        message = (
            f"A column with one value and otherwise blank cells is read as a tick box: {format_list(names)}."
        )
        yield Notice("tick_boxes", message, "If a blank cell means unknown, leave the column out.")
    if names := list(preprocessing.texts):
        message = (
            f"The free text in {format_list(names)} is used through TF-IDF, on its words and pairs of words."
        )
        yield Notice("text_used", message, "If it would not be known when predicting, leave it out.")
    limit = math.inf if preprocessing.layout else preprocessing.max_levels
    if names := [c.name for c in features if c.type == "category" and _level_count(c) >= limit]:
        message = f"Only the {limit - 1} commonest levels of {format_list(names)} get a column each; the rest share one."
        yield Notice("levels_pooled", message, "Merge levels in the file to choose which stay apart.")
