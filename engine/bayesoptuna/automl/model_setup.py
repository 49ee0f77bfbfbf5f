"""The metric and the pipelines of a search, checked against its table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesoptuna.automl.prepared_table import PreparedTable
from bayesoptuna.automl.validation import check_folds, choice_notices, default_metric, slowness_notices
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import AUTO_MODEL, TableSettings
from bayesoptuna.data.rows import LabelledRows
from bayesoptuna.data.split import Rows
from bayesoptuna.models.feature_steps import find_step
from bayesoptuna.models.metrics import Metric, find_metric
from bayesoptuna.models.pipeline_builder import PipelineBuilder
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.models.preprocessing_plan import matrix_shape, plan_preprocessing, preprocessing_notices
from bayesoptuna.models.registry import Model, choose_model

CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class ModelSetup:
    """What is fitted and how it is scored. With `chooses_model`, the search picks among the pipelines."""

    table: PreparedTable
    metric: Metric
    pipeline_space: PipelineSpace
    chooses_model: bool
    notices: list[Notice]

    @property
    def builder(self) -> PipelineBuilder:
        """The builder of the named model, or else of the untuned model that the search is compared with."""
        return self.pipeline_space.default_builder

    @property
    def model_name(self) -> str:
        return AUTO_MODEL if self.chooses_model else self.builder.chosen.name

    def rows(self, positions: Rows) -> LabelledRows:
        return self.table.rows(self.builder.preprocessing.columns, positions)


def set_up_models(table: PreparedTable, config: TableSettings) -> ModelSetup:
    """Choose the metric and the pipelines. Raises `InputError` if the model, step or metric does not suit the table."""
    dataset, target = table.dataset, table.dataset.target
    chooses_model = config.model_name in (None, AUTO_MODEL) and table.own_estimator is None
    model = choose_model(None if chooses_model else config.model_name, table.own_estimator, target.task_type)
    metric, metric_notices = find_metric(
        config.metric or default_metric(target), target.task_type, len(target.class_sizes)
    )
    check_folds(dataset, metric)
    builder = _builder(table, config, model, metric)
    notices = [
        *table.typed.notices,
        *dataset.notices,
        *preprocessing_notices(builder.preprocessing, dataset),
        *metric_notices,
        *choice_notices(config, target, metric),
        *(() if chooses_model else slowness_notices(config, builder)),
    ]
    return ModelSetup(table, metric, PipelineSpace(builder), chooses_model, notices)


def _builder(table: PreparedTable, config: TableSettings, model: Model, metric: Metric) -> PipelineBuilder:
    dataset, name_columns = table.dataset, list(table.given.columns) != list(table.typed.given.columns)
    preprocessing = plan_preprocessing(table.typed, dataset, config.standardize, name_columns)
    shape = matrix_shape(preprocessing, dataset)
    calibration_folds = None
    if metric.needs_probabilities:
        labels = dataset.target.values[dataset.split.train]
        rarest = min(pd.Series(labels[rows]).value_counts().min() for rows, _ in dataset.split.folds)
        calibration_folds = int(np.clip(rarest, 2, CALIBRATION_FOLDS))
    builder = PipelineBuilder(
        preprocessing, shape, config.seed, calibration_folds, model, find_step(config.feature_step)
    )
    builder.check()
    return builder
