"""Plans the searches of a comparison: one for each contestant in each repeat, under equal conditions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesoptuna.automl.prepare import build_problem, prepare
from bayesoptuna.automl.prepared_table import prepare_table
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.shortlist import is_edited
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import distinct_labels, format_list
from bayesoptuna.common.parsing import parse_settings
from bayesoptuna.core.config import AUTO_MODEL, DEFAULT_FOLDS, AutoMLConfig, SearchSettings
from bayesoptuna.optimizers.registry import ENGINE_SETTINGS, find_engine

Contestant = dict[str, Any]
EngineChoice = str | Mapping[str, Any]

BASELINE = "random"
DEFAULT_REPEATS = 5
MAX_SEARCHES = 200
FREE_SETTINGS = ("engine", "model_name", "early_stop", "parallel_trials", *ENGINE_SETTINGS)


@dataclass(frozen=True)
class ComparisonRun:
    """One search of a comparison: the contestant `label` in one repeat."""

    label: str
    repeat: int
    problem: Problem


def contestants_for(
    config: AutoMLConfig, engines: Sequence[EngineChoice], models: Sequence[str]
) -> dict[str, Contestant]:
    """The settings of each contestant, by label.

    An engine is given as a name, a dict of settings, or both, as in "bayes_gp:acquisition=ucb:kappa=3".
    """
    chosen = [_contestant(choice) for choice in engines] or [{"engine": config.engine}]
    models = list(dict.fromkeys(models))
    # Random search is added as a baseline, except where one engine tunes several models.
    if {"engine": BASELINE} not in chosen and (len(chosen) > 1 or len(models) < 2):
        chosen.append({"engine": BASELINE})
    different = [settings for place, settings in enumerate(chosen) if settings not in chosen[:place]]
    names, contestants = [], []
    for model in models or [""]:
        for settings in different:
            parts = [model] if model and len(models) > 1 else []
            parts += [_describe(settings)] if len(chosen) > 1 else []
            names.append(", ".join(parts))
            contestants.append({**({"model_name": model} if model else {}), **settings})
    if len(contestants) < 2:
        raise InputError("A comparison needs an engine besides random search, or two models.", "engine")
    return dict(zip(distinct_labels(names), contestants, strict=True))


def plan_comparison(
    table: pd.DataFrame, config: AutoMLConfig, contestants: Mapping[str, Contestant], repeats: int
) -> Iterator[ComparisonRun]:
    """Yield a search for each contestant in each repeat.

    Repeat r uses seed + r, so its contestants share the test rows, the folds and the fresh folds.
    """
    if not isinstance(repeats, int) or not 1 <= repeats <= MAX_SEARCHES // len(contestants):
        limit = MAX_SEARCHES // len(contestants)
        raise InputError(
            f"With {len(contestants)} contestants, the repeats must be a whole number from 1 to {limit}.",
            "repeats",
        )
    if callable(config.metric):
        raise InputError("A comparison needs a metric that is given by its name.", "metric")
    first = next(iter(contestants.values()))
    unused = {
        name: SearchSettings.model_fields[name].get_default(call_default_factory=True)
        for name in ENGINE_SETTINGS
    }
    # Each search is charged its own compute time, so that sharing the cores distorts nothing.
    shared = config.replace(
        **unused,
        n_trials=config.n_trials,
        cv=config.cv or DEFAULT_FOLDS,
        engine=BASELINE,
        clock="compute",
        confirm_top=max(1, config.confirm_top),
    )
    models = {settings.get("model_name", config.model_name) for settings in contestants.values()}
    if is_edited(config) and models & {None, AUTO_MODEL}:
        # Apply the user's edits to the shortlist once, since each repeat's seed would predict a different one.
        edited = prepare(table, shared.replace(model_name=AUTO_MODEL)).config.pipelines
        shared = shared.replace(pipelines=edited)
    for repeat in range(repeats):
        seed = seed_of_repeat(config, repeat)
        base = shared.replace(seed=seed, model_name=first.get("model_name", config.model_name))
        prepared = prepare_table(table, base)
        for label, settings in contestants.items():
            own = {
                name: getattr(config, name)
                for name in find_engine(settings["engine"]).optimizer_class().own_settings
            }
            yield ComparisonRun(label, repeat, build_problem(prepared, base.replace(**{**own, **settings})))


def seed_of_repeat(config: AutoMLConfig, repeat: int) -> int:
    return (config.seed + repeat) % 2**32


def parse_engine(text: str) -> Contestant:
    """The contestant that text such as "bayes_gp:acquisition=ucb" describes."""
    name, _, settings = text.partition(":")
    return {"engine": name.strip(), **parse_settings(settings.replace(":", ","), "engine")}


def _contestant(choice: EngineChoice) -> Contestant:
    if isinstance(choice, str):
        choice = parse_engine(choice)
    if "engine" not in choice:
        raise InputError(f"Each contestant needs an engine, but {dict(choice)} has none.", "engine")
    if shared := [name for name in choice if name not in FREE_SETTINGS]:
        raise InputError(
            f"Contestants may differ in {format_list(FREE_SETTINGS, 12)}, not in {format_list(shared)}.",
            "engine",
        )
    return dict(choice)


def _describe(settings: Contestant) -> str:
    details = [f"{name}={value}" for name, value in settings.items() if name not in ("engine", "points")]
    return " ".join([settings["engine"], *details])
