"""The target column: which task it sets, and which rows can be learned from."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list, pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import Label, TableSettings, TaskType
from bayesoptuna.data.dtypes import column_type
from bayesoptuna.data.levels import factorize_levels
from bayesoptuna.data.typed_table import TypedTable
from bayesoptuna.data.weights import read_weights
from bayesoptuna.space import Floats

MAX_CLASSES = 500
MAX_INFERRED_CLASSES = 20
MAX_AMBIGUOUS_VALUES = 100
ROWS_PER_CLASS = 5
IMBALANCE = 2.0
MISSING_WORDS = {"na", "n/a", "nan", "null", "none"}
AFFIRMATIVE = {"1", "true", "t", "yes", "y", "positive", "pos", "是", "有", "阳性"}


@dataclass(frozen=True)
class Target:
    """The target column, ready to learn from.

    `values` and any `weights` belong to the table's `rows`. `class_sizes` is in label order, and empty for regression.
    """

    name: str
    task_type: TaskType
    rows: NDArray[np.intp]
    values: NDArray[Any]
    class_sizes: dict[Label, int]
    positive_class: Label | None
    notices: list[Notice]
    weights: Floats | None = None

    def weights_of(self, positions: NDArray[np.intp]) -> Floats | None:
        return None if self.weights is None else self.weights[positions]

    @cached_property
    def codes(self) -> NDArray[Any]:
        """`values`, with each class as its place in `class_sizes`. Numbers are much quicker to sort than text."""
        return pd.factorize(self.values, sort=True)[0] if self.class_sizes else self.values

    @property
    def lost_small_classes(self) -> bool:
        return any(notice.code == "small_classes" for notice in self.notices)

    @property
    def is_imbalanced(self) -> bool:
        sizes = self.class_sizes.values()
        return bool(sizes) and max(sizes) > IMBALANCE * min(sizes)


def read_target(table: TypedTable, config: TableSettings, model_task: TaskType | None) -> Target:
    """Check the target column and any weights, and infer the task.

    `model_task` is the task of the model that the user named, which settles an ambiguous case.
    """
    target = _unweighted(table, config, model_task)
    if config.weight_column is None:
        return target
    weights, notice = read_weights(table.typed[config.weight_column].loc[target.rows])
    return replace(target, weights=weights, notices=[*target.notices, notice])


def _unweighted(table: TypedTable, config: TableSettings, model_task: TaskType | None) -> Target:
    name, column = config.target, table.typed[config.target]
    if column_type(column) == "date":
        raise InputError(f"The target '{name}' holds dates; choose a column of classes or numbers.", "target")
    known = _known_values(column)
    if known.dtype.kind == "f":
        known = known[np.isfinite(known)]
    distinct = known.nunique()
    if distinct < 2:
        found = f"only the value '{known.iloc[0]}'" if distinct else "no values"
        raise InputError(f"The target '{name}' has {found}, so there is nothing to predict.", "target")

    notices = []
    if len(known) < len(column):
        message = (
            f"Left out {pluralize(len(column) - len(known), 'row')} with no value for the target '{name}'."
        )
        notices.append(Notice("target_missing", message, "Fill in the target to use them."))
    task_type = config.task_type or _infer_task(column, known, distinct, model_task, notices)
    if task_type == "classification":
        return _classes(name, _labels(table, known), distinct, config, notices)
    if column_type(known) != "number":
        raise InputError(
            f"Regression needs numbers, but the target '{name}' holds text such as '{known.iloc[0]}'.",
            "task_type",
        )
    return Target(name, task_type, known.index.to_numpy(), known.to_numpy(dtype=float), {}, None, notices)


def target_column(table: TypedTable, config: TableSettings) -> pd.Series:
    """The target as the model predicts it, in the rows that have one. `config` has the task filled in."""
    known = _known_values(table.typed[config.target])
    return _labels(table, known) if config.task_type == "classification" else known


def _known_values(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories.dtype.kind in "biuf":
        return column.dropna().astype(column.dtype.categories.dtype)
    if column_type(column) == "category":
        codes, levels = factorize_levels(column)
        column = pd.Series(levels.array.take(codes, allow_fill=True), column.index, name=column.name)
    return column.dropna()


def _labels(table: TypedTable, known: pd.Series) -> pd.Series:
    """The class labels.

    One written as text keeps its first spelling, so that the model predicts the original labels.
    """
    if known.dtype != "str" and known.name not in table.converted:
        return known
    return table.given[known.name].loc[known.index].astype("str").groupby(known).transform("first")


def _is_whole(values: pd.Series) -> bool:
    return values.dtype.kind != "f" or bool(((values % 1 == 0) & (values.abs() < 2**53)).all())


def _infer_task(
    column: pd.Series, known: pd.Series, distinct: int, model_task: TaskType | None, notices: list[Notice]
) -> TaskType:
    if column_type(column) == "category" or distinct == 2:
        return "classification"
    if not _is_whole(known) or distinct > MAX_AMBIGUOUS_VALUES or len(known) < ROWS_PER_CLASS * distinct:
        return "regression"
    task: TaskType = model_task or ("classification" if distinct <= MAX_INFERRED_CLASSES else "regression")
    other = "regression" if task == "classification" else "classification"
    message = f"The target '{column.name}' has {distinct} different whole numbers, so the task is {task}."
    notices.append(Notice("task_inferred", message, f"If that is wrong, set the task to {other}."))
    return task


def _classes(
    name: str, known: pd.Series, distinct: int, config: TableSettings, notices: list[Notice]
) -> Target:
    if distinct > MAX_CLASSES:
        raise InputError(
            f"The target '{name}' has {distinct:,} different values, and the limit is {MAX_CLASSES} classes; "
            "choose another column, or regression if they are quantities.",
            "target",
        )
    if known.dtype.kind == "f" and not _is_whole(known):
        message = f"The classes of '{name}' are not whole numbers, so the model predicts them as text."
        notices.append(
            Notice("labels_as_text", message, "If they are quantities, set the task to regression.")
        )
        known = known.astype("str")
    elif known.dtype.kind not in "biuf":
        known = known.astype("str")

    sizes = known.value_counts().sort_index()
    needed = _smallest_class(config)
    small = sizes[sizes < needed]
    if len(sizes) - len(small) < 2:
        raise InputError(
            f"The target '{name}' needs two classes of at least {needed} rows each for {config.full_folds} folds "
            f"and has {len(sizes) - len(small)}; add rows, use fewer folds or, "
            "if it holds numbers as text, convert them.",
            "target",
        )
    if len(small):
        message = (
            f"Set aside {pluralize(int(small.sum()), 'row')} of {pluralize(len(small), 'class', 'classes')} with "
            f"fewer than the {needed} rows that {config.full_folds} folds need: {format_list(small.index, 20)}. "
            "The model never predicts them, and the scores do not count them."
        )
        advice = "To keep them, use fewer folds, merge them into another class or add rows."
        discreet = message.replace(f": {format_list(small.index, 20)}.", ".")
        notices.append(Notice("small_classes", message, advice, "warning", discreet))
        known = known[~known.isin(small.index)]
    class_sizes: dict[Label, int] = sizes[sizes >= needed].to_dict()
    if ambiguous := [label for label in class_sizes if _spelling(label) in MISSING_WORDS]:
        message = f"{format_list(ambiguous)} counts as a class of '{name}', though it could mean that the value is missing."
        notices.append(Notice("class_like_a_gap", message, "If it does, list it in `missing`."))
    positive = _positive_class(name, class_sizes, config.positive_class)
    return Target(
        name, "classification", known.index.to_numpy(), known.to_numpy(), class_sizes, positive, notices
    )


def _smallest_class(config: TableSettings) -> int:
    """The fewest rows that a class needs: one in every fold, and two to fit on, after the test rows are taken."""
    rows = training_rows = max(config.full_folds, 4)
    while rows - math.ceil(rows * config.test_size) < training_rows:
        rows += 1
    return rows


def _positive_class(name: str, sizes: dict[Label, int], chosen: Label | None) -> Label | None:
    if chosen is not None:
        if len(sizes) > 2:
            raise InputError(
                f"A positive class needs two classes, but '{name}' has {len(sizes)}.", "positive_class"
            )
        for label in sizes:
            if chosen == label or str(chosen).lower() in (str(label).lower(), _spelling(label)):
                return chosen if isinstance(chosen, str) and chosen in sizes else label
        raise InputError(
            f"The positive class must be one of {format_list(sizes)}, not '{chosen}'.", "positive_class"
        )
    if len(sizes) > 2:
        return None
    first, second = sizes
    affirmative = [label for label in sizes if _spelling(label) in AFFIRMATIVE]
    if len(affirmative) == 1 and {_spelling(first), _spelling(second)} != {"1", "2"}:
        return affirmative[0]
    return first if sizes[first] < sizes[second] else second


def _spelling(label: Label) -> str:
    return f"{label:g}" if isinstance(label, float) else str(label).strip().lower()
