"""What a search returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import SearchFailedError
from bayesoptuna.journal import History
from bayesoptuna.models.metrics import METRICS
from bayesoptuna.notice import Notice
from bayesoptuna.space import Params, storable
from bayesoptuna.tables.split import Fold, Rows
from bayesoptuna.text import number
from bayesoptuna.trial import Trial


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

    def differences_from(self, recorded: Sequence[Trial]) -> list[str]:
        """Where these trials differ from an earlier run's, in state, parameters or score."""
        found = [
            f"trial {new.number} was {_summary(old)} and is now {_summary(new)}"
            for old, new in zip(recorded, self.trials, strict=False)
            if not _same(old, new)
        ]
        if len(recorded) != len(self.trials):
            found.append(f"there were {len(recorded)} trials and are now {len(self.trials)}")
        return found

    def __repr__(self) -> str:
        best = f"{self.metric_used}={number(self.best_score)}, best_params={self.best_params}"
        return f"<{type(self).__name__} {len(self.trials)} trials, {best}>"


@dataclass(frozen=True, repr=False)
class SearchResult(Result):
    """`train_rows` and `test_rows` are positions in `table`; `folds` are positions among the training rows."""

    table: pd.DataFrame
    best_estimator: Pipeline
    train_rows: Rows
    test_rows: Rows
    folds: list[Fold]

    @property
    def config(self) -> AutoMLConfig:
        """The config with every default filled in."""
        assert isinstance(self.history.plan.config, AutoMLConfig)
        return self.history.plan.config

    @property
    def scorer(self) -> Any:
        """The scikit-learn scorer behind every score."""
        return METRICS[self.metric_used].scorer(self.config.positive_class)


def _same(old: Trial, new: Trial) -> bool:
    close = math.isclose(old.score or 0.0, new.score or 0.0, rel_tol=1e-9, abs_tol=1e-12)
    return close and old.state == new.state and storable(old.params) == storable(new.params)


def _summary(trial: Trial) -> str:
    return f"{trial.state} with {trial.params} and score {trial.score}"
