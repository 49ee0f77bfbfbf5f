"""Which pairs of a feature step and a model a search of all models tries."""

import numpy as np

from bayesoptuna.analysis.leaderboard import leaderboard
from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import InputError
from bayesoptuna.events import Lesson, Shortlist
from bayesoptuna.guide import OVERHEAD_WORK
from bayesoptuna.journal import History
from bayesoptuna.meta.features import MetaFeatures
from bayesoptuna.meta.forecast import forecaster
from bayesoptuna.meta.knowledge import Knowledge
from bayesoptuna.meta.shortlist import choose
from bayesoptuna.models.cookbook import Cookbook
from bayesoptuna.models.steps import NO_STEP
from bayesoptuna.space import PIPELINE, ParamSpec
from bayesoptuna.text import listed
from bayesoptuna.vetting import check_space


def shortlist(
    cookbook: Cookbook, config: AutoMLConfig, features: MetaFeatures, knowledge: Knowledge
) -> tuple[Shortlist, list[list[str]]]:
    """With the reserves."""
    added, struck = (cookbook.exact_names(pairs) for pairs in (config.add_pipelines, config.strike_pipelines))
    pairs = list(cookbook.possible_pairs())
    model = forecaster(knowledge)
    by_tree = model.by_tree(features, pairs)
    works = np.array([OVERHEAD_WORK + cookbook.recipe(pair).typical_work() for pair in pairs])
    choice = choose(pairs, by_tree, works, config.theta, config.seed)
    reasons = dict.fromkeys(added, "added") | choice.reasons
    reasons = {pair: reason for pair, reason in reasons.items() if pair not in struck}
    if not reasons:
        raise InputError(
            "Every pipeline of the shortlist is struck; add one, or lower theta.", "strike_pipelines"
        )
    reserves = (
        [pair for pair in group if pair not in reasons and pair not in struck] for group in choice.reserves
    )
    predicted = dict(zip(pairs, by_tree.mean(axis=0).round(3).tolist(), strict=True))
    drivers = model.drivers(features, [pair for pair, why in choice.reasons.items() if why != "random"][:30])
    return Shortlist(features, reasons, predicted, drivers), list(filter(None, reserves))


def listed_pipelines(cookbook: Cookbook, config: AutoMLConfig, given: list[ParamSpec]) -> list[str]:
    """Those that the settings or the space name, if any."""
    if config.feature_step != NO_STEP:
        raise InputError(
            "A feature step needs a model to go with; name one, or list `pipelines`.", "model_name"
        )
    in_space = next((spec.choices for spec in given if spec.name == PIPELINE), ())
    return cookbook.exact_names(config.pipelines or in_space)


def space_of(cookbook: Cookbook, pairs: list[str], given: list[ParamSpec]) -> list[ParamSpec]:
    space = cookbook.space(pairs, given)
    if stray := {spec.name for spec in given} - {spec.name for spec in space}:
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
