"""A table that has been typed, checked and split. Searches with other models, engines or budgets can share it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from bayesoptuna.automl.metalearning.meta_features import MetaFeatures
from bayesoptuna.automl.work_budget import ALL_MODELS, NAMED_MODEL, affordable_fits, affordable_rows
from bayesoptuna.core.config import AUTO_MODEL, TableSettings
from bayesoptuna.core.events import MetaRecord, Shortlist
from bayesoptuna.data.dataset import Dataset, build_dataset
from bayesoptuna.data.dtypes import frame_checksum
from bayesoptuna.data.fold_count import with_trial_rows
from bayesoptuna.data.rows import LabelledRows
from bayesoptuna.data.split import Rows
from bayesoptuna.data.typed_table import TypedTable, type_table
from bayesoptuna.models.families.base import Family, Shape
from bayesoptuna.models.families.boosting import LightBoosting
from bayesoptuna.models.preprocessing_plan import MAX_LEVELS
from bayesoptuna.models.registry import choose_model


@dataclass(frozen=True)
class PreparedTable:
    """A table with its column types, target and split.

    `meta_records` are what earlier searches add to the knowledge base. The two caches save predicting twice.
    """

    given: pd.DataFrame
    typed: TypedTable
    dataset: Dataset
    own_estimator: Any
    meta_records: Sequence[MetaRecord]
    meta_features_cache: dict[Hashable, MetaFeatures] = field(default_factory=dict)
    shortlist_cache: dict[Hashable, tuple[Shortlist, list[list[str]]]] = field(default_factory=dict)

    @cached_property
    def checksum(self) -> str:
        return frame_checksum(self.typed.typed)

    def rows(self, columns: Sequence[str], positions: Rows, is_raw: bool = False) -> LabelledRows:
        """The rows at these positions of the split."""
        target = self.dataset.target
        return LabelledRows(
            (self.typed.given if is_raw else self.typed.typed)[columns].take(target.rows[positions]),
            target.values[positions],
        )


def prepare_table(
    table: pd.DataFrame,
    config: TableSettings,
    own_estimator: Any = None,
    meta_records: Sequence[MetaRecord] = (),
) -> PreparedTable:
    typed = type_table(table, unused=[name for name in config.drop if name != config.weight_column])
    is_named = config.model_name not in (None, AUTO_MODEL) or own_estimator is not None
    if is_named:
        model = choose_model(config.model_name, own_estimator)
        dataset = _sampled(build_dataset(typed, config, model.task_type), config, model.family, is_named)
    else:
        dataset = build_dataset(typed, config, None, partial(affordable_fits, config))
        dataset = _sampled(dataset, config, LightBoosting(), is_named)
    return PreparedTable(table.copy(deep=False), typed, dataset, own_estimator, meta_records)


def _sampled(dataset: Dataset, config: TableSettings, family: Family, is_named: bool) -> Dataset:
    """The dataset with as many rows for each trial as were asked for, or as the time budget allows."""
    split, rows = dataset.split, config.trial_rows
    if rows == "all":
        return dataset
    if rows is None:
        one_hot = [min(len(each.levels), MAX_LEVELS) for each in dataset.features if each.type == "category"]
        columns = len(dataset.features) + (sum(one_hot) - len(one_hot) if is_named else 0)
        shape = Shape(max(len(fitted) for fitted, _ in split.folds), columns, len(dataset.target.class_sizes))
        rows = affordable_rows(config, family, shape, split.cv, NAMED_MODEL if is_named else ALL_MODELS)
    split, notices = with_trial_rows(split, rows, is_asked_for=not config.time_budget)
    return replace(dataset, split=split, notices=[*dataset.notices, *notices])
