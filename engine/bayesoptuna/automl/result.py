"""The results that searches return."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bayesoptuna.automl.threshold_table import threshold_table
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.common.formatting import format_number
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.core.events import Confirmation, OuterFold
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial, differences
from bayesoptuna.data.split import Fold, Rows
from bayesoptuna.data.target import target_column
from bayesoptuna.data.typed_table import TypedTable, type_table
from bayesoptuna.models.decisions.steps import decided
from bayesoptuna.models.metrics import Metric, named_metric
from bayesoptuna.models.model_output import ModelOutput
from bayesoptuna.models.prediction_intervals import MOST_ROWS, PredictionIntervals
from bayesoptuna.models.preprocessing import columns_in
from bayesoptuna.space import Floats, Params

MODEL_FILE = "model.joblib"
NO_MODEL_WITHOUT_ROWS = "The model cannot be saved without the rows: many kinds of model store training rows."


def has_text_labels(model: Pipeline) -> bool:
    """Whether a fitted model is a classifier whose classes are text."""
    return isinstance(getattr(model, "classes_", [0])[0], str)


def dump_model(model: Pipeline, path: Path, has_own_code: bool) -> None:
    if has_own_code:
        # cloudpickle also stores classes and functions defined in a notebook, and joblib can load its files.
        path.write_bytes(cloudpickle.dumps(model))
    else:
        joblib.dump(model, path)


@dataclass(frozen=True, repr=False)
class Result:
    """The result of a search, as `optimize` returns it.

    Attributes
    ----------
    best_score : float
        The score of the best trial.
    best_params : dict
        The parameters of the best trial.
    best_trial : Trial
        The best complete trial.
    trials : list of Trial
        All trials in order, including pruned and failed ones.
    pareto_trials : list of Trial
        The trials that no other beats in every objective, best score first. For a table, the objectives are
        the score and the `prediction_time`. With one objective, it is the best trial alone.
    warnings : list of Notice
        The search's notices, of both levels.
    confirmed : list of Confirmation
        With `confirm_top`, the best trials scored again, best first. Each has `number`, `params`,
        `scores`, `mean` and `spread`.
    run_id : str or None
        The run's ID, if it was recorded in a workspace.
    history : History
        The run's recorded events, from which the trials and scores are read.
    metric_used : str
        "objective" for a search of a function.
    test_score : float or None
        None for a search of a function.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec, optimize
    >>> space = [ParamSpec("n", "int", 1, 3)]
    >>> result = optimize(lambda params: params["n"] ** 2, space, engine="grid")
    >>> result.best_score, result.best_params
    (9.0, {'n': 3})
    """

    history: History
    run_id: str | None = field(default=None, kw_only=True)

    @property
    def trials(self) -> list[Trial]:
        """All trials in order, including pruned and failed ones."""
        return self.history.trials

    @property
    def pareto_trials(self) -> list[Trial]:
        """The trials that no other beats in every objective, best score first."""
        sign, best = self.history.plan.goal.sign, self.history.best
        return sorted(
            self.history.front or [best] if best else [], key=lambda trial: -sign * (trial.score or 0.0)
        )

    @property
    def best_trial(self) -> Trial:
        """The best complete trial. Raises `SearchFailedError` if there is none."""
        if self.history.final is None:
            raise SearchFailedError("The search was stopped before any trial was complete.")
        return self.history.final

    @property
    def best_score(self) -> float:
        """The score of the best trial. For a table, this is its cross-validated score."""
        assert self.best_trial.score is not None
        return self.best_trial.score

    @property
    def best_params(self) -> Params:
        """The parameters of the best trial."""
        return dict(self.best_trial.params)

    @property
    def test_score(self) -> float | None:
        """The best model's score on the test rows, or None if there are none."""
        return self.history.held_out.best if self.history.held_out else None

    @property
    def metric_used(self) -> str:
        """The metric's name, or "objective" for a search of a function."""
        return self.history.plan.metric

    @property
    def warnings(self) -> list[Notice]:
        """The search's notices, of both levels."""
        return self.history.notices

    @property
    def confirmed(self) -> list[Confirmation]:
        """With `confirm_top`, the best trials scored again, best first."""
        return self.history.confirmed()

    def differences_from(self, recorded: Sequence[Trial]) -> list[str]:
        """List the trials that differ from an earlier run's in state, parameters or score.

        Parameters
        ----------
        recorded : sequence of Trial
            The earlier run's trials, for example from `load_trials`.

        Returns
        -------
        list of str
            A description of each difference. It is empty if there is none.

        Examples
        --------
        >>> from bayesoptuna import ParamSpec, optimize
        >>> space = [ParamSpec("n", "int", 1, 3)]
        >>> result = optimize(lambda params: params["n"] ** 2, space, engine="grid")
        >>> result.differences_from(result.trials[:2])
        ['there were 2 trials and are now 3']
        """
        return differences(recorded, self.trials)

    def __repr__(self) -> str:
        best = f"{self.metric_used}={format_number(self.best_score)}, best_params={self.best_params}"
        return f"<{type(self).__name__} {len(self.trials)} trials, {best}>"


