"""A run's headline figures, worded once for the page and the terminal."""

from dataclasses import dataclass
from statistics import fmean

from bayesoptuna.common.formatting import format_change, format_number, pluralize
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.core.history import History
from bayesoptuna.models.metrics import plain_error


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    detail: str


def headline_figures(history: History) -> list[Figure]:
    if history.plan.data is None:
        return [_best(history)]
    # Release 0.1.0 made no estimate, nor does a search that ends without a model.
    leading = [_estimate(history)] if history.estimate or not history.has_ended else []
    return [*leading, _best(history), _gain(history), _test(history)]


def _estimate(history: History) -> Figure:
    label, found = f"{history.plan.metric} to report", history.estimate
    outer = ", ".join(map(format_number, history.outer_scores))
    if found is None and history.outer_folds:
        latest = history.outer_folds[max(history.outer_folds)]
        detail = f"Nested cross-validation: outer fold {latest.number + 1} has had {pluralize(latest.trials, 'trial')}"
        return Figure(label, "–", detail + f"; scores so far: {outer}" * bool(outer))
    if found is None:
        return Figure(label, "–", "Estimated when the search ends")
    basis = {
        "test": f"from the {found.rows:,} test rows",
        "out_of_fold": f"from {found.rows:,} rows, allowing for having picked the best trial",
        "nested": f"the mean of the outer folds: {outer}",
    }[found.basis]
    details = [_interval(found.estimate), basis, *_error_note(history.plan.metric, found.estimate.value)]
    return Figure(label, format_number(found.estimate.value), "; ".join(details))


def _interval(estimate: Estimate) -> str:
    return "These rows give no interval" if estimate.low is None else f"95% interval {estimate.interval}"


def _error_note(metric: str, score: float) -> list[str]:
    error = plain_error(metric, score)
    return [f"higher is better; the {error[0]} is {format_number(error[1])}"] if error else []


def _best(history: History) -> Figure:
    best, metric = history.final, history.plan.metric
    label = f"Best {metric}"
    if best is None or best.score is None:
        return Figure(label, "–", "No trial is complete yet")
    spread = "" if best.spread is None else f" ± {format_number(best.spread)}"
    origin = f"Trial {best.number}" + (f", mean ± SD of {len(best.fold_scores)} folds" if spread else "")
    details = [origin, *_error_note(metric, best.score)]
    if best.members:
        details.append(
            f"an ensemble of {len(best.members)}, where one model alone has {format_number(best.single_score)}"
        )
    return Figure(label, format_number(best.score) + spread, "; ".join(details))


def _gain(history: History) -> Figure:
    label, best, references = "Gain over the untuned model", history.final, history.references
    if references is None or best is None or best.score is None:
        return Figure(label, "–", "Not measured yet")
    if not references.untuned:
        return Figure(label, "–", "The untuned model was not scored")
    untuned = fmean(references.untuned)
    gain = best.score - untuned
    # Release 0.1.0 did not record the model, which was a forest.
    model = f"{history.plan.untuned_model or 'random forest'} " if history.shortlist else ""
    detail = f"Untuned {model}{format_number(untuned)}"
    if references.baseline:
        detail += f", baseline {format_number(fmean(references.baseline))}"
    return Figure(label, format_change(gain), detail)


def _test(history: History) -> Figure:
    assert history.plan.data is not None
    label, test, rows = "Test score", history.held_out, history.plan.data.test_rows
    if not rows:
        return Figure(label, "–", "No rows are held out")
    if test is None:
        return Figure(label, "–", f"{pluralize(rows, 'row')} held out, to be scored once after the search")
    if test.best is None or test.estimate is None:
        return Figure(label, "–", "Undefined on the test rows")
    others = {"untuned": test.untuned, "baseline": test.baseline}
    compared = ", ".join(
        f"{name} {format_number(score)}" for name, score in others.items() if score is not None
    )
    looks = history.steering.looks_at_test
    if looks > 1:
        label += f", looked at {looks} times"
    kind = "unseen row" if looks == 1 else "held-out row"
    interval = (
        _interval(test.estimate)
        if history.estimate or not history.has_ended
        else "The Model tab has its interval"
    )
    details = [
        f"{interval}. On {pluralize(rows, kind)}: {compared}",
        *_error_note(history.plan.metric, test.best),
    ]
    return Figure(label, format_number(test.best), "; ".join(details))
