"""Compares trials. Every choice of a best trial is made here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import get_args

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.core.config import Direction
from bayesoptuna.core.trial import Trial

SIGNS = {"maximize": 1, "minimize": -1}
Directions = Direction | Mapping[str, Direction]


@dataclass(frozen=True)
class Goal:
    """What a search optimises: its trials' scores, or their guide scores if they have any, in one direction.

    `objectives` are the entries of a returned dict that are optimised. The first of them is the score.
    """

    direction: Direction = "maximize"
    objectives: Mapping[str, Direction] = field(default_factory=dict)

    @classmethod
    def of(cls, directions: Directions) -> Goal:
        """The goal that a user's `direction` argument states."""
        named = dict(directions) if isinstance(directions, Mapping) else {}
        if not all(isinstance(name, str) and name for name in named):
            raise InputError("The keys of `direction` must be the names of the values, as text.", "direction")
        each: list[object] = [*named.values()] if named else [directions]
        for direction in each:
            if direction not in get_args(Direction):
                raise unknown_name("direction", str(direction), get_args(Direction), "direction")
        return cls("maximize" if each[0] == "maximize" else "minimize", named)

    @property
    def sign(self) -> int:
        """1 or -1, such that a higher sign * score is always better."""
        return SIGNS[self.direction]

    @property
    def has_several(self) -> bool:
        return len(self.objectives) > 1

    def reward(self, trial: Trial) -> float:
        """The value that optimizers maximise, for a trial that has a score."""
        assert trial.score is not None
        return self.sign * (fmean(trial.guide_scores) if trial.guide_scores else trial.score)

    def better_of(self, best: Trial | None, trial: Trial) -> Trial | None:
        """The better of `best` and `trial`. Only a complete trial can win, and `best` wins a tie."""
        if trial.state != "complete":
            return best
        return trial if best is None or self.reward(trial) > self.reward(best) else best

    def ranked(self, trials: Iterable[Trial]) -> list[Trial]:
        """The complete trials, best first."""
        return sorted((trial for trial in trials if trial.state == "complete"), key=self.reward, reverse=True)

    def rewards(self, trial: Trial) -> tuple[float, ...]:
        """What a complete trial is compared by on the Pareto front, all to be maximised. Empty if there is no front."""
        if self.has_several:
            return tuple(SIGNS[each] * trial.values[name] for name, each in self.objectives.items())
        return () if trial.prediction_time is None else (trial.score or 0.0, -trial.prediction_time)

    def front_with(self, front: list[Trial], trial: Trial) -> list[Trial]:
        """The Pareto front once `trial` has ended. Of equal trials, the first stays."""
        rewards = self.rewards(trial) if trial.state == "complete" else ()
        if not rewards or any(_is_at_least(self.rewards(other), rewards) for other in front):
            return front
        return [*(other for other in front if not _is_at_least(rewards, self.rewards(other))), trial]


def _is_at_least(rewards: Sequence[float], others: Sequence[float]) -> bool:
    return all(one >= other for one, other in zip(rewards, others, strict=True))
