"""A run's headline figures, worded once for the page and the terminal."""

from dataclasses import dataclass
from statistics import fmean

from bayesoptuna.common.formatting import format_measured, pluralize
from bayesoptuna.core.estimate import Estimate
from bayesoptuna.core.history import History
from bayesoptuna.models.labels import model_label
from bayesoptuna.results.analysis.score_style import ScoreStyle


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    detail: str


def headline_figures(history: History, in_words: bool = False) -> list[Figure]:
    style = ScoreStyle.of(history.plan) if in_words else ScoreStyle(history.plan.metric, False)
    if history.plan.data is None:
        return [_best(history, style)]
    # Release 0.1.0 made no estimate, nor does a search that ends without a model.
    leading = [_estimate(history, style)] if history.estimate or not history.has_ended else []
    return [*leading, _best(history, style), _gain(history, style), _test(history, style)]


def _estimate(history: History, style: ScoreStyle) -> Figure:
    label, found = f"{style.label} to report", history.estimate
    outer = ", ".join(map(style.number, history.outer_scores))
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
    details = [_interval(found.estimate, style), basis, *style.notes(found.estimate.value)]
    if style.in_words and (baseline := _baseline(history)) is not None:
        details.insert(
            1, f"a model that ignores every column has {style.number(baseline, found.estimate.margin)}"
        )
    return Figure(label, style.value(found.estimate), "; ".join(details))


def _baseline(history: History) -> float | None:
    """The baseline's score on about the same rows as the estimate."""
    if history.estimate and history.estimate.basis == "test" and history.held_out:
        return history.held_out.baseline
    return fmean(history.references.baseline) if history.references and history.references.baseline else None


def _interval(estimate: Estimate, style: ScoreStyle) -> str:
    return (
        "These rows give no interval" if estimate.low is None else f"95% interval {style.interval(estimate)}"
    )


def _best(history: History, style: ScoreStyle) -> Figure:
    best, label = history.final, "Best in cross-validation" if style.in_words else f"Best {style.label}"
    if best is None or best.score is None:
        return Figure(label, "–", "No trial is complete yet")
    origin = f"Trial {best.number}" + f", mean ± SD of {len(best.fold_scores)} folds" * (
        best.spread is not None
    )
    details = [origin, *style.notes(best.score)]
    if best.members:
        alone = style.number(best.single_score, best.spread)
        details.append(f"an ensemble of {len(best.members)}, where one model alone has {alone}")
    return Figure(label, style.with_spread(best.score, best.spread), "; ".join(details))


def _gain(history: History, style: ScoreStyle) -> Figure:
    label, best, references = "Gain over the untuned model", history.final, history.references
    if references is None or best is None or best.score is None:
        return Figure(label, "–", "Not measured yet")
    if not references.untuned:
        return Figure(label, "–", "The untuned model was not scored")
    untuned = fmean(references.untuned)
    gain = best.score - untuned
    # Release 0.1.0 did not record the model, which was a forest.
    name = history.plan.untuned_model or "random forest"
    model = f"{model_label(name) if style.in_words else name} " if history.shortlist else ""
    detail = f"Untuned {model}{style.number(untuned, best.spread)}"
    if references.baseline:
        detail += f", baseline {style.number(fmean(references.baseline), best.spread)}"
    size = format_measured(gain, best.spread if style.in_words else None)
    return Figure(label, "+" * (gain > 0) + size, detail)


def _test(history: History, style: ScoreStyle) -> Figure:
    assert history.plan.data is not None
    label, test, rows = "Test score", history.held_out, history.plan.data.test_rows
    if not rows:
        return Figure(label, "–", "No rows are held out")
    if test is None:
        return Figure(label, "–", f"{pluralize(rows, 'row')} held out, to be scored once after the search")
    if (estimate := test.estimate) is None:
        return Figure(label, "–", "Undefined on the test rows")
    others = {"untuned": test.untuned, "baseline": test.baseline}
    compared = ", ".join(
        f"{name} {style.number(score, estimate.margin)}"
        for name, score in others.items()
        if score is not None
    )
    looks = history.steering.looks_at_test
    if looks > 1:
        label += f", looked at {looks} times"
    kind = "unseen row" if looks == 1 else "held-out row"
    has_interval = history.estimate or not history.has_ended
    interval = _interval(estimate, style) if has_interval else "The Model tab has its interval"
    details = [f"{interval}. On {pluralize(rows, kind)}: {compared}", *style.notes(estimate.value)]
    return Figure(label, style.value(estimate), "; ".join(details))
