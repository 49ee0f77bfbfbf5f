"""The sheets of a workbook that say how good a table's model is."""

from dataclasses import astuple
from statistics import fmean, pstdev
from typing import Any

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.models.metrics import plain_error
from bayesoptuna.results.export.failures import SheetMakers
from bayesoptuna.results.export.xlsx import Sheet


def score_sheets(result: SearchResult) -> SheetMakers:
    return {
        "Metrics": lambda: _metrics(result),
        "OuterFolds": lambda: _outer_folds(result),
        "Thresholds": lambda: _thresholds(result),
    }


def _metrics(result: SearchResult) -> Sheet:
    references, test, metric = result.history.references, result.history.held_out, result.metric_used
    models = (
        ("best", result.best_trial.fold_scores, test and test.best),
        ("untuned", references.untuned if references else [], test and test.untuned),
        ("baseline", references.baseline if references else [], test and test.baseline),
    )
    header = ["model", "metric", "cv_score", "cv_spread", "test_score"]
    rows: list[list[Any]] = [
        [name, metric, fmean(cv), pstdev(cv) if cv[1:] else None, held] for name, cv, held in models if cv
    ]
    if error := plain_error(metric, 0.0):
        header += [f"cv {error[0]}", f"test {error[0]}", "note"]
        for row in rows:
            row += [
                -row[2],
                None if row[4] is None else -row[4],
                "Higher scores are better; lower errors are.",
            ]
    if result.estimate:
        header += ["test_low", "test_high", "estimate", "estimate_low", "estimate_high"]
        rows[0] += [test and test.low, test and test.high, *astuple(result.estimate)]
    looks = result.history.steering.looks_at_test
    note = f"The test rows were scored {looks} times: the search went on after their score was known."
    return Sheet("Metrics", header, rows, note=note if test and looks > 1 else "")


def _outer_folds(result: SearchResult) -> Sheet | None:
    rows = [
        (fold.number + 1, fold.trials, fold.score, format_settings(fold.params, exact=True))
        for fold in result.outer_folds
    ]
    return Sheet("OuterFolds", ("outer fold", "trials", "score", "best parameters"), rows) if rows else None


def _thresholds(result: SearchResult) -> Sheet | None:
    if (table := result.thresholds) is None:
        return None
    note = "On the best trial's out-of-fold predictions. The cost is the mean for a row"
    note += "." if result.config.costs else ", if each mistake costs 1."
    return Sheet("Thresholds", list(table.columns), list(table.itertuples(index=False, name=None)), note=note)
