"""Optuna's samplers, driven by ask and tell."""

import math
import warnings
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import optuna

from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import Direction, SearchSettings
from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.optimizers.base import Observation, Optimizer
from bayesoptuna.space import Params, ParamSpec

ASKS_FOR_A_NEW_POINT = 3


def new_study(*directions: Direction, **options: Any) -> optuna.Study:
    """Create an Optuna study without the log line that Optuna would print."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(directions=directions, **options)
    finally:
        optuna.logging.set_verbosity(verbosity)


class OptunaOptimizer(Optimizer):
    """Drives an Optuna sampler, and asks again when it repeats a point."""

    def __init__(
        self, settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
    ) -> None:
        super().__init__(settings, notify, hints)
        directions: list[Direction] = ["maximize"] * hints.objectives
        self._study = new_study(*directions, sampler=self._quiet_sampler(settings.seed))
        self._waiting: deque[optuna.Trial] = deque()

    @abstractmethod
    def sampler(self, seed: int) -> optuna.samplers.BaseSampler: ...

    def _quiet_sampler(self, seed: int) -> optuna.samplers.BaseSampler:
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            return self.sampler(seed)

    def restore(self, observations: Sequence[Observation], waiting: Sequence[Params], number: int) -> None:
        super().restore(observations, waiting, number)
        self._study.sampler = self._quiet_sampler(int(self.rng.integers(2**32)))

    @staticmethod
    def samples(spec: ParamSpec) -> bool:
        """Whether the sampler can search this parameter. The others are drawn at random."""
        return True

    def propose(self) -> Params:
        for _ in range(ASKS_FOR_A_NEW_POINT):
            trial, params = self._ask()
            earlier = self.number_of(params)
            if earlier is None:
                break
            if earlier < len(self.observations):
                self._tell(trial, self.observations[earlier])
            else:
                self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            params = self.random_point()
            trial = self._trial_at(params)
        self._waiting.append(trial)
        return params

    def adopt(self, params: Params) -> Suggestion:
        self._waiting.append(self._trial_at(params))
        return super().adopt(params)

    def update(self, observation: Observation) -> None:
        super().update(observation)
        self._tell(self._waiting.popleft(), observation)

    def _tell(self, trial: optuna.Trial, observation: Observation) -> None:
        # Optuna ignores failed trials and would return to them. Its samplers only rank values, so -inf is safe.
        values = observation.values if self.hints.objectives > 1 else [observation.value]
        known = [value for value in values if value is not None]
        self._study.tell(trial, known or [-math.inf] * self.hints.objectives)

    def _ask(self) -> tuple[optuna.Trial, Params]:
        trial = self._study.ask()
        params: Params = {}
        for spec in self.encoder.specs:
            if spec.is_active(params) and self.samples(spec):
                params[spec.name] = spec.from_number(_suggest(trial, spec))
            elif spec.is_active(params):
                params[spec.name] = spec.decode(self.rng.random())
        return trial, params

    def _trial_at(self, params: Params) -> optuna.Trial:
        active = [spec for spec in self.encoder.specs if spec.name in params and self.samples(spec)]
        self._study.enqueue_trial({spec.name: spec.to_number(params[spec.name]) for spec in active})
        return self._ask()[0]


def _suggest(trial: optuna.Trial, spec: ParamSpec) -> float:
    low, high = spec.bounds
    if spec.kind == "categorical":
        # By position, because Optuna takes only plain values as choices.
        return trial.suggest_categorical(spec.name, range(len(spec.choices)))
    if spec.kind == "int":
        return trial.suggest_int(spec.name, int(low), int(high), step=int(spec.spacing), log=spec.log)
    return trial.suggest_float(spec.name, low, high, step=spec.step, log=spec.log)


class Tpe(OptunaOptimizer):
    def sampler(self, seed: int) -> optuna.samplers.BaseSampler:
        conditional = any(spec.when for spec in self.encoder.specs)
        return optuna.samplers.TPESampler(seed=seed, multivariate=True, group=conditional)


class CmaEs(OptunaOptimizer):
    can_be_restored = False

    def sampler(self, seed: int) -> optuna.samplers.BaseSampler:
        return optuna.samplers.CmaEsSampler(seed=seed, warn_independent_sampling=False)

    @staticmethod
    def samples(spec: ParamSpec) -> bool:
        # Given a conditional parameter, Optuna would give up CMA-ES for all the parameters.
        return spec.kind != "categorical" and not spec.when

    @classmethod
    def resolve_settings[Settings: SearchSettings](cls, settings: Settings) -> tuple[Settings, list[Notice]]:
        drawn = [spec.name for spec in settings.space or [] if not cls.samples(spec) and spec.size > 1]
        message = f"CMA-ES cannot search categorical or conditional parameters, so it draws {format_list(drawn)} at random."
        return settings, [
            Notice("cmaes_draws_at_random", message, "Fix them, or use another engine.")
        ] * bool(drawn)
