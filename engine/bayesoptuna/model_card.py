"""What must be known of a fitted model to use it on new rows. It is saved beside the model."""

import json
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import InputError
from bayesoptuna.frozen import Frozen
from bayesoptuna.result import SearchResult
from bayesoptuna.tables.expected import Expected, described
from bayesoptuna.tables.frames import tidy
from bayesoptuna.tables.source import ColumnType, ReadOptions, source_of
from bayesoptuna.tables.target import Target, read_target

CARD_FILE = "model.json"
TYPES: dict[str, ColumnType] = {
    "numbers": "number",
    "categories": "category",
    "dates": "date",
    "marks": "category",
}
TARGET_SETTINGS = {"target", "task_type", "positive_class", "metric", "cv", "test_size"}
# They say which new rows belong together, for the intervals of their scores.
BUNDLE_SETTINGS = {"group_column", "group_repeats", "time_column"}


class ModelCard(Frozen):
    """`table` is the searched file in `repro_inputs/`, which is read with `read` unless it is a saved DataFrame."""

    settings: AutoMLConfig
    expected: Expected
    table: str = ""
    read: ReadOptions | None = None

    @classmethod
    def of(cls, result: SearchResult, **place: Any) -> "ModelCard":
        blocks = result.best_estimator["prepare"].transformers
        source, table, target = source_of(result.table), tidy(result.table), result.config.target
        # Only the training rows' levels are known to the model.
        train, classes = table.take(result.train_rows), getattr(result.best_estimator, "classes_", [0])
        used = {
            name: described(train[name], TYPES[block], source, is_tick_box=block == "marks")
            for block, _, columns in blocks
            for name in columns
        }
        used[target] = described(
            train[target], "category" if isinstance(classes[0], str) else "number", source
        )
        expected = Expected(
            used=used, names=tuple(table.columns), **{"reading": source.understood} if source else {}
        )
        settings = AutoMLConfig(**result.config.model_dump(include=TARGET_SETTINGS | BUNDLE_SETTINGS))
        return cls(settings=settings, expected=expected, **place)

    @classmethod
    def load(cls, folder: Path) -> "ModelCard":
        try:
            return cls(**json.loads((folder / CARD_FILE).read_bytes()))
        except (OSError, json.JSONDecodeError) as error:
            raise InputError(
                f"{folder} holds no model: name the folder that a search saved its results in, with the rows."
            ) from error

    @property
    def features(self) -> list[str]:
        return [name for name in self.expected.used if name != self.settings.target]

    def with_levels_of(self, table: pd.DataFrame) -> "ModelCard":
        """For the model that `refit` gives, which has seen the test rows' levels too."""
        rows, _ = _usable_rows(table, self.settings)
        used = {
            name: described(rows[name], "category", None, column.is_tick_box)
            if column.type == "category"
            else column
            for name, column in self.expected.used.items()
        }
        return self.replace(expected=self.expected.replace(used=used))

    def save(self, folder: Path) -> None:
        (folder / CARD_FILE).write_bytes(self.model_dump_json(indent=1, exclude_defaults=True).encode())


def refit(model: Pipeline, table: pd.DataFrame, settings: AutoMLConfig) -> Pipeline:
    """The same pipeline, fitted on the test rows too. `refitted_on_rows_` says on how many in all."""
    rows, target = _usable_rows(table, settings)
    features = [name for _, _, columns in model["prepare"].transformers for name in columns]
    with warnings.catch_warnings(action="ignore"):
        refitted = clone(model).fit(rows[features], target.values)
    refitted.refitted_on_rows_ = len(target.rows)
    return refitted


def _usable_rows(table: pd.DataFrame, settings: AutoMLConfig) -> tuple[pd.DataFrame, Target]:
    tidied = tidy(table)
    target = read_target(tidied[settings.target], settings, None)
    return tidied.take(target.rows), target
