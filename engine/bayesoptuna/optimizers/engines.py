"""The engines by name. An entry here puts an engine in the form, the command and the docs' table."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TypeVar

from bayesoptuna.config import SearchSettings
from bayesoptuna.errors import unknown_name
from bayesoptuna.notice import Notice
from bayesoptuna.optimizers.base import Optimizer

Settings = TypeVar("Settings", bound=SearchSettings)


@dataclass(frozen=True)
class Engine:
    name: str
    summary: str
    # Named, not imported, so that a search loads only the libraries of its own engine.
    implementation: str
    parallel_trials: int
    colour: str
    early_stop: bool = False

    def optimizer_class(self) -> type[Optimizer]:
        found: type[Optimizer] = resolve_name(f"bayesoptuna.optimizers.{self.implementation}")
        return found


# The colours are Okabe and Ito's, which people with colour blindness can tell apart.
ENGINES = {
    engine.name: engine
    for engine in (
        Engine("optuna", "Optuna's multivariate TPE", "optuna_samplers:Tpe", 2, "#E69F00"),
        Engine(
            "bayes_gp",
            "Bayesian optimisation with a Gaussian process",
            "bayesian:BayesianOptimizer",
            2,
            "#009E73",
        ),
        Engine("random", "Independent random draws", "base:RandomSearch", 8, "#8A8F98"),
    )
}


def find_engine(name: str) -> Engine:
    if name not in ENGINES:
        raise unknown_name("engine", name, ENGINES, "engine")
    return ENGINES[name]


def with_engine_defaults(settings: Settings) -> Settings:
    engine = find_engine(settings.engine)
    return settings.replace(
        parallel_trials=settings.parallel_trials or engine.parallel_trials,
        early_stop=engine.early_stop if settings.early_stop is None else settings.early_stop,
    )


def create_optimizer(settings: SearchSettings, notify: Callable[[Notice], None]) -> Optimizer:
    return find_engine(settings.engine).optimizer_class()(settings, notify)
