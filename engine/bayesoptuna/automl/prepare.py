"""Turns a table and a config into a problem: checks the table, sets up the models and applies meta-learning."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayesoptuna.automl.model_setup import ModelSetup, set_up_models
from bayesoptuna.automl.nested import inner_problems
from bayesoptuna.automl.prepared_table import PreparedTable, prepare_table
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.shortlist import learn_choices, space_of
from bayesoptuna.automl.validation import check_space, default_metric
from bayesoptuna.automl.work_budget import default_trial_count
from bayesoptuna.core.config import AutoMLConfig, LearnedChoices
from bayesoptuna.core.events import MetaRecord
from bayesoptuna.data.dataset import with_exact_names
from bayesoptuna.optimizers.registry import find_engine, resolve_settings
from bayesoptuna.space import ParamSpec


def prepare(
    table: pd.DataFrame,
    config: AutoMLConfig,
    own_estimator: Any = None,
    meta_records: Sequence[MetaRecord] = (),
) -> Problem:
    """The problem that `config` poses on `table`. Raises `InputError` for whatever would keep it from running."""
    return build_problem(prepare_table(table, config, own_estimator, meta_records), config)


def build_problem(table: PreparedTable, asked: AutoMLConfig) -> Problem:
    """The problem on a prepared table. `asked` must have the column and split settings that it was prepared with."""
    asked, target = with_exact_names(table.typed.typed, asked), table.dataset.target
    setup = set_up_models(table, asked)
    given = asked.space or find_engine(asked.engine).optimizer_class().default_space(asked) or []
    learned, predicted = learn_choices(setup, asked, given)
    config, notices = resolve_settings(
        asked.replace(
            **learned.given(),
            task_type=target.task_type,
            cv=table.dataset.split.cv,
            trial_rows=table.dataset.split.trial_rows or "all",
            model_name=setup.model_name,
            metric=asked.metric or default_metric(target, asked),
            positive_class=target.positive_class,
            n_trials=_trial_count(setup, asked),
            space=_space(setup, learned, given),
        )
    )
    problem = Problem(setup, config, [*setup.notices, *notices], predicted)
    if config.nested_cv:
        # A table that is too small for it is refused before the search.
        inner_problems(problem)
    return problem


def _trial_count(setup: ModelSetup, asked: AutoMLConfig) -> int | None:
    """Unless the user set a budget, a search of all models gets as many trials as suit the table's size."""
    if "n_trials" in asked.model_fields_set or not setup.chooses_model:
        return asked.n_trials
    return default_trial_count(setup.builder.table_shape, setup.table.dataset.split.cv)


def _space(setup: ModelSetup, learned: LearnedChoices, given: list[ParamSpec]) -> list[ParamSpec]:
    if setup.chooses_model:
        return space_of(setup.pipeline_space, list(learned.pipelines), given)
    space = given or [*setup.builder.model_space(), *setup.builder.step_space()]
    check_space(space, setup.builder)
    return space