@dataclass(frozen=True, repr=False)
class SearchResult(Result):
    """The result of a search on a table, as `run_automl_search` returns it.

    Attributes
    ----------
    estimate : Estimate or None
        The score to report, as `value`, with its 95% interval from `low` to `high`. On a small table it uses
        the out-of-fold predictions as well as the test rows, and allows for having picked the best trial.
    best_score : float
        The cross-validated score of the best trial. As the highest of many, it is a little optimistic.
    test_score : float or None
        The score on the test rows, or None if there are none.
    test_estimate : Estimate or None
        That score with its 95% interval.
    outer_folds : list of OuterFold
        With `nested_cv`, each inner search's best `params`, and their `score` on the rows that it left out.
    thresholds : pandas.DataFrame or None
        For two classes: the confusion matrix, precision, recall and mean cost of the out-of-fold predictions
        at each threshold.
    best_params : dict
        The parameters of the best trial. For an ensemble, they describe its members.
    best_estimator : sklearn.pipeline.Pipeline
        The preprocessing and the best model, fitted on the training rows. It takes a DataFrame.
    metric_used : str
        The metric's name. Higher scores are always better.
    scorer : callable
        The metric's scikit-learn scorer, which you can pass as `scoring=`.
    config : AutoMLConfig
        The settings, with every default filled in.
    table : pandas.DataFrame
        The table that was searched.
    train_rows, test_rows : numpy.ndarray of int
        The positions of the training rows and the test rows in `table`.
    folds : list of tuple of numpy.ndarray
        The folds, as positions among the training rows. You can pass them as `cv=`.
    best_trial : Trial
        The best complete trial.
    trials : list of Trial
        All trials in order, including pruned and failed ones.
    pareto_trials : list of Trial
        The trials that no other beats in every objective, best score first. For a table, the objectives are
        the score and the `prediction_time`. With one objective, it is the best trial alone.
    warnings : list of Notice
        The search's notices, of both levels.
    confirmed : list of Confirmation
        With `confirm_top`, the best trials scored again, best first. Each has `number`, `params`,
        `scores`, `mean` and `spread`.
    run_id : str or None
        The run's ID, if it was recorded in a workspace.
    history : History
        The run's recorded events, from which the trials and scores are read.
    out_of_fold : dict of int to numpy.ndarray
        By trial number, the out-of-fold predictions or uncalibrated probabilities of the best trial, and of those
        that an ensemble could use. The rows are each fold's scored rows, one fold after another.
    own_estimator : estimator or None
        The `estimator` that you passed, if any.
    own_metric : Metric or None
        The scorer that you passed as `metric`, if any, with its name.
    baseline_outputs : dict of str to ModelOutput
        The predictions of the untuned model and the baseline for the test rows.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, run_automl_search
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
    >>> result = run_automl_search(table, config)
    >>> len(result.train_rows), len(result.test_rows), len(result.folds)
    (142, 36, 5)
    >>> test = table.iloc[result.test_rows]
    >>> score = result.scorer(result.best_estimator, test, test["target"])
    >>> round(score, 6) == round(result.test_score, 6)
    True
    """

    table: pd.DataFrame
    best_estimator: Pipeline
    train_rows: Rows
    test_rows: Rows
    folds: list[Fold]
    out_of_fold: dict[int, Floats] = field(default_factory=dict, kw_only=True)
    own_estimator: Any = field(default=None, kw_only=True)
    own_metric: Metric | None = field(default=None, kw_only=True)
    baseline_outputs: dict[str, ModelOutput] = field(default_factory=dict, kw_only=True)

    @property
    def config(self) -> AutoMLConfig:
        """The settings, with every default filled in."""
        assert isinstance(self.history.plan.config, AutoMLConfig)
        return self.history.plan.config

    @cached_property
    def typed_table(self) -> TypedTable:
        """`table` with its columns converted to the types that the search used."""
        needed = {
            self.config.target,
            self.config.weight_column,
            *columns_in(self.best_estimator, "numbers", "dates"),
        }
        return type_table(self.table, unused={str(name) for name in self.table} - needed)

    @cached_property
    def target(self) -> pd.Series:
        """The known target values, labelled as the model predicts them and indexed by position in `table`."""
        known = target_column(self.typed_table, self.config)
        return known.astype("str") if has_text_labels(self.best_estimator) else known

    @property
    def estimate(self) -> Estimate | None:
        """The score to report, with its 95% interval."""
        return self.history.estimate.estimate if self.history.estimate else None

    @property
    def test_estimate(self) -> Estimate | None:
        """The test score with its 95% interval, or None if there are no test rows."""
        return self.history.held_out.estimate if self.history.held_out else None

    @property
    def outer_folds(self) -> list[OuterFold]:
        """The searches of a nested cross-validation that have ended."""
        return [fold for fold in self.history.outer_folds.values() if fold.score is not None]

    @cached_property
    def thresholds(self) -> pd.DataFrame | None:
        """How the out-of-fold predictions fare at each threshold. None unless they are probabilities of two classes."""
        best, positive, model = self.best_trial, self.config.positive_class, self.best_estimator
        values = self.out_of_fold.get(best.number)
        if (
            values is None
            or positive is None
            or self.own_estimator is not None
            or not hasattr(model, "predict_proba")
        ):
            return None
        place = list(model.classes_).index(positive)
        chances = decided(best.decision, values, place).probabilities()[:, place]
        is_positive = (self.target[self._scored_rows] == positive).to_numpy()
        weights = self.weights_of(self._scored_rows)
        return threshold_table(is_positive, chances, weights, self.config.costs, best.threshold or 0.5)

    @cached_property
    def intervals(self) -> PredictionIntervals | None:
        """What gives a regressor's predictions their intervals."""
        values = self.out_of_fold.get(self.best_trial.number)
        if values is None or self.config.task_type != "regression":
            return None
        weights = self.weights_of(self._scored_rows)
        counted = np.arange(len(values)) if weights is None else np.flatnonzero(weights)
        kept = np.sort(np.random.default_rng(0).permutation(counted)[:MOST_ROWS])
        rows = self._scored_rows[kept]
        actual = self.target[rows].to_numpy(float)
        return PredictionIntervals.fitted(
            self.best_estimator, self.typed_table.given.take(rows), values[kept], actual
        )

    def weights_of(self, rows: Rows) -> Floats | None:
        """The weights of the rows at these positions in `table`, or None if there is no weight column."""
        name = self.config.weight_column
        return None if name is None else self.typed_table.typed[name].take(rows).to_numpy(float)

    @property
    def _scored_rows(self) -> Rows:
        return np.concatenate([self.train_rows[scored] for _, scored in self.folds])

    @property
    def scorer(self) -> Any:
        """The metric's scikit-learn scorer."""
        return self.metric.scorer(self.config.positive_class)

    @property
    def metric(self) -> Metric:
        return self.own_metric or named_metric(self.metric_used, self.config.costs)

    def save_model(self, folder: Path) -> None:
        dump_model(self.best_estimator, folder / MODEL_FILE, self.history.plan.own_code)
