"""What must be known of a fitted model to use it on new rows. It is saved beside the model."""

import json
import warnings
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.validated import Frozen
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.data.dtypes import column_type
from bayesoptuna.data.inference.schema import Column, InputSchema, described
from bayesoptuna.data.source import ColumnType, ReadOptions
from bayesoptuna.data.split import Rows
from bayesoptuna.data.target import Target, read_target
from bayesoptuna.data.typed_table import type_table
from bayesoptuna.models.fitting import fit_weighted
from bayesoptuna.models.preprocessing import columns_in
from bayesoptuna.models.stored_model import StaleModelError

SIGNATURE_FILE = "model.json"
TYPES: dict[str, ColumnType] = {
    "numbers": "number",
    "categories": "category",
    "dates": "date",
    "marks": "category",
    "texts": "category",
}
TARGET_SETTINGS = {
    "target",
    "task_type",
    "positive_class",
    "metric",
    "costs",
    "weight_column",
    "cv",
    "test_size",
}


class ModelSignature(Frozen):
    """The columns and settings that a fitted model expects.

    `table` is the searched file in `repro_inputs/`, which is read with `read` unless it is a saved DataFrame.

    `settings` also say which new rows belong together, for the intervals of their scores. `requires` has
    the libraries that the model needs in order to load, with the versions that saved it.
    """

    settings: AutoMLConfig
    expected: InputSchema
    requires: dict[str, str] = Field(default_factory=dict)
    table: str = ""
    read: ReadOptions | None = None

    @classmethod
    def of(cls, result: SearchResult, **place: Any) -> ModelSignature:
        model, table, data = result.best_estimator, result.typed_table, result.history.plan.data
        assert data is not None
        used = {}
        for block, kind in TYPES.items():
            # Only the training rows' levels are known to the model, and it knows them as the caller wrote them.
            rows = table.given if kind == "category" else table.typed
            for name in columns_in(model, block):
                used[name] = described(rows[name].take(result.train_rows), kind, table, block == "marks")
        used |= dict.fromkeys(columns_in(model, "texts"), Column(type="category", is_text=True))
        target = result.target[result.train_rows]
        used[result.config.target] = described(target, column_type(target), table)
        expected = InputSchema(used=used, names=tuple(table.given.columns), reading=table.understood)
        rule = asdict(data.split_rule)
        del rule["reason"]
        settings = AutoMLConfig(**result.config.model_dump(include=TARGET_SETTINGS), **rule)
        return cls(settings=settings, expected=expected, requires=_libraries(result), **place)

    @classmethod
    def load(cls, folder: Path) -> ModelSignature:
        try:
            return cls(**json.loads((folder / SIGNATURE_FILE).read_bytes()))
        except (OSError, json.JSONDecodeError) as error:
            raise InputError(
                f"{folder} holds no model: name the folder that a search saved its results in, with the rows."
            ) from error

    @property
    def features(self) -> list[str]:
        return [name for name in self.expected.used if name != self.settings.target]

    def with_levels_of(self, table: pd.DataFrame) -> ModelSignature:
        """The signature of the model that `refit` gives, which has seen the test rows' levels too."""
        rows, _ = _usable_rows(table, self.settings)
        used = {
            name: described(rows[name], "category", None, column.is_tick_box)
            if column.type == "category" and not column.is_text
            else column
            for name, column in self.expected.used.items()
        }
        return self.replace(expected=self.expected.replace(used=used))

    def save(self, folder: Path) -> None:
        (folder / SIGNATURE_FILE).write_bytes(self.model_dump_json(indent=1, exclude_defaults=True).encode())


def _libraries(result: SearchResult) -> dict[str, str]:
    parts = result.best_estimator.get_params().values()
    packages = {type(part).__module__.partition(".")[0] for part in parts} & {"lightgbm", "xgboost"}
    return {name: version(name) for name in ("scikit-learn", "pandas", *sorted(packages))}


def refit(model: Pipeline, table: pd.DataFrame, settings: AutoMLConfig) -> Pipeline:
    """The same pipeline, fitted on the test rows too. `refitted_on_rows_` says on how many in all."""
    rows, target = _usable_rows(table, settings)
    refitted = _fitted(model, rows, target, np.arange(len(rows)))
    refitted.refitted_on_rows_ = len(target.rows)
    return refitted


def fit_again(
    stale: StaleModelError, table: pd.DataFrame, settings: AutoMLConfig, train_rows: Rows | None
) -> Pipeline:
    """A stale model's pipeline, fitted on `train_rows`, or on all rows if those are not known."""
    if train_rows is None:
        model = refit(stale.model, table, settings)
    else:
        rows, target = _usable_rows(table, settings)
        model = _fitted(stale.model, rows, target, pd.Index(target.rows).get_indexer(train_rows))
    model.fitted_again_because_ = stale.reason
    return model


def fitted_again_notices(model: Pipeline) -> list[Notice]:
    if not (reason := getattr(model, "fitted_again_because_", None)):
        return []
    message = f"The model was fitted again from its stored rows and settings, since {reason}."
    advice = "Its predictions may differ a little from the original's. The stored scores are the original's."
    return [Notice("fitted_again", message, advice, "warning")]


def _fitted(model: Pipeline, rows: pd.DataFrame, target: Target, chosen: Rows) -> Pipeline:
    features = rows[columns_in(model, *TYPES)].take(chosen)
    with warnings.catch_warnings(action="ignore"):
        return fit_weighted(clone(model), features, target.values[chosen], target.weights_of(chosen))


def _usable_rows(table: pd.DataFrame, settings: AutoMLConfig) -> tuple[pd.DataFrame, Target]:
    typed = type_table(
        table, unused={str(name) for name in table} - {settings.target, settings.weight_column}
    )
    target = read_target(typed, settings, None)
    return typed.given.take(target.rows), target
