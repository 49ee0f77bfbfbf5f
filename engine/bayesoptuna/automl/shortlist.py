"""Which pairs of a feature step and a model a search of all models tries."""

from collections.abc import Iterable

import numpy as np

from bayesoptuna.automl.leaderboard import leaderboard
from bayesoptuna.automl.metalearning.knowledge_base import Knowledge
from bayesoptuna.automl.metalearning.meta_features import MetaFeatures
from bayesoptuna.automl.metalearning.ranker import ranker_for
from bayesoptuna.automl.metalearning.selection import choose
from bayesoptuna.automl.validation import check_space
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import MetaRecord, Shortlist
from bayesoptuna.core.suggestion import OVERHEAD_WORK
from bayesoptuna.models.feature_steps import NO_STEP
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.search.journal import History
from bayesoptuna.space import PIPELINE, ParamSpec

ALL_STRUCK = "Every pipeline of the shortlist is struck; add one."


def shortlist(
    pipeline_space: PipelineSpace, config: AutoMLConfig, features: MetaFeatures, knowledge: Knowledge
) -> tuple[Shortlist, list[list[str]]]:
    """With the reserves, which an edited list does not have."""
    pipeline_names = list(pipeline_space.possible_pipelines())
    model = ranker_for(knowledge)
    by_tree = model.by_tree(features, pipeline_names)
    works = np.array(
        [
            OVERHEAD_WORK + pipeline_space.builder(pipeline_name).typical_work()
            for pipeline_name in pipeline_names
        ]
    )
    choice = choose(pipeline_names, by_tree, works, config.theta, config.seed)
    if is_edited(config):
        # The list is then a person's, and neither the methods text nor a repro may take it for the forest's.
        pipeline_names = _edited(pipeline_space, config, choice.reasons)
        return Shortlist(
            features,
            {pipeline_name: choice.reasons.get(pipeline_name, "added") for pipeline_name in pipeline_names},
        ), []
    predicted = dict(zip(pipeline_names, by_tree.mean(axis=0).round(3).tolist(), strict=True))
    drivers = model.drivers(
        features, [pipeline_name for pipeline_name, why in choice.reasons.items() if why != "random"][:30]
    )
    return Shortlist(features, choice.reasons, predicted, drivers), choice.reserves


def _edited(pipeline_space: PipelineSpace, config: AutoMLConfig, pipeline_names: Iterable[str]) -> list[str]:
    added, struck = (
        pipeline_space.exact_names(named) for named in (config.add_pipelines, config.strike_pipelines)
    )
    left = [
        pipeline_name
        for pipeline_name in dict.fromkeys([*added, *pipeline_names])
        if pipeline_name not in struck
    ]
    if not left:
        raise InputError(ALL_STRUCK, "strike_pipelines")
    return left


def is_edited(config: AutoMLConfig) -> bool:
    return bool(config.add_pipelines or config.strike_pipelines)


def listed_pipelines(
    pipeline_space: PipelineSpace, config: AutoMLConfig, given: list[ParamSpec]
) -> tuple[list[str], list[list[str]]]:
    """Those that the settings or the space name, if any, and their reserves."""
    if config.feature_step != NO_STEP:
        raise InputError(
            "A feature step needs a model to go with; name one, or list `pipelines`.", "model_name"
        )
    in_space = next((spec.choices for spec in given if spec.name == PIPELINE), ())
    pipeline_names = pipeline_space.exact_names(config.pipelines or in_space)
    if pipeline_names and is_edited(config):
        return _edited(pipeline_space, config, pipeline_names), []
    return pipeline_names, [pipeline_space.exact_names(group) for group in config.reserves]


def space_of(
    pipeline_space: PipelineSpace, pipeline_names: list[str], given: list[ParamSpec]
) -> list[ParamSpec]:
    space = pipeline_space.space(pipeline_names, given)
    # An earlier search's space also has the parameters of pipelines that have been struck since.
    wanted = {
        spec.name for spec in given if set(spec.when.get(PIPELINE, pipeline_names)) & set(pipeline_names)
    }
    if stray := wanted - {spec.name for spec in space}:
        message = f"To search {format_list(sorted(stray))}, name the model; without one, parameters are named like 'SVC.C'."
        raise InputError(message, "model_name")
    for pipeline_name in pipeline_names if given else ():
        check_space(
            [spec for spec in space[1:] if pipeline_name in spec.when[PIPELINE]],
            pipeline_space.builder(pipeline_name),
        )
    return space


def meta_record_of(history: History) -> MetaRecord | None:
    """A search compares only the pairs that it tried, so they share out their predicted ranks by how they did."""
    found, data = history.shortlist, history.plan.data
    if found is None or data is None:
        return None
    tried = [standing.pipeline for standing in leaderboard(history) if standing.pipeline in found.predicted]
    ranks = dict(
        zip(
            tried,
            sorted((found.predicted[pipeline_name] for pipeline_name in tried), reverse=True),
            strict=True,
        )
    )
    return MetaRecord(data.checksum, data.task_type, found.meta_features, ranks) if len(tried) > 1 else None
