"""How each pipeline of a search is doing."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean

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

    def place(found: Standing) -> tuple[bool, float, bool]:
        gap = _gap(
            [found.best] if found.best else by_pipeline[found.pipeline],
            history.best,
            attrgetter("ranking_scores"),
        )
        return gap is None, gap or 0.0, found.best is not history.best

    return sorted(standings, key=place)


def _standing(pipeline: str, trials: list[Trial], history: History) -> Standing:
    best = None
    for trial in trials:
        best = history.plan.goal.better_of(best, trial)
    behind = _gap([best] if best else trials, history.best, attrgetter("fold_scores"))
    return Standing(pipeline, len(trials), sum(trial.cpu_seconds for trial in trials), best, behind)


def _gap(trials: list[Trial], best: Trial | None, scores: Callable[[Trial], list[float]]) -> float | None:
    """How far the nearest of `trials` is behind the best trial, on the folds that it was scored on."""
    scored = [scores(trial) for trial in trials if trial.fold_scores]
    if best is None or not scored:
        return None
    return max(0.0, min(fmean(scores(best)[: len(own)]) - fmean(own) for own in scored))
