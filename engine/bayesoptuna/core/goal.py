"""Compares trials. Every choice of a best trial is made here."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from bayesoptuna.core.config import Direction
from bayesoptuna.core.trial import Trial


@dataclass(frozen=True)
class Goal:
    """What a search optimises: its trials' scores, or their guide scores if they have any, in one direction."""

    direction: Direction = "maximize"

    @property
    def sign(self) -> int:
        """1 or -1, such that a higher sign * score is always better."""
        return 1 if self.direction == "maximize" else -1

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
