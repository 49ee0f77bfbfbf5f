"""A comparison's workbook, curves and repro script."""

import math
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesoptuna.common.formatting import format_settings
from bayesoptuna.models.metrics import axis_label
from bayesoptuna.results.analysis.comparison import COLUMNS, Comparison
from bayesoptuna.results.analysis.curves import best_so_far_band, worst_worth_showing
from bayesoptuna.results.analysis.methods_text import comparison_methods
from bayesoptuna.results.export.failures import SheetMakers, save_sheets, write_sheets
from bayesoptuna.results.export.plots import COMPARISON_PLOTS, png
from bayesoptuna.results.export.repro import SCRIPT_NAME, write_comparison_repro
from bayesoptuna.results.export.staging import staged
from bayesoptuna.results.export.workbook import FAILED_SCORE, plan_rows
from bayesoptuna.results.export.xlsx import Sheet, unused_workbook_path

PRINT_DPI = 300
# Line styles tell the contestants apart in a black-and-white print.
LINE_STYLES = ("-", "--", "-.", ":")
SEARCHES_HEADER = (
    *("contestant", "repeat", "seed", "state", "trials"),
    *(
        "best CV score",
        "score on fresh folds",
        "test score",
        "best parameters",
        "test 95% from",
        "test 95% to",
    ),
)


def save_comparison(comparison: Comparison, folder: str | PathLike[str], *, rows: bool = True) -> Path:
    """Save a comparison's workbook, plots and repro script.

    Results that the folder already holds are moved to a subfolder, never overwritten.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare`.
    folder : str or path-like
        The folder to write to. It is created if necessary.
    rows : bool, default=True
        If False, the table is not saved, and notices quote none of its cells.

    Returns
    -------
    pathlib.Path
        The workbook's path.

    Raises
    ------
    ExportError
        If a file or a sheet cannot be saved. The others are saved first.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, compare, save_comparison
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="GaussianNB", n_trials=2, cv=3)
    >>> comparison = compare(table, config, ["optuna"], repeats=2)
    >>> with TemporaryDirectory() as folder:
    ...     workbook = save_comparison(comparison, folder)
    ...     print(workbook.suffix, workbook.with_name("repro_bayesoptuna.py").exists())
    .xlsx True
    """
    plots = None
    with staged(Path(folder)) as staging:
        with staging.export("The plots"):
            staging.write_plots(plots := _plots(comparison))
        workbook = unused_workbook_path(Path(folder), "comparison")
        with staging.export("The workbook"):
            write_sheets(_sheets(comparison, plots, rows), staging.path / workbook.name, staging.failures)
        if comparison.is_race:
            with staging.export(SCRIPT_NAME):
                write_comparison_repro(comparison, staging.path, rows)
    return workbook


def save_comparison_workbook(comparison: Comparison, folder: Path, *, rows: bool = True) -> Path:
    return save_sheets(_sheets(comparison, None, rows), unused_workbook_path(folder, "comparison"))


def _sheets(whole: Comparison, plots: dict[str, bytes] | None, rows: bool) -> SheetMakers:
    comparison = whole if rows else whole.without_rows()
    return {
        "Results": lambda: _results(comparison),
        "Verdict": lambda: _verdict(comparison),
        "Charts": lambda: Sheet("Charts", images=list((plots or _plots(comparison)).values())),
        "Methods": lambda: Sheet("Methods", note=comparison_methods(comparison)),
        "Searches": lambda: Sheet("Searches", SEARCHES_HEADER, list(_searches(comparison))),
        "Trials": lambda: _trials(comparison),
        "Parameters": lambda: _parameters(comparison),
        "Warnings": lambda: _warnings(comparison),
    }


def _results(comparison: Comparison) -> Sheet:
    rows = [[_cell(value) for value in row] for row in comparison.table.itertuples(index=False)]
    return Sheet("Results", list(COLUMNS.values()), rows)


def _verdict(comparison: Comparison) -> Sheet:
    verdict = comparison.verdict
    leads: list[Any] = [
        (verdict.leader, lead.rival, lead.mean, lead.low, lead.high, lead.p) for lead in verdict.leads
    ]
    return Sheet(
        "Verdict",
        ("leader", "rival", "mean lead", "95% from", "95% to", "corrected p"),
        leads,
        note=verdict.sentence,
    )


