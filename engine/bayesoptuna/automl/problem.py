"""A table and a config, checked and turned into everything that a search needs."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from bayesoptuna.automl.cv_objective import CrossValidationObjective
from bayesoptuna.automl.final_fit import FinalFit
from bayesoptuna.automl.metalearning.knowledge_base import Knowledge, knowledge_for
from bayesoptuna.automl.metalearning.meta_features import SAMPLE_ROWS, MetaFeatures, Sample, meta_features
from bayesoptuna.automl.metalearning.warm_start import learned_order
from bayesoptuna.automl.shortlist import listed_pipelines, shortlist, space_of
from bayesoptuna.automl.validation import (
    check_folds,
    check_space,
    choice_notices,
    default_metric,
    slowness_notices,
)
from bayesoptuna.core.config import AUTO_MODEL, AutoMLConfig
from bayesoptuna.core.events import DataSummary, Event, MetaRecord, RunSpec, Shortlist
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.data.dataset import Dataset, build_dataset, with_exact_names
from bayesoptuna.data.dtypes import frame_checksum
from bayesoptuna.data.typed_table import TypedTable, type_table
from bayesoptuna.models.feature_steps import find_step
from bayesoptuna.models.fold_matrices import FoldMatrices
from bayesoptuna.models.metrics import Metric, find_metric
from bayesoptuna.models.pipeline_builder import PipelineBuilder
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.models.preprocessing_plan import matrix_shape, plan_preprocessing, preprocessing_notices
from bayesoptuna.models.registry import Model, choose_model, models_for
from bayesoptuna.optimizers.registry import find_engine, resolve_settings
from bayesoptuna.space import ParamSpec, is_literal

CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class _Table:
    """What problems on the same rows and folds have in common."""

    given: pd.DataFrame
    typed: TypedTable
    dataset: Dataset
    meta_records: Sequence[MetaRecord]
    shortlists: dict[Hashable, tuple[Shortlist, list[list[str]]]] = field(default_factory=dict)

    @cached_property
    def checksum(self) -> str:
        return frame_checksum(self.typed.typed)

    def knowledge(self) -> Knowledge:
        """Not from earlier searches of this very table, whose training rows may be this one's test rows."""
        task = self.dataset.target.task_type
        return knowledge_for(task).with_meta_records(
            [each for each in self.meta_records if each.task_type == task and each.checksum != self.checksum]
        )


