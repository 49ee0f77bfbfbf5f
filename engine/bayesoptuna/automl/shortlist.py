"""Which pairs of a feature step and a model a search of all models tries."""

from collections.abc import Iterable

import numpy as np

from bayesoptuna.automl.leaderboard import leaderboard
from bayesoptuna.automl.metalearning.knowledge_base import Knowledge
from bayesoptuna.automl.metalearning.meta_features import MetaFeatures
from bayesoptuna.automl.metalearning.ranker import forecaster
from bayesoptuna.automl.metalearning.selection import choose
from bayesoptuna.automl.validation import check_space
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import listed
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import Lesson, Shortlist
from bayesoptuna.core.suggestion import OVERHEAD_WORK
from bayesoptuna.models.feature_steps import NO_STEP
from bayesoptuna.models.pipeline_space import Cookbook
from bayesoptuna.search.journal import History
from bayesoptuna.space import PIPELINE, ParamSpec

ALL_STRUCK = "Every pipeline of the shortlist is struck; add one."


def shortlist(
    cookbook: Cookbook, config: AutoMLConfig, features: MetaFeatures, knowledge: Knowledge
) -> tuple[Shortlist, list[list[str]]]:
    """With the reserves, which an edited list does not have."""
    pairs = list(cookbook.possible_pairs())
    model = forecaster(knowledge)
    by_tree = model.by_tree(features, pairs)
    works = np.array([OVERHEAD_WORK + cookbook.recipe(pair).typical_work() for pair in pairs])
    choice = choose(pairs, by_tree, works, config.theta, config.seed)
    if is_edited(config):
        # The list is then a person's, and neither the methods text nor a repro may take it for the forest's.
        pairs = _edited(cookbook, config, choice.reasons)
        return Shortlist(features, {pair: choice.reasons.get(pair, "added") for pair in pairs}), []
    predicted = dict(zip(pairs, by_tree.mean(axis=0).round(3).tolist(), strict=True))
    drivers = model.drivers(features, [pair for pair, why in choice.reasons.items() if why != "random"][:30])
    return Shortlist(features, choice.reasons, predicted, drivers), choice.reserves


def _edited(cookbook: Cookbook, config: AutoMLConfig, pairs: Iterable[str]) -> list[str]:
    added, struck = (cookbook.exact_names(named) for named in (config.add_pipelines, config.strike_pipelines))
    left = [pair for pair in dict.fromkeys([*added, *pairs]) if pair not in struck]
    if not left:
        raise InputError(ALL_STRUCK, "strike_pipelines")
    return left


def is_edited(config: AutoMLConfig) -> bool:
    return bool(config.add_pipelines or config.strike_pipelines)


def listed_pipelines(
    cookbook: Cookbook, config: AutoMLConfig, given: list[ParamSpec]
) -> tuple[list[str], list[list[str]]]:
    """Those that the settings or the space name, if any, and their reserves."""
    if config.feature_step != NO_STEP:
        raise InputError(
            "A feature step needs a model to go with; name one, or list `pipelines`.", "model_name"
        )
    in_space = next((spec.choices for spec in given if spec.name == PIPELINE), ())
    pairs = cookbook.exact_names(config.pipelines or in_space)
    if pairs and is_edited(config):
        return _edited(cookbook, config, pairs), []
    return pairs, [cookbook.exact_names(group) for group in config.reserves]


def space_of(cookbook: Cookbook, pairs: list[str], given: list[ParamSpec]) -> list[ParamSpec]:
    space = cookbook.space(pairs, given)
    # An earlier search's space also has the parameters of pipelines that have been struck since.
    wanted = {spec.name for spec in given if set(spec.when.get(PIPELINE, pairs)) & set(pairs)}
    if stray := wanted - {spec.name for spec in space}:
        message = f"To search {listed(sorted(stray))}, name the model; without one, parameters are named like 'SVC.C'."
        raise InputError(message, "model_name")
    for pair in pairs if given else ():
        check_space([spec for spec in space[1:] if pair in spec.when[PIPELINE]], cookbook.recipe(pair))
    return space


def lesson_of(history: History) -> Lesson | None:
    """A search compares only the pairs that it tried, so they share out their predicted ranks by how they did."""
    found, data = history.shortlist, history.plan.data
    if found is None or data is None:
        return None
    tried = [standing.pipeline for standing in leaderboard(history) if standing.pipeline in found.predicted]
    ranks = dict(zip(tried, sorted((found.predicted[pair] for pair in tried), reverse=True), strict=True))
    return Lesson(data.checksum, data.task_type, found.meta_features, ranks) if len(tried) > 1 else None
