"""How long each trial's folds would take to fit from nothing, which is what its final fit has to do."""

from bayesoptuna.core.trial import Trial
from bayesoptuna.space import PIPELINE


class FitTimes:
    """A trial's own time can be far less than that, if it built on an earlier trial or on a worker's cache."""

    def __init__(self, trials: list[Trial]) -> None:
        self._trials = trials
        self._seconds: dict[int, float] = {}
        # By pipeline, the trial that took longest.
        self._slowest: dict[object, Trial] = {}
        for trial in trials:
            self.add(trial, None)

    def add(self, trial: Trial, builds_on: int | None) -> None:
        self._seconds[trial.number] = trial.wall_seconds + (
            0.0 if builds_on is None else self._seconds[builds_on]
        )
        slowest = self._slowest.get(pipeline := trial.params.get(PIPELINE))
        if (
            trial.state == "complete"
            and trial.work
            and (not slowest or trial.wall_seconds > slowest.wall_seconds)
        ):
            self._slowest[pipeline] = trial

    def of(self, number: int) -> float:
        """The time of the trial and of those that it built on, or its work at the pace of the slowest trial."""
        trial = self._trials[number]
        slowest = self._slowest.get(trial.params.get(PIPELINE))
        at_that_pace = slowest.wall_seconds * min(1.0, trial.work / slowest.work) if slowest else 0.0
        return max(self._seconds[number], at_that_pace)
