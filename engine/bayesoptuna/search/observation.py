"""What an optimizer is told of a trial."""

from statistics import fmean

from bayesoptuna.core.goal import Goal
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.base import Observation
from bayesoptuna.search.pruning import TopTrials


def to_observation(trial: Trial, goal: Goal, top_trials: TopTrials) -> Observation:
    """Convert a trial for the optimizer, and add it to `top_trials`. Call it for each trial in order."""
    top_trials.add(trial)
    if trial.score is None:
        return Observation(trial.params, None)
    folds = len(trial.fold_scores)
    pruner = top_trials.pruner() if trial.state == "pruned" else None
    if pruner is None:
        # A trial that was pruned on a sample of the rows already has an estimate of its full score.
        std_error = 0.0 if trial.state == "pruned" else None
        return Observation(trial.params, goal.reward(trial), trial.work / max(1, folds), std_error)
    # The first folds may be easier or harder than the rest, so the estimate is the best trial's score less the pruned
    # trial's gap to it on those folds.
    estimate = fmean(pruner.best_scores) + min(0.0, pruner.lead(trial.ranking_scores))
    return Observation(trial.params, estimate, trial.work / folds, pruner.std_error(folds))
