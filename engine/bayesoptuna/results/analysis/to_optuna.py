"""A run's trials as Optuna has them."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna import distributions
from optuna.trial import FrozenTrial, TrialState

from bayesoptuna.core.trial import Trial
from bayesoptuna.space import ParamSpec, label_of


class Translator:
    """Converts the trials of one search space to Optuna's."""

    def __init__(self, space: Sequence[ParamSpec]) -> None:
        self._specs = {spec.name: spec for spec in space}
        self._ranges = {spec.name: _distribution(spec) for spec in space}

    def frozen(self, trial: Trial, state: TrialState, value: float | None, **more: Any) -> FrozenTrial:
        """The trial as a `FrozenTrial`, without any parameters that are outside the space."""
        names = [name for name in trial.params if name in self._specs and not trial.members]
        ranges = {name: self._ranges[name] for name in names}
        params = {
            name: ranges[name].to_external_repr(self._specs[name].to_number(trial.params[name]))
            for name in names
        }
        return optuna.trial.create_trial(
            state=state, value=value, params=params, distributions=ranges, **more
        )


def _distribution(spec: ParamSpec) -> distributions.BaseDistribution:
    low, high = spec.bounds
    if spec.kind == "float":
        return distributions.FloatDistribution(low, high, log=spec.log, step=spec.step)
    if spec.kind == "int":
        return distributions.IntDistribution(int(low), int(high), log=spec.log, step=int(spec.spacing))
    # Optuna takes only plain values, and cannot tell 1 from 1.0 or True.
    are_plain = all(isinstance(choice, str | int | float | None) for choice in spec.choices)
    can_stay = are_plain and len(set(spec.choices)) == len(spec.choices)
    return distributions.CategoricalDistribution(spec.choices if can_stay else [*map(label_of, spec.choices)])
