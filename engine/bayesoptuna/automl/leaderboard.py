"""How each pipeline of a search is doing."""

from collections import defaultdict
from dataclasses import dataclass

from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.space import PIPELINE


@dataclass(frozen=True)
class Standing:
    """One pipeline's row of the leaderboard.

    `behind` is how far its best trial trails the search's best, on the folds that it was scored on.
    """

    pipeline: str
    trials: int
    seconds: float
    best: Trial | None
    behind: float | None


def leaderboard(history: History) -> list[Standing]:
    """The standing of each pipeline that has been tried, best first."""
    by_pipeline = defaultdict(list)
    for trial in history.trials:
        if PIPELINE in trial.params:
            by_pipeline[trial.params[PIPELINE]].append(trial)
    standings = [_standing(pipeline, trials, history) for pipeline, trials in by_pipeline.items()]
    return sorted(
        standings, key=lambda found: (found.behind is None, found.behind, found.best is not history.best)
    )


def _standing(pipeline: str, trials: list[Trial], history: History) -> Standing:
    best = None
    for trial in trials:
        best = history.plan.goal.better_of(best, trial)
    top = history.best.fold_scores if history.best else []
    gaps = [
        max(0.0, (sum(top[: len(trial.fold_scores)]) - sum(trial.fold_scores)) / len(trial.fold_scores))
        for trial in ([best] if best else trials)
        if trial.fold_scores and top
    ]
    return Standing(
        pipeline, len(trials), sum(trial.cpu_seconds for trial in trials), best, min(gaps, default=None)
    )