def _trials(comparison: Comparison) -> Sheet:
    trials = [
        (
            *(entry.label, entry.repeat + 1, trial.number, trial.state),
            FAILED_SCORE * entry.history.plan.goal.sign if trial.score is None else trial.score,
            *(trial.compute_seconds, trial.error, format_settings(trial.params, exact=True)),
        )
        for entry in comparison.entries
        for trial in entry.history.trials
    ]
    return Sheet(
        "Trials",
        ("contestant", "repeat", "number", "state", "score", "compute seconds", "error", "parameters"),
        trials,
    )


def _parameters(comparison: Comparison) -> Sheet:
    settings = [dict(plan_rows(entries[0].history.plan)) for entries in comparison.contestants.values()]
    names = dict.fromkeys(name for found in settings for name in found)
    return Sheet(
        "Parameters",
        ("name", *comparison.contestants),
        [(name, *(found.get(name) for found in settings)) for name in names],
    )


def _warnings(comparison: Comparison) -> Sheet | None:
    said = [
        (e.label, e.repeat + 1, n.level, n.message, n.advice)
        for e in comparison.entries
        for n in e.history.notices
    ]
    header = ("contestant", "repeat", "level", "message", "what to do")
    return Sheet("Warnings", header, said) if said else None


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return format_settings(value, exact=True)
    return "not reached" if value == math.inf else value


def _searches(comparison: Comparison) -> Iterator[tuple[Any, ...]]:
    for entry in comparison.entries:
        history, best = entry.history, entry.history.best
        yield (
            *(
                entry.label,
                entry.repeat + 1,
                history.plan.config.seed,
                history.status.state,
                len(history.trials),
            ),
            best and best.score,
            fmean(entry.fresh_scores) if entry.fresh_scores else None,
            history.held_out and history.held_out.best,
            best and format_settings(best.params, exact=True),
            *((history.held_out.low, history.held_out.high) if history.held_out else ()),
        )


def _plots(comparison: Comparison) -> dict[str, bytes]:
    by_trial, by_time = COMPARISON_PLOTS
    return {
        by_trial: png(lambda axes: _draw(axes, comparison, by_time=False), PRINT_DPI),
        by_time: png(lambda axes: _draw(axes, comparison, by_time=True), PRINT_DPI),
    }


def _draw(axes: Axes, comparison: Comparison, by_time: bool) -> None:
    sign, medians, tops = comparison.plan.goal.sign, [], []
    for place, (label, entries) in enumerate(comparison.contestants.items()):
        band, colour = (
            best_so_far_band([e.history.trials for e in entries], comparison.plan.goal, by_time),
            comparison.colours[label],
        )
        # The font may lack the letters of a non-ASCII label, so the legend gives its row in the Results sheet.
        shown = (
            label.replace("$", r"\$").lstrip("_") if label.isascii() else f"Row {place + 1} of the results"
        )
        axes.fill_between(band.x, band.low, band.high, step="post", color=colour, alpha=0.12, linewidth=0)
        axes.step(
            band.x, band.median, where="post", color=colour, linestyle=LINE_STYLES[place % 4], label=shown
        )
        medians += list(band.median)
        tops += [*band.high[-1:], *band.low[-1:]]
    if medians:
        ends = np.array([worst_worth_showing(medians, sign), *tops])
        margin = 0.05 * (np.ptp(ends) or abs(ends[0]) or 1.0)
        axes.set_ylim(ends.min() - margin, ends.max() + margin)
    axes.xaxis.set_major_locator(MaxNLocator(integer=not by_time))
    repeated = len(comparison.entries) > len(comparison.contestants)
    axes.set_title(
        "Best score so far" + (": median and quartiles over repeats" if repeated else ""), loc="left"
    )
    metric = "score" if "metric" in comparison.differences else axis_label(comparison.plan.metric)
    axes.set(xlabel="Compute time (s)" if by_time else "Trial", ylabel=metric)
