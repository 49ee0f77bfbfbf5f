"""What an optimizer is told of a trial."""

from statistics import fmean

from bayesoptuna.core.goal import Goal
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.base import Observation
from bayesoptuna.search.curve_pruning import Curves
from bayesoptuna.search.pruning import TopTrials


class Observer:
    """Converts trials for the optimizer, in order, and keeps what the pruners need of them."""

    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        self.top_trials, self.curves = TopTrials(), Curves(goal)

    def observe(self, trial: Trial) -> Observation:
        self.top_trials.add(trial)
        self.curves.add(trial)
        if trial.score is None:
            return Observation(trial.params, None)
        work = trial.work / max(1, len(trial.fold_scores))
        if trial.state == "complete":
            values = self._goal.rewards(trial) if self._goal.has_several else ()
            return Observation(trial.params, self._goal.reward(trial), work, values=values)
        if trial.curve:
            return Observation(trial.params, self.curves.estimate(trial), work)
        if (pruner := self.top_trials.pruner()) is None:
            # A trial that was pruned on a sample of the rows already has an estimate of its full score.
            return Observation(trial.params, self._goal.reward(trial), work, 0.0)
        # The first folds may be easier or harder than the rest, so the estimate is the best trial's score less the
        # pruned trial's gap to it on those folds.
        estimate = fmean(pruner.best_scores) + min(0.0, pruner.lead(trial.ranking_scores))
        return Observation(trial.params, estimate, work, pruner.std_error(len(trial.fold_scores)))
