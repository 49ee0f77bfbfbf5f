"""Chooses the pipelines (a feature step and a model) that a search of all models tries."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesoptuna.automl.leaderboard import leaderboard
from bayesoptuna.automl.metalearning.knowledge_base import Knowledge, knowledge_for
from bayesoptuna.automl.metalearning.meta_features import SAMPLE_ROWS, MetaFeatures, Sample, meta_features
from bayesoptuna.automl.metalearning.portfolio import PORTFOLIO, learned_portfolio
from bayesoptuna.automl.metalearning.ranker import ranker_for
from bayesoptuna.automl.metalearning.selection import choose
from bayesoptuna.automl.metalearning.warm_start import learned_order
from bayesoptuna.automl.model_setup import ModelSetup
from bayesoptuna.automl.prepared_table import PreparedTable
from bayesoptuna.automl.validation import check_space
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list
from bayesoptuna.core.config import AutoMLConfig, LearnedChoices, TableSettings
from bayesoptuna.core.events import MetaRecord, Shortlist
from bayesoptuna.core.history import History
from bayesoptuna.core.suggestion import OVERHEAD_WORK
from bayesoptuna.models.feature_steps import NO_STEP
from bayesoptuna.models.fold_matrices import FoldMatrices
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.models.registry import models_for
from bayesoptuna.space import PIPELINE, ParamSpec

ALL_STRUCK = "No pipeline is left to search: all on the shortlist were removed. Keep one, or add another."


def learn_choices(
    setup: ModelSetup, config: AutoMLConfig, given: list[ParamSpec]
) -> tuple[LearnedChoices, Shortlist | None]:
    """The choices that `config` and the `given` space leave open, and the shortlist if one had to be predicted."""
    learned, predicted = LearnedChoices(), None
    if setup.chooses_model:
        names, reserves = listed_pipelines(setup.pipeline_space, config, given)
        if not names:
            predicted, reserves = predict_shortlist(setup, config)
            names = list(predicted.reasons)
        learned = LearnedChoices(pipelines=names, reserves=reserves)
    if config.engine == "auto" and config.start_order is None and setup.table.own_estimator is None:
        chosen = setup.builder.chosen
        models = models_for(chosen.task_type) if setup.chooses_model else [chosen]
        order = learned_order([model.name for model in models])
        if setup.chooses_model:
            order[PORTFOLIO] = _portfolio(setup, config.seconds_per_search)
        learned = learned.replace(start_order=order)
    return learned, predicted


def predict_shortlist(setup: ModelSetup, config: TableSettings) -> tuple[Shortlist, list[list[str]]]:
    """The pipelines to begin with, and the groups of pipelines to add if the search stalls."""
    known = setup.table.shortlist_cache
    key = (config.standardize, config.theta, config.add_pipelines, config.strike_pipelines)
    if key not in known:
        known[key] = _predict(setup, config)
    return known[key]


def meta_features_of(setup: ModelSetup) -> MetaFeatures:
    """The meta-features of a sample of the training rows."""
    known, plan, dataset = setup.table.meta_features_cache, setup.builder.preprocessing, setup.table.dataset
    if plan.standardize not in known:
        rows = setup.rows(np.random.default_rng(0).permutation(dataset.split.train)[:SAMPLE_ROWS])
        matrix, _ = FoldMatrices(rows.features, plan).of((np.arange(len(rows.target)), np.arange(1)))
        if encoder := setup.builder.encoder:
            with warnings.catch_warnings(action="ignore"):
                matrix = encoder.transformer("scaled").fit_transform(matrix, rows.target)
        values = pd.factorize(rows.target, sort=True)[0] if dataset.target.class_sizes else rows.target
        gaps = float(rows.features.isna().to_numpy().mean())
        shape = replace(setup.builder.table_shape, rows=len(dataset.split.train))
        known[plan.standardize] = meta_features(
            Sample(shape, len(plan.numbers), len(plan.categories), gaps, matrix, values)
        )
    return known[plan.standardize]


def _knowledge(table: PreparedTable) -> Knowledge:
    """The knowledge base, extended by earlier searches of other tables.

    Searches of this same table are left out, since their training rows may be this search's test rows.
    """
    task = table.dataset.target.task_type
    return knowledge_for(task).with_meta_records(
        [each for each in table.meta_records if each.task_type == task and each.checksum != table.checksum]
    )


def _portfolio(setup: ModelSetup, time_budget: float | None) -> tuple[int, ...]:
    offered = {name: point is not None for name, point in setup.candidates(time_budget).items()}
    return learned_portfolio(offered, meta_features_of(setup), knowledge_for(setup.builder.chosen.task_type))


def _predict(setup: ModelSetup, config: TableSettings) -> tuple[Shortlist, list[list[str]]]:
    pipeline_space, features = setup.pipeline_space, meta_features_of(setup)
    names, model = list(pipeline_space.possible_pipelines()), ranker_for(_knowledge(setup.table))
    by_tree = model.by_tree(features, names)
    works = np.array([OVERHEAD_WORK + pipeline_space.builder(name).typical_work() for name in names])
    choice = choose(names, by_tree, works, config.theta, config.seed)
    # The list is the same for any time budget, so that the page can show it before one is chosen.
    starts = setup.starts(_portfolio(setup, None), None)
    choice = choice.beginning_with([point[PIPELINE] for point in starts], "portfolio")
    if is_edited(config):
        # An edited list is the user's own, so neither the methods text nor a reproduction may treat it as predicted.
        names = _edited(pipeline_space, config, choice.reasons)
        return Shortlist(
            features,
            {name: choice.reasons.get(name, "added") for name in names},
        ), []
    predicted = dict(zip(names, by_tree.mean(axis=0).round(3).tolist(), strict=True))
    drivers = model.drivers(features, [name for name, why in choice.reasons.items() if why != "random"][:30])
    return Shortlist(features, choice.reasons, predicted, drivers), choice.reserves


def _edited(pipeline_space: PipelineSpace, config: TableSettings, names: Iterable[str]) -> list[str]:
    added, struck = (
        pipeline_space.exact_names(named) for named in (config.add_pipelines, config.strike_pipelines)
    )
    left = [name for name in dict.fromkeys([*added, *names]) if name not in struck]
    if not left:
        raise InputError(ALL_STRUCK, "strike_pipelines")
    return left


def is_edited(config: TableSettings) -> bool:
    return bool(config.add_pipelines or config.strike_pipelines)


def listed_pipelines(
    pipeline_space: PipelineSpace, config: AutoMLConfig, given: list[ParamSpec]
) -> tuple[list[str], list[list[str]]]:
    """The pipelines that the settings or the space name, if any, and the groups to add if the search stalls."""
    if config.feature_step != NO_STEP:
        raise InputError(
            "A feature step needs a model to go with; name one, or list `pipelines`.", "model_name"
        )
    in_space = next((spec.choices for spec in given if spec.name == PIPELINE), ())
    names = pipeline_space.exact_names(config.pipelines or in_space)
    if names and is_edited(config):
        return _edited(pipeline_space, config, names), []
    return names, [pipeline_space.exact_names(group) for group in config.reserves]


def space_of(pipeline_space: PipelineSpace, names: list[str], given: list[ParamSpec]) -> list[ParamSpec]:
    """The conditional space of the named pipelines, with the `given` parameters checked and used where they apply."""
    space = pipeline_space.space(names, given)
    # An earlier search's space also has the parameters of pipelines that have since been removed.
    wanted = {spec.name for spec in given if set(spec.when.get(PIPELINE, names)) & set(names)}
    if stray := wanted - {spec.name for spec in space}:
        message = f"To search {format_list(sorted(stray))}, name the model; without one, parameters are named like 'SVC.C'."
        raise InputError(message, "model_name")
    for name in names if given else ():
        check_space(
            [spec for spec in space[1:] if name in spec.when[PIPELINE]],
            pipeline_space.builder(name),
        )
    return space


def meta_record_of(history: History) -> MetaRecord | None:
    """What a finished search adds to the knowledge base, or None if it tried fewer than two predicted pipelines.

    A search compares only the pipelines that it tried, so their predicted ranks are reassigned among them in
    leaderboard order.
    """
    found, data = history.shortlist, history.plan.data
    if found is None or data is None:
        return None
    tried = [standing.pipeline for standing in leaderboard(history) if standing.pipeline in found.predicted]
    ranks = dict(
        zip(
            tried,
            sorted((found.predicted[name] for name in tried), reverse=True),
            strict=True,
        )
    )
    return MetaRecord(data.checksum, data.task_type, found.meta_features, ranks) if len(tried) > 1 else None
