"""What an optimizer is told of a trial."""

from statistics import fmean

from bayesoptuna.core.goal import Goal
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.base import Observation
from bayesoptuna.search.pruning import TopTrials


def to_observation(trial: Trial, goal: Goal, top_trials: TopTrials) -> Observation:
    """Call it for each trial in turn, with the same `top_trials`."""
    top_trials.add(trial)
    if trial.score is None:
        return Observation(trial.params, None)
    folds = len(trial.fold_scores)
    pruner = top_trials.pruner() if trial.state == "pruned" else None
    if pruner is None:
        return Observation(trial.params, goal.reward(trial), trial.work / max(1, folds))
    # The first folds may be easier or harder than the rest, so a partial score counts by its lead on them.
    estimate = fmean(pruner.best_scores) + min(0.0, pruner.lead(trial.fold_scores))
    return Observation(trial.params, estimate, trial.work / folds, pruner.std_error(folds))
