"""What a search returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import cloudpickle
import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.common.formatting import format_number
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import Confirmation
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial, differences
from bayesoptuna.data.split import Fold, Rows
from bayesoptuna.data.target import target_column
from bayesoptuna.data.typed_table import TypedTable, type_table
from bayesoptuna.models.metrics import METRICS
from bayesoptuna.models.model_output import ModelOutput
from bayesoptuna.models.preprocessing import columns_in
from bayesoptuna.space import Params

MODEL_FILE = "model.joblib"
BASELINES_FILE = "references.joblib"
# The keys of each `ModelOutput` in that file, in the order of its fields.
STORED_OUTPUT_KEYS = ("predicted", "classes", "chances", "margins")
NO_MODEL_WITHOUT_ROWS = "Many kinds of model keep rows of their table, so there is none without the rows."


def dump_model(model: Pipeline, path: Path, has_own_code: bool) -> None:
    if has_own_code:
        # joblib loads this too, and it carries classes and functions that were defined in a notebook.
        path.write_bytes(cloudpickle.dumps(model))
    else:
        joblib.dump(model, path)


@dataclass(frozen=True, repr=False)
class Result:
    history: History
    run_id: str | None = field(default=None, kw_only=True)

    @property
    def trials(self) -> list[Trial]:
        return self.history.trials

    @property
    def best_trial(self) -> Trial:
        if self.history.best is None:
            raise SearchFailedError("The search was stopped before any trial was complete.")
        return self.history.best

    @property
    def best_score(self) -> float:
        assert self.best_trial.score is not None
        return self.best_trial.score

    @property
    def best_params(self) -> Params:
        return dict(self.best_trial.params)

    @property
    def test_score(self) -> float | None:
        return self.history.held_out.best if self.history.held_out else None

    @property
    def metric_used(self) -> str:
        return self.history.plan.metric

    @property
    def warnings(self) -> list[Notice]:
        return self.history.notices

    @property
    def confirmed(self) -> list[Confirmation]:
        """With `confirm_top`, the best trials scored again, best first."""
        return self.history.confirmed()

    def differences_from(self, recorded: Sequence[Trial]) -> list[str]:
        """Where these trials differ from an earlier run's, in state, parameters or score."""
        return differences(recorded, self.trials)

    def __repr__(self) -> str:
        best = f"{self.metric_used}={format_number(self.best_score)}, best_params={self.best_params}"
        return f"<{type(self).__name__} {len(self.trials)} trials, {best}>"


@dataclass(frozen=True, repr=False)
class SearchResult(Result):
    """`train_rows` and `test_rows` are positions in `table`; `folds` are positions among the training rows."""

    table: pd.DataFrame
    best_estimator: Pipeline
    train_rows: Rows
    test_rows: Rows
    folds: list[Fold]
    own_estimator: Any = field(default=None, kw_only=True)
    baseline_outputs: dict[str, ModelOutput] = field(default_factory=dict, kw_only=True)

    @property
    def config(self) -> AutoMLConfig:
        """The config with every default filled in."""
        assert isinstance(self.history.plan.config, AutoMLConfig)
        return self.history.plan.config

    @cached_property
    def typed_table(self) -> TypedTable:
        """`table` as the search understood it."""
        needed = {self.config.target, *columns_in(self.best_estimator, "numbers", "dates")}
        return type_table(self.table, unused={str(name) for name in self.table} - needed)

    @cached_property
    def target(self) -> pd.Series:
        """The target as the model predicts it, by position in `table`, in the rows that have one."""
        known = target_column(self.typed_table, self.config)
        has_text_labels = isinstance(getattr(self.best_estimator, "classes_", [0])[0], str)
        return known.astype("str") if has_text_labels else known

    @property
    def scorer(self) -> Any:
        """The scikit-learn scorer behind every score."""
        return METRICS[self.metric_used].scorer(self.config.positive_class)

    def save_model(self, folder: Path) -> None:
        dump_model(self.best_estimator, folder / MODEL_FILE, self.history.plan.own_code)

    def save_fitted(self, folder: Path) -> None:
        """The split is kept too, so that a later release's checks cannot change a finished run's rows."""
        self.save_model(folder)
        stored = {
            name: dict(zip(STORED_OUTPUT_KEYS, vars(output).values(), strict=True))
            for name, output in self.baseline_outputs.items()
        }
        joblib.dump(stored, folder / BASELINES_FILE)
        np.savez(
            folder / "split.npz",
            self.train_rows,
            self.test_rows,
            *(side for fold in self.folds for side in fold),
        )

    @classmethod
    def load_fitted(cls, folder: Path, history: History, table: pd.DataFrame, run_id: str) -> Self:
        with np.load(folder / "split.npz") as arrays:
            train, test, *sides = arrays.values()
        folds = list(zip(sides[::2], sides[1::2], strict=True))
        outputs = {
            name: ModelOutput(*(stored[key] for key in STORED_OUTPUT_KEYS))
            for name, stored in joblib.load(folder / BASELINES_FILE).items()
        }
        model = joblib.load(folder / MODEL_FILE)
        return cls(history, table, model, train, test, folds, run_id=run_id, baseline_outputs=outputs)
