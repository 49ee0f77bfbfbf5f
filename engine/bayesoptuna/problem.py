"""A table and a config, checked and turned into everything that a search needs."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from bayesoptuna.config import AUTO_MODEL, AutoMLConfig
from bayesoptuna.errors import InputError, unknown_name
from bayesoptuna.evaluation.final_fit import FinalFit
from bayesoptuna.evaluation.folds import FoldObjective
from bayesoptuna.events import DataSummary, Event, Lesson, Plan, Shortlist
from bayesoptuna.guide import Guide
from bayesoptuna.meta.features import SAMPLE_ROWS, MetaFeatures, Sample, meta_features
from bayesoptuna.meta.knowledge import Knowledge, knowledge_for
from bayesoptuna.models.catalogue import Model, choose_model
from bayesoptuna.models.cookbook import Cookbook
from bayesoptuna.models.features import matrix_shape, plan_preprocessing, preprocessing_notices
from bayesoptuna.models.fold_matrices import FoldMatrices
from bayesoptuna.models.metrics import Metric, find_metric
from bayesoptuna.models.recipe import Recipe
from bayesoptuna.models.steps import NO_STEP, find_step
from bayesoptuna.notice import Notice
from bayesoptuna.optimizers.engines import find_engine, settle
from bayesoptuna.shortlisting import shortlist
from bayesoptuna.space import PIPELINE, ParamSpec, is_literal
from bayesoptuna.tables.dataset import Dataset, build_dataset, with_exact_names
from bayesoptuna.tables.frames import frame_checksum, tidy
from bayesoptuna.tables.source import source_of
from bayesoptuna.tables.target import Target
from bayesoptuna.text import listed

CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class _Table:
    """What problems on the same rows and folds have in common."""

    given: pd.DataFrame
    tidied: pd.DataFrame
    dataset: Dataset
    lessons: Sequence[Lesson]

    @cached_property
    def checksum(self) -> str:
        return frame_checksum(self.tidied)

    def knowledge(self) -> Knowledge:
        """Not from earlier searches of this very table, whose training rows may be this one's test rows."""
        task = self.dataset.target.task_type
        return knowledge_for(task).with_lessons(
            [each for each in self.lessons if each.task_type == task and each.checksum != self.checksum]
        )


