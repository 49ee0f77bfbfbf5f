"""The metric and the pipelines of a search, checked against its table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesoptuna.automl.metalearning.candidates import candidates
from bayesoptuna.automl.prepared_table import PreparedTable
from bayesoptuna.automl.validation import (
    check_folds,
    check_two_classes,
    checked_metric,
    choice_notices,
    slowness_notices,
)
from bayesoptuna.automl.work_budget import FitAllowance
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import AUTO_MODEL, TableSettings
from bayesoptuna.data.dataset import TO_USE_TEXT, Dataset, nothing_left
from bayesoptuna.data.rows import LabelledRows
from bayesoptuna.data.split import Rows
from bayesoptuna.models.feature_steps import find_step
from bayesoptuna.models.metrics import Metric, guide_for
from bayesoptuna.models.own_pipeline import takes_raw_columns
from bayesoptuna.models.pipeline_builder import PipelineBuilder
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.models.preprocessing_plan import (
    matrix_shape,
    plan_preprocessing,
    plan_raw_columns,
    plan_shared_step,
    preprocessing_notices,
)
from bayesoptuna.models.registry import LOAD_LIGHTGBM, Model, choose_model
from bayesoptuna.space import Params

CALIBRATION_FOLDS = 3
PROBED_ROWS = 100


@dataclass(frozen=True)
class ModelSetup:
    """What is fitted and how it is scored. The search ranks its trials by `guide`.

    If it `keeps_probabilities`, a trial's predicted classes are taken to follow from them. A user's own estimator may
    have a rule of its own.
    """

    table: PreparedTable
    metric: Metric
    guide: Metric
    pipeline_space: PipelineSpace
    chooses_model: bool
    notices: list[Notice]
    keeps_probabilities: bool

    @cached_property
    def has_every_class(self) -> bool:
        """Whether each fold is fitted on every class. The steps that calibrate or weigh classes need that."""
        split, target = self.table.dataset.split, self.table.dataset.target
        labels = target.codes[split.train]
        return all(len(pd.unique(labels[rows])) == len(target.class_sizes) for rows, _ in split.folds)

    @property
    def builder(self) -> PipelineBuilder:
        """The builder of the named model, or else of the untuned model that the search is compared with."""
        return self.pipeline_space.default_builder

    @property
    def model_name(self) -> str:
        return AUTO_MODEL if self.chooses_model else self.builder.chosen.name

    def allowance(self, time_budget: float | None) -> FitAllowance:
        return FitAllowance.of(time_budget, self.builder.table_shape, self.table.dataset.split.cv)

    def candidates(self, time_budget: float | None) -> dict[str, Params | None]:
        return candidates(self.pipeline_space, self.allowance(time_budget), self.table.dataset.split.cv)

    def starts(self, places: Sequence[int] | None, time_budget: float | None) -> list[Params]:
        """The candidates at these places that suit the table, or else all that do."""
        points = dict(enumerate(self.candidates(time_budget).values()))
        return [point for place in (points if places is None else places) if (point := points.get(place))]

    def rows(self, positions: Rows) -> LabelledRows:
        plan = self.builder.preprocessing
        return self.table.rows(plan.columns, positions, bool(plan.raw_columns))


def set_up_models(table: PreparedTable, config: TableSettings) -> ModelSetup:
    """Choose the metric and the pipelines. Raises `InputError` if the model, step or metric does not suit the table."""
    dataset, target = table.dataset, table.dataset.target
    chooses_model = config.model_name in (None, AUTO_MODEL) and table.own_estimator is None
    model = choose_model(None if chooses_model else config.model_name, table.own_estimator, target.task_type)
    metric, metric_notices = checked_metric(config, target)
    check_folds(dataset, metric)
    if config.threshold is not None:
        check_two_classes(target, "A threshold needs", "threshold")
        if not _can_give_probabilities(table):
            raise InputError(
                "A threshold needs probabilities, which this model cannot give here.", "threshold"
            )
    guide = guide_for(metric, len(target.class_sizes), target.is_imbalanced, chooses_model)
    if not (chooses_model or guide is metric or _can_give_probabilities(table)):
        guide = metric
    builder = _builder(table, config, model, guide, chooses_model)
    uses_text = bool(builder.preprocessing.texts)
    notices = [
        *table.typed.notices,
        *(notice for notice in dataset.notices if not (uses_text and notice.code == "column_free_text")),
        *preprocessing_notices(builder.preprocessing, dataset),
        *metric_notices,
        *choice_notices(config, target, metric),
        *(_stand_in_notices(model) if chooses_model else slowness_notices(config, builder, dataset.split.cv)),
    ]
    if guide is not metric:
        message = (
            f"Trials are ranked by the {guide.in_words} of their probabilities, which is less noisy than {metric.name}. "
            f"The best trial may therefore not have the highest {metric.name}."
        )
        notices.append(Notice("guided_by_smooth_loss", message))
    keeps_probabilities = table.own_estimator is None or bool(builder.folds_to_calibrate)
    return ModelSetup(
        table, metric, guide, PipelineSpace(builder), chooses_model, notices, keeps_probabilities
    )


def _can_give_probabilities(table: PreparedTable) -> bool:
    """Whether the model has them, or could be calibrated to. That takes decision scores and two rows of each class."""
    own = table.own_estimator
    has_scores = own is None or hasattr(own, "predict_proba") or hasattr(own, "decision_function")
    return has_scores and _rarest_in_a_fold(table.dataset) >= 2


def _rarest_in_a_fold(dataset: Dataset) -> int:
    labels = dataset.target.codes[dataset.split.train]
    return int(min(pd.Series(labels[rows]).value_counts().min() for rows, _ in dataset.split.folds))


def _stand_in_notices(booster: Model) -> Iterator[Notice]:
    if not booster.name.startswith("LGBM"):
        message = "LightGBM cannot be loaded, so scikit-learn's histogram boosting stands in for it. That is slower."
        yield Notice("lightgbm_missing", message, LOAD_LIGHTGBM)


def _builder(
    table: PreparedTable, config: TableSettings, model: Model, guide: Metric, chooses_model: bool
) -> PipelineBuilder:
    dataset, name_columns = table.dataset, list(table.given.columns) != list(table.typed.given.columns)
    preprocessing = plan_preprocessing(table.typed, dataset, config.standardize, name_columns)
    if chooses_model:
        preprocessing = plan_shared_step(preprocessing, dataset)
    elif table.own_estimator is not None:
        rows = np.random.default_rng(0).permutation(dataset.split.train)[:PROBED_ROWS]
        raw = plan_raw_columns(preprocessing, table.typed, dataset)
        if takes_raw_columns(
            table.own_estimator,
            replace(preprocessing, name_columns=False),
            table.rows(raw.columns, rows, True),
        ):
            preprocessing = raw
    if not preprocessing.columns:
        raise nothing_left(dataset.target.name, dataset.left_out, TO_USE_TEXT)
    shape = matrix_shape(preprocessing, dataset)
    calibration_folds = None
    # An ensemble averages probabilities.
    if guide.needs_probabilities or config.threshold or (chooses_model and shape.classes):
        calibration_folds = int(np.clip(_rarest_in_a_fold(dataset), 2, CALIBRATION_FOLDS))
    step, is_weighted = find_step(config.feature_step), dataset.target.weights is not None
    builder = PipelineBuilder(
        preprocessing, shape, config.seed, calibration_folds, model, step, is_weighted=is_weighted
    )
    builder.check()
    return builder
