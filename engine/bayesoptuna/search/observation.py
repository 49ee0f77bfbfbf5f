"""What an optimizer is told of a trial."""

from statistics import fmean

from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.base import Observation
from bayesoptuna.search.pruning import Leaders


def observe(trial: Trial, sign: int, leaders: Leaders) -> Observation:
    """Call it for each trial in turn, with the same `leaders`."""
    leaders.add(trial)
    if trial.score is None:
        return Observation(trial.params, None)
    folds = len(trial.fold_scores)
    rule = leaders.rule() if trial.state == "pruned" else None
    if rule is None:
        return Observation(trial.params, sign * trial.score, trial.work / max(1, folds))
    # The first folds may be easier or harder than the rest, so a partial score counts by its lead on them.
    estimate = fmean(rule.best_scores) + min(0.0, rule.lead(trial.fold_scores))
    return Observation(trial.params, estimate, trial.work / folds, rule.doubt(folds))