class Problem:
    """`config` has every default filled in. Raises `InputError` for whatever would keep the search from running."""

    def __init__(self, table: _Table, asked: AutoMLConfig, own_estimator: Any) -> None:
        self._table, self._asked = table, asked
        self.table, self.dataset, self.own_estimator = table.given, table.dataset, own_estimator
        target = self.dataset.target
        is_open = asked.model_name in (None, AUTO_MODEL) and own_estimator is None
        model = choose_model(None if is_open else asked.model_name, own_estimator, target.task_type)
        metric_name = asked.metric or default_metric(target)
        self.metric, metric_notices = find_metric(metric_name, target.task_type, len(target.class_sizes))
        check_folds(self.dataset, self.metric)
        self.builder = _builder(table, asked, model, self.metric)
        self.pipeline_space = PipelineSpace(self.builder)

        space = asked.space or find_engine(asked.engine).optimizer_class().default_space(asked)
        chosen: dict[str, Any] = {
            "task_type": target.task_type,
            "model_name": model.name,
            "metric": metric_name,
        }
        self._predicted: Shortlist | None = None
        if is_open:
            chosen |= self._choose_pipelines(space or [])
        else:
            chosen["space"] = space or [*self.builder.model_space(), *self.builder.step_space()]
            check_space(chosen["space"], self.builder)
        if asked.engine == "auto" and asked.start_order is None and own_estimator is None:
            models = models_for(target.task_type) if is_open else [model]
            chosen["start_order"] = learned_order([each.name for each in models])
        self.config, engine_notices = resolve_settings(
            asked.replace(**chosen, positive_class=target.positive_class)
        )
        self.notices = [
            *table.typed.notices,
            *self.dataset.notices,
            *preprocessing_notices(self.builder.preprocessing, self.dataset),
            *metric_notices,
            *choice_notices(asked, target, self.metric),
            *(() if is_open else slowness_notices(asked, self.builder)),
            *engine_notices,
        ]

    @cached_property
    def shortlist(self) -> Shortlist | None:
        """None for a search of one model."""
        if self.config.model_name != AUTO_MODEL:
            return None
        return self._predicted or Shortlist(
            self.meta_features(), dict.fromkeys(self.config.pipelines, "listed")
        )

    def _choose_pipelines(self, given: list[ParamSpec]) -> dict[str, Any]:
        """The settings that follow from the shortlist. With `pipelines` in the config, nothing is predicted."""
        asked, pipeline_space, known = self._asked, self.pipeline_space, self._table.shortlists
        pipeline_names, reserves = listed_pipelines(pipeline_space, asked, given)
        if not pipeline_names:
            key = (asked.standardize, asked.theta, asked.add_pipelines, asked.strike_pipelines)
            if key not in known:
                known[key] = shortlist(pipeline_space, asked, self.meta_features(), self._table.knowledge())
            self._predicted, reserves = known[key]
            pipeline_names = list(self._predicted.reasons)
        space = space_of(pipeline_space, pipeline_names, given)
        return {"model_name": AUTO_MODEL, "pipelines": pipeline_names, "reserves": reserves, "space": space}

    def vary(self, **changes: Any) -> "Problem":
        """With another model, space, engine or budget, but the same rows and folds."""
        return Problem(self._table, self._asked.replace(**changes), self.own_estimator)

    def opening_events(self) -> list[Event]:
        target, split = self.dataset.target, self.dataset.split
        summary = DataSummary(
            checksum=self._table.checksum,
            task_type=target.task_type,
            features=self.builder.preprocessing.columns,
            classes=[str(label) for label in target.class_sizes],
            train_rows=len(split.train),
            test_rows=len(split.test),
            folds=split.description,
            split_rule=split.rule,
            split_checksum=split.checksum(target.rows),
        )
        own_code = self.own_estimator is not None or not is_literal(
            [spec.choices for spec in self.config.space or []]
        )
        plan = RunSpec(self.config, self.metric.name, data=summary, own_code=own_code)
        return [plan, *filter(None, [self.shortlist]), *self.notices]

    def default_name(self) -> str:
        return f"{self.config.target} with {'any model' if self.config.model_name == AUTO_MODEL else self.config.model_name}"

    def objective(self, fresh_rounds: int = 0) -> CrossValidationObjective:
        """On the search's folds, or on that many fresh sets of them."""
        split = self.dataset.split
        fresh = [fold for number in range(fresh_rounds) for fold in split.folding(number + 1)]
        return CrossValidationObjective(
            *self._rows(split.train),
            fresh or split.folds,
            self.pipeline_space,
            self.metric,
            self.dataset.target.positive_class,
        )

    def hints(self) -> ObjectiveHints:
        config, space = self.config, self.config.space or []
        order = config.start_order or {}
        if config.model_name != AUTO_MODEL:
            return self.builder.hints((spec.name for spec in space), order)

        def branch(pipeline_name: str) -> ObjectiveHints:
            return self.pipeline_space.builder(pipeline_name).hints(
                (spec.name for spec in self.pipeline_space.space([pipeline_name], space)), order
            )

        def wider(times: int) -> list[ParamSpec] | None:
            if times > len(config.reserves):
                return None
            return self.pipeline_space.space(
                list(dict.fromkeys(itertools.chain(config.pipelines, *config.reserves[:times]))), space
            )

        return ObjectiveHints(branches=branch, wider=wider)

    def final_fit(self) -> FinalFit:
        split = self.dataset.split
        return FinalFit(self._scorer(), *self._rows(split.train), *self._rows(split.test))

    def meta_features(self) -> MetaFeatures:
        """Of the training rows only."""
        plan, train = self.builder.preprocessing, self.dataset.split.train
        features, target = self._rows(np.random.default_rng(0).permutation(train)[:SAMPLE_ROWS])
        matrix, _ = FoldMatrices(features, plan).of((np.arange(len(target)), np.arange(1)))
        values = pd.factorize(target, sort=True)[0] if self.dataset.target.class_sizes else target
        gaps = float(features.isna().to_numpy().mean())
        shape = replace(self.builder.table_shape, rows=len(train))
        return meta_features(Sample(shape, len(plan.numbers), len(plan.categories), gaps, matrix, values))

    def baseline(self) -> Any:
        """The best guess that ignores every column."""
        if self.dataset.target.class_sizes:
            return DummyClassifier(strategy="prior")
        return DummyRegressor(strategy="median" if "absolute" in self.metric.name else "mean")

    def _scorer(self) -> Any:
        return self.metric.scorer(self.dataset.target.positive_class)

    def _rows(self, positions: Any) -> tuple[pd.DataFrame, Any]:
        features, target = self._table.typed.typed[self.builder.preprocessing.columns], self.dataset.target
        return features.take(target.rows[positions]), target.values[positions]


def prepare(
    table: pd.DataFrame,
    config: AutoMLConfig,
    own_estimator: Any = None,
    meta_records: Sequence[MetaRecord] = (),
) -> Problem:
    """`meta_records` are what earlier searches add to the knowledge from which pipelines are shortlisted."""
    typed = type_table(table, unused=config.drop)
    config = with_exact_names(typed.typed, config)
    is_named = config.model_name not in (None, AUTO_MODEL) or own_estimator is not None
    model_task = choose_model(config.model_name, own_estimator).task_type if is_named else None
    dataset = build_dataset(typed, config, model_task)
    return Problem(_Table(table.copy(deep=False), typed, dataset, meta_records), config, own_estimator)


def _builder(table: _Table, config: AutoMLConfig, model: Model, metric: Metric) -> PipelineBuilder:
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
