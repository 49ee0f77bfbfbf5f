"""An estimate from the out-of-fold predictions and the test rows together, less the luck of the best trial."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from bayesoptuna.automl.estimates.holdout_metrics import LabelledOutput, bootstrapped, score_of
from bayesoptuna.automl.fold_scoring import FoldScorer
from bayesoptuna.core.decision import Decision
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.data.split import Rows
from bayesoptuna.models.decisions.steps import decided
from bayesoptuna.models.decisions.tuning import tuned_decision
from bayesoptuna.models.metrics import Metric
from bayesoptuna.space import Floats

DRAWS = 500
Z = float(stats.norm.ppf(0.975))
# The folds share most of their fitted rows, so a chance pattern in the table flatters a trial in all of them, and no
# resampling shows that. In a search of `FULL_SEARCH` trials, it was measured at about this many standard errors.
SHARED_LUCK, FULL_SEARCH = 0.75, 50
# The errors of overlapping folds are correlated, which about doubles the variance that a bootstrap of rows shows.
VARIANCE_FACTOR = 2


def every_row_estimate(
    history: History, scoring: FoldScorer, values: Floats, test: LabelledOutput | None, groups: Rows | None
) -> Estimate | None:
    """`values` are the best trial's out-of-fold predictions. `groups` are for their rows, and then the test rows."""
    assert history.best and history.final
    metric, decision = scoring.metric, history.final.decision
    pooled = _joined(_out_of_fold(scoring, values, decision), test)
    if (found := bootstrapped(pooled, groups, [metric])[metric.name]) is None:
        return None
    error = _standard_error(found, metric, len(pooled.predicted), groups)
    choice = min(1.0, math.log(len(history.trials), FULL_SEARCH))
    luck = selection_bias(history.trials, history.best, _fold_scales(scoring)) + SHARED_LUCK * choice * (
        error or 0.0
    )
    # Only the out-of-fold rows took part in any choice.
    luck = (luck + _tuning_bias(scoring, values, decision)) * len(values) / len(pooled.predicted)
    if error is None:
        return Estimate(found.value - luck)
    return around(found.value - luck, Z * math.sqrt(VARIANCE_FACTOR * error**2 + luck**2), metric)


def around(value: float, margin: float, metric: Metric) -> Estimate:
    """The value with an interval, within the metric's range."""
    low, value, high = np.clip([value - margin, value, value + margin], *metric.limits).tolist()
    return Estimate(value, low, high)


def selection_bias(trials: Sequence[Trial], best: Trial, scales: Floats | float = 1.0) -> float:
    """Bootstrap bias correction (Tsamardinos and others, 2018), with folds as the units that are drawn.

    In each draw, the trial that is best on the drawn folds is compared with `best` on the others. A difference
    on a fold is multiplied by that fold's entry in `scales`.
    """
    complete, folds = [trial for trial in trials if trial.state == "complete"], len(best.fold_scores)
    counts = np.random.default_rng(0).multinomial(folds, np.full(folds, 1 / folds), DRAWS)
    counts = counts[(counts == 0).any(axis=1)]
    if not len(counts):
        return 0.0
    chosen = np.argmax(counts @ np.transpose([trial.ranking_scores for trial in complete]), axis=1)
    leads = scales * (best.fold_scores - np.array([trial.fold_scores for trial in complete])[chosen])
    return max(0.0, float(leads.mean(axis=1, where=counts == 0).mean()))


def _fold_scales(scoring: FoldScorer) -> Floats | float:
    """R² divides by a fold's own variance, so a fold whose targets are alike would magnify every difference."""
    whole = scoring.scored.values.var()
    if scoring.metric.name not in ("r2", "explained_variance") or not whole:
        return 1.0
    return np.array([each.values.var() / whole for each in scoring.truths])


def _tuning_bias(scoring: FoldScorer, values: Floats, decision: Decision) -> float:
    """How much better a decision does that was tuned on all folds, than one for each fold tuned on the others."""
    if (decision.threshold is None and not decision.class_weights) or len(scoring.folds) < 2:
        return 0.0
    metric, truth = scoring.metric, scoring.scored
    calibrated = decided(Decision(decision.calibration), values, truth.positive).probabilities()
    fold_of = np.repeat(np.arange(len(scoring.truths)), [len(each.values) for each in scoring.truths])
    parts = [
        decided(
            tuned_decision(metric, truth.take(fold_of != fold), calibrated[fold_of != fold]),
            calibrated[fold_of == fold],
            truth.positive,
        ).point()
        for fold in range(len(scoring.truths))
    ]
    on_all = _out_of_fold(scoring, calibrated, tuned_decision(metric, truth, calibrated))
    on_others = replace(on_all, predicted=np.concatenate(parts))
    return max(0.0, score_of(on_all, metric) - score_of(on_others, metric))


def _standard_error(found: Estimate, metric: Metric, rows: int, groups: Rows | None) -> float | None:
    # Where every row is right, or one class is always predicted, all draws agree. One more mistake would still count.
    least = math.sqrt(math.prod(metric.costs)) / rows if metric.has_best_threshold else 0.0
    if found.low is None or found.high is None:
        return least if least and groups is None else None
    return max(least, (found.high - found.low) / (2 * Z))


def _out_of_fold(scoring: FoldScorer, values: Floats, decision: Decision) -> LabelledOutput:
    prediction = decided(decision, values, scoring.scored.positive)
    by_class = None if scoring.metric.uses_only_predictions else prediction.probabilities()
    return LabelledOutput(list(scoring.labels), scoring.scored, prediction.point(), by_class, None)


def _joined(first: LabelledOutput, test: LabelledOutput | None) -> LabelledOutput:
    """All rows together. A model whose probabilities were not kept has its ranking in their place."""
    if test is None:
        return first
    truth = replace(
        first.truth,
        values=np.concatenate([first.truth.values, test.truth.values]),
        weights=_both(first.truth.weights, test.truth.weights),
    )
    own = first.class_probabilities
    are_scores = own is not None and not np.allclose(own.sum(axis=1), 1)
    by_class = _both(own, np.outer(test.ranking(1), [-1, 1]) if are_scores else test.class_probabilities)
    return LabelledOutput(
        first.labels, truth, np.concatenate([first.predicted, test.predicted]), by_class, None
    )


def _both(first: Floats | None, second: Floats | None) -> Floats | None:
    return None if first is None or second is None else np.concatenate([first, second])
