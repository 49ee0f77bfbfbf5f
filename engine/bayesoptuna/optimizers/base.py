"""The interface that every optimizer implements, and random search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.steering import LivePrior
from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.optimizers.blas_threads import one_blas_thread
from bayesoptuna.optimizers.encoding import Key, UnitCubeEncoder, all_values
from bayesoptuna.space import Floats, Params, ParamSpec

RANDOM_DRAWS = 100


@dataclass(frozen=True)
class Observation:
    """The result of a suggestion. Higher values are better; a failed trial has none.

    `work` is the cost of one task. A pruned trial's value is an estimate, with `std_error` as its standard error.
    With several objectives, a complete trial has all their `values`.
    """

    params: Params
    value: float | None
    work: float = 0.0
    std_error: float | None = None
    values: tuple[float, ...] = ()


def raw_values(observations: Sequence[Observation]) -> Floats:
    """The observed values, with each failure counted as the worst success."""
    values = np.array([np.nan if seen.value is None else seen.value for seen in observations])
    failed = np.isnan(values)
    return np.where(failed, 0.0 if failed.all() else np.nanmin(values), values)


class Optimizer(ABC):
    """Proposes points and learns from their results.

    - Suggestions depend only on the settings and on the order of the calls, so
      replaying them restores an optimizer.
    - Observations arrive in the order of the suggestions, but several suggestions may be waiting.
    - No point is suggested twice, except to finish a pruned trial.
    """

    # The settings that only this kind of engine reads.
    own_settings: ClassVar[tuple[str, ...]] = ()
    # Whether trials whose folds are nearly free are exempt from pruning.
    spares_cheap_trials: ClassVar[bool] = False
    # Whether it learns from points that it did not propose, as `restore` needs.
    can_be_restored: ClassVar[bool] = True

    def __init__(
        self, settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
    ) -> None:
        self.settings = settings
        self.hints = hints
        self.notify = notify
        self.encoder = UnitCubeEncoder(settings.space or [])
        self.rng = np.random.default_rng(settings.seed)
        self.suggested: list[Params] = []
        self.observations: list[Observation] = []
        self._number_of: dict[Key, int] = {}

    @classmethod
    def default_space(cls, settings: SearchSettings) -> list[ParamSpec] | None:
        """A space that follows from the settings, to use in place of the model's."""
        return None

    @classmethod
    def resolve_settings[Settings: SearchSettings](cls, settings: Settings) -> tuple[Settings, list[Notice]]:
        """Before the search, check the settings and fill in what this engine decides, with notices that say so."""
        return settings, []

    def suggest(self, priors: Sequence[LivePrior] = ()) -> Suggestion | None:
        """The next point to try, or None if none is left or none can be chosen until more results are in.

        Only an engine with "priors" among its `own_settings` uses `priors`.
        """
        with one_blas_thread():
            params = None if self.is_exhausted() else self.propose()
        return None if params is None else Suggestion(self._add_suggested(params))

    def planned(self) -> Sequence[Suggestion]:
        """Suggestions that will probably come next, whatever the results. Each is scored `in_full`."""
        return ()

    def adopt(self, params: Params) -> Suggestion:
        """Make a given point the next suggestion, to be scored exactly as it is and never pruned."""
        return Suggestion(self._add_suggested(params), in_full=True)

    def inherit(self, narrower: Optimizer) -> None:
        """Take over the trials of an optimizer of the same kind, whose space lies within this one's."""
        for number, params in enumerate(narrower.suggested):
            self.adopt(params)
            if number < len(narrower.observations):
                self.update(narrower.observations[number])

    def restore(self, observations: Sequence[Observation], waiting: Sequence[Params], number: int) -> None:
        """Make a new optimizer ready for suggestion `number` of a study, whose results arrive in any order."""
        for observation in observations:
            self.adopt(observation.params)
            self.update(observation)
        for params in waiting:
            self.adopt(params)
        self.rng = np.random.default_rng([self.settings.seed, number])

    def _add_suggested(self, params: Params) -> Params:
        self._number_of[self.encoder.key(params)] = len(self.suggested)
        self.suggested.append(params)
        return params

    def update(self, observation: Observation) -> None:
        self.observations.append(observation)

    @abstractmethod
    def propose(self) -> Params | None:
        """Choose a point for which `is_new` holds. It is called only while the space has one."""

    def is_exhausted(self) -> bool:
        return len(self._number_of) >= self.encoder.size

    def number_of(self, params: Params) -> int | None:
        return self._number_of.get(self.encoder.key(params))

    def unpruned_trial_with(self, params: Params) -> int | None:
        """The number of an unpruned trial with this point, whether recorded or still running, or None."""
        settled = (seen.params if seen.std_error is None else None for seen in self.observations)
        points, key = [*settled, *self.suggested[len(self.observations) :]], self.encoder.key(params)
        return next((n for n, point in enumerate(points) if point and self.encoder.key(point) == key), None)

    def is_new(self, params: Params) -> bool:
        return self.number_of(params) is None

    def random_point(self) -> Params:
        while True:
            for _ in range(RANDOM_DRAWS):
                params = self.encoder.decode(self.rng.random(self.encoder.dimensions))
                if self.is_new(params):
                    return params
            if np.isfinite(self.encoder.size):
                # So few points are left that drawing keeps missing them.
                return next(filter(self.is_new, self.encoder.combinations(all_values)))

    def raw_values(self) -> Floats:
        return raw_values(self.observations)


class RandomSearch(Optimizer):
    def propose(self) -> Params:
        return self.random_point()
