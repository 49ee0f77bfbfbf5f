"""A table that has been typed, checked and split. Searches with other models, engines or budgets can share it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import pandas as pd

from bayesoptuna.automl.metalearning.meta_features import MetaFeatures
from bayesoptuna.automl.work_budget import affordable_fits
from bayesoptuna.core.config import AUTO_MODEL, TableSettings
from bayesoptuna.core.events import MetaRecord, Shortlist
from bayesoptuna.data.dataset import Dataset, build_dataset
from bayesoptuna.data.dtypes import frame_checksum
from bayesoptuna.data.rows import LabelledRows
from bayesoptuna.data.split import Rows
from bayesoptuna.data.typed_table import TypedTable, type_table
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
    typed = type_table(table, unused=config.drop)
    is_named = config.model_name not in (None, AUTO_MODEL) or own_estimator is not None
    if is_named:
        dataset = build_dataset(typed, config, choose_model(config.model_name, own_estimator).task_type)
    else:
        dataset = build_dataset(typed, config, None, partial(affordable_fits, config))
    return PreparedTable(table.copy(deep=False), typed, dataset, own_estimator, meta_records)
