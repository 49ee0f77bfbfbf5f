"""What a Bayesian search believes about one parameter, with the others held at their best."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.history import History
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.bayesian import BayesianOptimizer
from bayesoptuna.optimizers.grid import grid_values
from bayesoptuna.optimizers.registry import create_optimizer, find_engine
from bayesoptuna.search.observation import Observer
from bayesoptuna.space import Floats, ParamSpec

POINTS = 120
MIN_TRIALS = 3


@dataclass(frozen=True)
class Slice:
    """The surrogate's mean, band and acquisition along one parameter.

    `through` is the best trial in which the parameter is active. The band is two standard deviations each way.
    """

    spec: ParamSpec
    through: Trial
    values: list[Any]
    mean: Floats
    low: Floats
    high: Floats
    acquisition: Floats


def has_surrogate(engine: str) -> bool:
    return issubclass(find_engine(engine).optimizer_class(), BayesianOptimizer)


def surrogate_slice(history: History, name: str) -> Slice:
    optimizer, sign = (
        create_optimizer(
            history.plan.config.replace(space=history.space), lambda _notice: None, ObjectiveHints()
        ),
        history.plan.goal.sign,
    )
    assert isinstance(optimizer, BayesianOptimizer)
    trials = [trial for trial in history.trials if trial.score is not None and name in trial.params]
    if not trials or len(history.trials) < MIN_TRIALS:
        raise InputError(
            f"The surrogate appears after {MIN_TRIALS} trials, once one of them has a score for {name}."
        )
    observer = Observer(history.plan.goal)
    for trial in history.point_trials():
        optimizer.update(observer.observe(trial))
    through = max(trials, key=lambda trial: (trial.state == "complete", history.plan.goal.reward(trial)))
    column, spec = next(
        (place, spec) for place, spec in enumerate(optimizer.encoder.specs) if spec.name == name
    )
    values = grid_values(spec, POINTS)
    # A parameter that the slice makes active, such as `degree` along `kernel`, is held mid-range.
    points = np.tile(np.nan_to_num(optimizer.encoder.encode(through.params), nan=0.5), (len(values), 1))
    points[:, column] = [spec.encode(value) for value in values]
    posterior = optimizer.posterior(points)
    low, high = np.sort([sign * posterior.low, sign * posterior.high], axis=0)
    return Slice(spec, through, values, sign * posterior.mean, low, high, posterior.acquisition_value)