class Problem:
    """`config` has every default filled in. Raises `InputError` for whatever would keep the search from running."""

    def __init__(self, table: _Table, asked: AutoMLConfig, own_estimator: Any) -> None:
        self._table, self._asked = table, asked
        self.table, self.dataset, self.own_estimator = table.given, table.dataset, own_estimator
        target = self.dataset.target
        is_open = asked.model_name == AUTO_MODEL and own_estimator is None
        model = choose_model(None if is_open else asked.model_name, own_estimator, target.task_type)
        metric_name = asked.metric or _default_metric(target)
        self.metric, metric_notices = find_metric(metric_name, target.task_type, len(target.class_sizes))
        _check_folds(self.dataset, self.metric)
        self.recipe = _recipe(table, asked, model, self.metric)
        self.cookbook = Cookbook(self.recipe)

        space = asked.space or find_engine(asked.engine).optimizer_class().default_space(asked)
        chosen: dict[str, Any] = {
            "task_type": target.task_type,
            "model_name": model.name,
            "metric": metric_name,
        }
        self.shortlist: Shortlist | None = None
        if is_open:
            chosen |= self._choose_pipelines(space or [])
        else:
            chosen["space"] = space or [*self.recipe.model_space(), *self.recipe.step_space()]
            _check_space(chosen["space"], self.recipe)
        self.config, engine_notices = settle(asked.replace(**chosen, positive_class=target.positive_class))
        source = source_of(table.given)
        self.notices = [
            *(source.notices if source else ()),
            *self.dataset.notices,
            *preprocessing_notices(self.recipe.preprocessing, self.dataset),
            *metric_notices,
            *_choice_notices(asked, target, self.metric),
            *(() if is_open else _slowness(asked, self.recipe)),
            *engine_notices,
        ]

    def _choose_pipelines(self, given: list[ParamSpec]) -> dict[str, Any]:
        """The settings that follow from the shortlist. With `pipelines` in the config, nothing is predicted."""
        asked, cookbook = self._asked, self.cookbook
        if asked.feature_step != NO_STEP:
            raise InputError(
                "A feature step needs a model to go with; name one, or list `pipelines`.", "model_name"
            )
        named = asked.pipelines or next((spec.choices for spec in given if spec.name == PIPELINE), ())
        reserves = [cookbook.exact_names(group) for group in asked.reserves]
        if named:
            self.shortlist = Shortlist(
                self.meta_features(), dict.fromkeys(cookbook.exact_names(named), "listed")
            )
        else:
            self.shortlist, reserves = shortlist(
                cookbook, asked, self.meta_features(), self._table.knowledge()
            )
        pairs = list(self.shortlist.reasons)
        space = cookbook.space(pairs, given)
        if stray := {spec.name for spec in given} - {spec.name for spec in space}:
            message = f"To search {listed(sorted(stray))}, name the model; without one, parameters are named like 'SVC.C'."
            raise InputError(message, "model_name")
        for pair in pairs if given else ():
            _check_space([spec for spec in space[1:] if pair in spec.when[PIPELINE]], cookbook.recipe(pair))
        return {"model_name": AUTO_MODEL, "pipelines": pairs, "reserves": reserves, "space": space}

    def vary(self, **changes: Any) -> "Problem":
        """With another model, space, engine or budget, but the same rows and folds."""
        return Problem(self._table, self._asked.replace(**changes), self.own_estimator)

    def opening_events(self) -> list[Event]:
        target, split = self.dataset.target, self.dataset.split
        summary = DataSummary(
            checksum=self._table.checksum,
            task_type=target.task_type,
            features=self.recipe.preprocessing.columns,
            classes=[str(label) for label in target.class_sizes],
            train_rows=len(split.train),
            test_rows=len(split.test),
            folds=split.description,
        )
        own_code = self.own_estimator is not None or not is_literal(
            [spec.choices for spec in self.config.space or []]
        )
        plan = Plan(self.config, self.metric.name, data=summary, own_code=own_code)
        return [plan, *filter(None, [self.shortlist]), *self.notices]

    def default_name(self) -> str:
        return f"{self.config.target} with {'any model' if self.shortlist else self.config.model_name}"

    def objective(self, fresh_rounds: int = 0) -> FoldObjective:
        """On the search's folds, or on that many fresh sets of them."""
        split = self.dataset.split
        fresh = [fold for number in range(fresh_rounds) for fold in split.folding(number + 1)]
        return FoldObjective(
            *self._rows(split.train),
            fresh or split.folds,
            self.cookbook,
            self.metric,
            self.dataset.target.positive_class,
        )

    def guide(self) -> Guide:
        config, space = self.config, self.config.space or []
        if self.shortlist is None:
            return self.recipe.guide(spec.name for spec in space)

        def branch(pair: str) -> Guide:
            return self.cookbook.recipe(pair).guide(spec.name for spec in self.cookbook.space([pair], space))

        def wider(times: int) -> list[ParamSpec] | None:
            if times > len(config.reserves):
                return None
            return self.cookbook.space(
                list(dict.fromkeys(itertools.chain(config.pipelines, *config.reserves[:times]))), space
            )

        return Guide(branches=branch, wider=wider)

    def final_fit(self) -> FinalFit:
        split = self.dataset.split
        return FinalFit(self._scorer(), *self._rows(split.train), *self._rows(split.test))

    def meta_features(self) -> MetaFeatures:
        """Of the training rows only."""
        plan, train = self.recipe.preprocessing, self.dataset.split.train
        features, target = self._rows(np.random.default_rng(0).permutation(train)[:SAMPLE_ROWS])
        matrix, _ = FoldMatrices(features, plan).of((np.arange(len(target)), np.arange(1)))
        values = pd.factorize(target, sort=True)[0] if self.dataset.target.class_sizes else target
        gaps = float(features.isna().to_numpy().mean())
        shape = replace(self.recipe.table_shape, rows=len(train))
        return meta_features(Sample(shape, len(plan.numbers), len(plan.categories), gaps, matrix, values))

    def baseline(self) -> Any:
        """The best guess that ignores every column."""
        if self.dataset.target.class_sizes:
            return DummyClassifier(strategy="prior")
        return DummyRegressor(strategy="median" if "absolute" in self.metric.name else "mean")

    def _scorer(self) -> Any:
        return self.metric.scorer(self.dataset.target.positive_class)

    def _rows(self, positions: Any) -> tuple[pd.DataFrame, Any]:
        features, target = self._table.tidied[self.recipe.preprocessing.columns], self.dataset.target
        return features.take(target.rows[positions]), target.values[positions]


