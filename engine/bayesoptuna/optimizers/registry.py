"""The engines by name. An entry here puts an engine in the form, the command and the docs' table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pkgutil import resolve_name

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.optimizers.base import Optimizer


@dataclass(frozen=True)
class Engine:
    """An engine's name, optimizer class and defaults."""

    name: str
    summary: str
    # Named, not imported, so that a search loads only the libraries of its own engine.
    implementation: str
    parallel_trials: int
    colour: str
    early_stop: bool = False
    # The implementation to use instead where the space chooses among pipelines.
    for_pipelines: str = ""
    # The one for several objectives, if the engine can search for those.
    for_objectives: str = ""

    def optimizer_class(self) -> type[Optimizer]:
        found: type[Optimizer] = resolve_name(f"bayesoptuna.optimizers.{self.implementation}")
        return found


# The colours are Okabe and Ito's, which people with colour blindness can tell apart.
ENGINES = {
    engine.name: engine
    for engine in (
        Engine(
            "auto",
            "cost-aware Bayesian optimisation",
            "cost_aware:CostAwareOptimizer",
            2,
            "#0072B2",
            early_stop=True,
            for_pipelines="pipeline_bandit:PipelineBandit",
            for_objectives="pareto:ParetoOptimizer",
        ),
        Engine(
            "optuna",
            "Optuna's multivariate TPE",
            "optuna_samplers:Tpe",
            2,
            "#E69F00",
            for_objectives="optuna_samplers:Tpe",
        ),
        Engine("bayes_gp", "Bayesian optimisation", "bayesian:BayesianOptimizer", 2, "#009E73"),
        Engine("cmaes", "Optuna's CMA-ES", "optuna_samplers:CmaEs", 2, "#D55E00"),
        Engine("genetic", "a genetic algorithm", "genetic:Genetic", 2, "#CC79A7"),
        Engine(
            "random", "random search", "base:RandomSearch", 8, "#8A8F98", for_objectives="base:RandomSearch"
        ),
        Engine("grid", "grid search", "grid:Grid", 8, "#56B4E9", for_objectives="grid:Grid"),
        Engine("manual", "a list of points", "grid:Manual", 8, "#B5A300", for_objectives="grid:Manual"),
    )
}
# Each is read by some engines only, which name it in their `own_settings`.
ENGINE_SETTINGS = ("acquisition", "xi", "kappa", "surrogate", "grid_points", "points", "priors")


def find_engine(name: str) -> Engine:
    if name not in ENGINES:
        raise unknown_name("engine", name, ENGINES, "engine")
    return ENGINES[name]


def engines_that_take_priors() -> list[str]:
    return [name for name, engine in ENGINES.items() if "priors" in engine.optimizer_class().own_settings]


def resolve_settings[Settings: SearchSettings](settings: Settings) -> tuple[Settings, list[Notice]]:
    """The settings with their engine's defaults, checked against that engine. They must have a space."""
    engine = find_engine(settings.engine)
    optimizer = engine.optimizer_class()
    settled, notices = optimizer.resolve_settings(
        settings.replace(
            parallel_trials=settings.parallel_trials or engine.parallel_trials,
            early_stop=engine.early_stop if settings.early_stop is None else settings.early_stop,
        )
    )
    changed = settings.model_dump(include=set(ENGINE_SETTINGS), exclude_defaults=True)
    if unread := [name for name in changed if name not in optimizer.own_settings]:
        message = f"The engine '{engine.name}' does not use {format_list(unread)}."
        notices.append(Notice("setting_unused", message, "Choose an engine that does, or leave it unset."))
    if settings.scheduler and settings.parallel_trials is None:
        message = f"Only {engine.parallel_trials} trials run at once, which may leave a cluster idle."
        notices.append(Notice("few_parallel_trials", message, "Raise `parallel_trials`."))
    return settled, notices


def check_takes_several_objectives(settings: SearchSettings) -> None:
    if not find_engine(settings.engine).for_objectives:
        able = format_list(name for name, engine in ENGINES.items() if engine.for_objectives)
        raise InputError(f"Only the engines {able} can search for several objectives.", "engine")
    if settings.acquisition != "ei":
        raise InputError("With several objectives, the acquisition cannot be chosen.", "acquisition")


def create_optimizer(
    settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
) -> Optimizer:
    engine = find_engine(settings.engine)
    if hints.branches and engine.for_pipelines:
        engine = replace(engine, implementation=engine.for_pipelines)
    if hints.objectives > 1:
        engine = replace(engine, implementation=engine.for_objectives)
    return engine.optimizer_class()(settings, notify, hints)
