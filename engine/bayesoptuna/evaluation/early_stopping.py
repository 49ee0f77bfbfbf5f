"""Abandon a trial once its first folds make a win unlikely."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesoptuna.trial import Trial

BENEFIT_OF_THE_DOUBT = 1.0
COMPARED_TRIALS = 8


@dataclass(frozen=True)
class StoppingRule:
    """`spread` is the usual deviation of two good trials' difference from one fold to the next."""

    best_scores: Sequence[float]
    spread: float

    def should_stop(self, scores: Sequence[float]) -> bool:
        done, total = len(scores), len(self.best_scores)
        lead = (sum(scores) - sum(self.best_scores[:done])) / done
        # The standard error of the mean of `done` differences, drawn without replacement from `total`.
        doubt = self.spread * math.sqrt(1 / done - 1 / total)
        return done < total and lead + BENEFIT_OF_THE_DOUBT * doubt < 0


def stopping_rule(earlier: Sequence[Trial]) -> StoppingRule | None:
    complete = [trial for trial in earlier if trial.state == "complete" and len(trial.fold_scores) > 1]
    if len(complete) < 2:
        return None
    best, *others = sorted(complete, key=lambda trial: -(trial.score or 0.0))[: COMPARED_TRIALS + 1]
    differences = np.array([trial.fold_scores for trial in others]) - best.fold_scores
    return StoppingRule(best.fold_scores, float(np.median(differences.std(axis=1, ddof=1))))
