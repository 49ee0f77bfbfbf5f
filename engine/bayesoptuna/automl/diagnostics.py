"""Reasons to doubt a finished search's best score."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

from scipy import stats

from bayesoptuna.common.formatting import format_number
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.space import ParamSpec

EDGE = 0.02
# Values that cannot go further: a range that ends there is not too narrow.
NATURAL_FLOORS = {
    "n_neighbors": 1,
    "max_depth": 1,
    "min_samples_leaf": 1,
    "min_samples_split": 2,
    "max_features": 1,
    "degree": 2,
}
NATURAL_CEILINGS = {"max_features"}


def diagnose(history: History) -> Iterator[Notice]:
    """Yield a notice for each reason to doubt the best score."""
    best = history.final
    if best is None or best.score is None:
        return
    if history.references:
        yield from _against_baselines(history, best.fold_scores)
    if history.held_out and (on_test := history.held_out.estimate):
        yield from _against_test(best, on_test, history.plan)
    elif history.plan.data and history.plan.data.test_rows:
        message = f"There is no test score: {history.plan.metric} is undefined on the test rows."
        yield Notice("no_test_score", message, "Hold out more rows, so that they include every class.")
    if history.held_out and (looks := history.steering.looks_at_test) > 1:
        message = f"The test score has been looked at {looks} times: the search went on after it was known."
        advice = "Say so when you report it. If it decided when to stop, it is somewhat too good."
        yield Notice("test_looked_at_again", message, advice, "warning")
    if not best.converged:
        message = (
            "The best model reached its limit of iterations before converging. "
            "Its score is valid, but more iterations may change it."
        )
        yield Notice("not_converged", message, "Add a larger max_iter to the space to let it run on.")
    if len(history.trials) >= 10 and not best.members:
        yield from _edges(history.space, best)


def error_of_mean(scores: Sequence[float], overlap: float = 1) -> float:
    """The standard error of the folds' mean, with Nadeau and Bengio's correction for folds that share rows."""
    return stdev(scores) * math.sqrt(1 / len(scores) + overlap / (len(scores) - 1))


def is_clear_gain(scores: Sequence[float], reference: Sequence[float], overlap: float = 1) -> bool:
    """Whether the fold `scores` are significantly higher than those of `reference`.

    This is a one-sided paired t-test at 5%.
    """
    differences = [ours - theirs for ours, theirs in zip(scores, reference, strict=True)]
    if (folds := len(differences)) == 1:
        return differences[0] > 0
    error = error_of_mean(differences, overlap)
    return fmean(differences) > float(stats.t.ppf(0.95, folds - 1)) * error


def _against_baselines(history: History, scores: list[float]) -> Iterator[Notice]:
    assert history.references is not None
    baseline, untuned, test = history.references.baseline, history.references.untuned, history.held_out
    said = history.plan.in_words
    loses_on_test = (
        test and test.best is not None and test.baseline is not None and test.best <= test.baseline
    )

    def beats(reference: list[float], on_test: float | None) -> bool:
        # One validation split has no spread, so the test rows serve as a second fold.
        if len(scores) == 1 and test and test.best is not None and on_test is not None:
            return is_clear_gain([*scores, test.best], [*reference, on_test], overlap=0)
        return is_clear_gain(scores, reference)

    if baseline and (loses_on_test or not beats(baseline, test.baseline if test else None)):
        figures = f"{said(fmean(scores))} against {said(fmean(baseline))}"
        if loses_on_test and test:
            figures = f"{said(test.best)} against {said(test.baseline)} on the test rows"
        message = f"The best model does not clearly beat a baseline that ignores every column ({figures})."
        advice = "The columns may say little about the target; check it, or try another model."
        yield Notice("no_better_than_baseline", message, advice, "warning")
    if untuned and not beats(untuned, test.untuned if test else None):
        gain = fmean(scores) - fmean(untuned)
        message = (
            f"The gain over the untuned model ({format_number(gain)}) is within the noise between folds."
        )
        if gain <= 0:
            message = f"The search found nothing better than the untuned model ({said(fmean(untuned))})."
        yield Notice("gain_within_noise", message, "Do not report it as an improvement from tuning.")


def _against_test(best: Trial, test: Estimate, plan: RunSpec) -> Iterator[Notice]:
    score, folds = fmean(best.fold_scores), len(best.fold_scores)
    # The test set is about one fold's size, so it varies as one fold does. A 95% interval is four standard errors wide.
    width = 2 * (test.margin or 0.0)
    noise = (stdev(best.fold_scores) if folds > 1 else width / 4) * math.sqrt(1 + 1 / folds)
    if score - test.value > max(2 * noise, 0.03 * abs(score)):
        on_test, on_folds = plan.in_words(test.value), plan.in_words(score)
        message = f"The test score, {on_test}, is far worse than the cross-validated score, {on_folds}."
        advice = "The search may have fitted noise, or the test rows differ from the rest."
        yield Notice("test_far_below", message, advice, "warning")


def _edges(space: Sequence[ParamSpec], best: Trial) -> Iterator[Notice]:
    """Yield a notice for each parameter whose best value is at an end of its range."""
    for spec in space:
        if spec.kind == "categorical" or spec.size < 4 or spec.name not in best.params:
            continue
        own_name = spec.name.rpartition(".")[2]
        value, (low, high) = best.params[spec.name], spec.bounds
        place = spec.encode(value)
        at_low = (value == low or place < EDGE) and NATURAL_FLOORS.get(own_name) != low
        at_high = (value == high or place > 1 - EDGE) and own_name not in NATURAL_CEILINGS
        if at_low or at_high:
            message = f"The best {spec.name} ({format_number(value)}) is at the edge of its range, {spec.describe()}."
            advice = f"A {'lower' if at_low else 'higher'} value may do better; widen the range."
            yield Notice("best_on_edge", message, advice)