def prepare(
    table: pd.DataFrame, config: AutoMLConfig, own_estimator: Any = None, lessons: Sequence[Lesson] = ()
) -> Problem:
    """`lessons` are what earlier searches add to the knowledge from which pipelines are shortlisted."""
    tidied = tidy(table)
    config = with_exact_names(tidied, config)
    is_named = config.model_name not in (None, AUTO_MODEL) or own_estimator is not None
    model_task = choose_model(config.model_name, own_estimator).task_type if is_named else None
    dataset = build_dataset(tidied, config, model_task)
    return Problem(_Table(table.copy(deep=False), tidied, dataset, lessons), config, own_estimator)


def _default_metric(target: Target) -> str:
    if target.task_type == "regression":
        return "r2"
    return "balanced_accuracy" if target.is_imbalanced else "accuracy"


def _recipe(table: _Table, config: AutoMLConfig, model: Model, metric: Metric) -> Recipe:
    dataset, name_columns = table.dataset, list(table.given.columns) != list(table.tidied.columns)
    preprocessing = plan_preprocessing(dataset, config.standardize, name_columns)
    shape = matrix_shape(preprocessing, dataset)
    calibration_folds = None
    if metric.needs_probabilities:
        labels = dataset.target.values[dataset.split.train]
        rarest = min(pd.Series(labels[rows]).value_counts().min() for rows, _ in dataset.split.folds)
        calibration_folds = int(np.clip(rarest, 2, CALIBRATION_FOLDS))
    recipe = Recipe(
        preprocessing, shape, config.seed, calibration_folds, model, find_step(config.feature_step)
    )
    recipe.check()
    return recipe


def _check_space(space: list[ParamSpec], recipe: Recipe) -> None:
    known = recipe.defaults()
    for spec in space:
        if spec.name not in known:
            raise unknown_name(f"parameter of {recipe.chosen.name}", spec.name, known, f"space.{spec.name}")


def _check_folds(dataset: Dataset, metric: Metric) -> None:
    """Folds by group or by time can lack a class, which would fail every trial."""
    classes = set(dataset.target.class_sizes)
    labels = dataset.target.values[dataset.split.train]
    for fit_rows, score_rows in dataset.split.folds:
        if min(len(fit_rows), len(score_rows)) < 2:
            raise InputError("A fold has fewer than two rows; use fewer folds.", "cv")
        if not classes:
            continue
        fitted, scored = set(pd.unique(labels[fit_rows])), set(pd.unique(labels[score_rows]))
        if len(fitted) < 2:
            raise InputError(
                f"A fold would be fitted on the class {listed(fitted)} alone; use fewer folds.", "cv"
            )
        if metric.needs_every_class and (absent := classes - (fitted & scored)):
            raise InputError(
                f"{metric.name} needs every class in every fold, but one lacks {listed(sorted(absent))}; "
                "use fewer folds or a metric such as balanced_accuracy.",
                "metric",
            )


def _choice_notices(config: AutoMLConfig, target: Target, metric: Metric) -> Iterator[Notice]:
    if config.metric is None and target.is_imbalanced:
        sizes = target.class_sizes.values()
        message = (
            f"The classes are uneven ({min(sizes):,} to {max(sizes):,} rows), so the metric is {metric.name}: "
            "plain accuracy would reward ignoring the rare ones."
        )
        yield Notice("metric_for_imbalance", message, "Choose another metric to overrule this.")
    if metric.two_classes_only and config.positive_class is None:
        message = f"{metric.name} is measured for the positive class '{target.positive_class}'."
        yield Notice("positive_class", message, "Set the positive class to measure the other one.")


def _slowness(config: AutoMLConfig, recipe: Recipe) -> Iterator[Notice]:
    seconds = recipe.typical_work() * config.cv / 1e6
    if config.trial_timeout and seconds > max(config.trial_timeout, 10):
        message = (
            f"{recipe.chosen.name} needs very roughly {seconds:,.0f} s a trial on a table this "
            f"large, and trials are ended after {config.trial_timeout:g} s, so most will not finish."
        )
        advice = "Choose a faster model (a linear one or a forest), use fewer rows or raise trial_timeout."
        yield Notice("model_too_slow", message, advice, "warning")
