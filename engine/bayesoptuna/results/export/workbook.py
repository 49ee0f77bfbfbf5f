"""The sheets of a run's workbook."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

from bayesoptuna.automl.leaderboard import leaderboard
from bayesoptuna.automl.metalearning.meta_features import FEATURES
from bayesoptuna.automl.result import Result, SearchResult
from bayesoptuna.common.formatting import format_settings
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import MEMBERS
from bayesoptuna.data.source import source_of
from bayesoptuna.results.analysis.steering_log import steering_log
from bayesoptuna.results.export.data_sheets import data_sheets
from bayesoptuna.results.export.failures import SheetMakers, save_sheets
from bayesoptuna.results.export.plots import run_plots
from bayesoptuna.results.export.score_sheets import score_sheets
from bayesoptuna.results.export.xlsx import Sheet, notices_sheet, unused_workbook_path
from bayesoptuna.space import Params, ParamSpec

FAILED_SCORE = -1e18


def save_workbook(
    result: Result,
    folder: str | PathLike[str],
    plots: Mapping[str, bytes] | None = None,
    *,
    rows: bool = True,
) -> Path:
    """Save only a search's workbook, under a new name beside any earlier ones.

    Parameters
    ----------
    result : SearchResult or Result
        The result of a search.
    folder : str or path-like
        The folder to write to. It is created if necessary.
    plots : dict of str to bytes, default=None
        PNG images by name, for the Charts sheet. By default, the search's two plots are drawn.
    rows : bool, default=True
        If False, the sheets that show cells of the table are left out, and notices quote no cells.

    Returns
    -------
    pathlib.Path
        The workbook's path.

    Raises
    ------
    ExportError
        If the workbook or one of its sheets cannot be saved. The other sheets are saved first.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import pandas as pd
    >>> from bayesoptuna import ParamSpec, optimize, save_workbook
    >>> space = [ParamSpec("n", "int", 1, 3)]
    >>> result = optimize(lambda params: params["n"] ** 2, space, engine="grid")
    >>> with TemporaryDirectory() as folder:
    ...     pd.read_excel(save_workbook(result, folder), sheet_name="Best", engine="openpyxl")
       best_score  n
    0           9  3
    """
    return save_sheets(run_sheets(result, plots, rows), unused_workbook_path(Path(folder)))


def run_sheets(result: Result, plots: Mapping[str, bytes] | None, rows: bool) -> SheetMakers:
    history = result.history if rows else result.history.without_rows()
    of_any_search: SheetMakers = {
        "Parameters": lambda: _parameters(result, history),
        "Best": lambda: _best(result),
        "Trials": lambda: trials_sheet(history, FAILED_SCORE * history.plan.goal.sign),
        "Warnings": lambda: notices_sheet(history.notices) if history.notices else None,
        "Steering": lambda: _steering(history),
        "Notes": lambda: _notes(history),
        "Charts": lambda: Sheet("Charts", images=list((plots or run_plots(history)).values())),
        "BestParams": lambda: _best_params(history),
        "Pipelines": lambda: _pipelines(history),
        "MetaFeatures": lambda: _meta_features(history),
        "Confirmed": lambda: _confirmed(history),
        "ParetoFront": lambda: _front(result),
        "Curves": lambda: _curves(history),
    }
    if not isinstance(result, SearchResult):
        return of_any_search
    return {**of_any_search, **score_sheets(result), **(data_sheets(result) if rows else {})}


def _parameters(result: Result, history: History) -> Sheet:
    rows = [*plan_rows(history.plan, history.space), *_file_rows(result)]
    return Sheet("Parameters", ("name", "value"), rows)


def _best(result: Result) -> Sheet:
    best = result.best_params
    return Sheet("Best", ("best_score", *best), [(result.best_score, *(_value(best, name) for name in best))])


def _steering(history: History) -> Sheet | None:
    header = ("from trial", "who", "action", "details", "safeguard", "trials drawn")
    rows = [astuple(entry) for entry in steering_log(history)]
    return Sheet("Steering", header, rows) if rows else None


def _notes(history: History) -> Sheet | None:
    rows = [(datetime.fromtimestamp(int(note.at), UTC), note.author, note.text) for note in history.notes]
    return Sheet("Notes", ("when (UTC)", "who", "note"), rows) if rows else None


def _best_params(history: History) -> Sheet:
    assert history.best is not None
    if members := history.best.members:
        details = [
            (*astuple(each), format_settings(history.trials[each.trial].params, exact=True))
            for each in members
        ]
        return Sheet("BestParams", ("trial", "weight", "pipeline", "parameters"), details)
    best = history.best.params
    rows = [
        (spec.name, _value(best, spec.name), spec.describe()) for spec in history.space if spec.name in best
    ]
    return Sheet("BestParams", ("name", "value", "range searched"), rows)


def _confirmed(history: History) -> Sheet | None:
    header = ("trial", "score in the search", "fresh mean", "fresh spread", "evaluations", "parameters")
    rows = [
        (
            *(again.number, history.trials[again.number].score, again.mean, again.spread),
            *(len(again.scores), format_settings(again.params, exact=True)),
        )
        for again in history.confirmed()
    ]
    return Sheet("Confirmed", header, rows) if rows else None


def _value(params: Params, name: str) -> Any:
    """Return a parameter's cell. None is written as "None", because an empty cell means inactive."""
    return "None" if params.get(name, "") is None else params.get(name)


def plan_rows(plan: RunSpec, space: Sequence[ParamSpec] = ()) -> Iterator[tuple[str, Any]]:
    settings = plan.config.model_dump(exclude={"space"})
    settings["priors"] = "\n".join(prior.describe(exact=True) for prior in plan.config.priors) or None
    first = [name for name in ("target", "task_type", "model_name", "metric") if name in settings]
    yield from ((name, settings[name]) for name in first)
    yield "metric_used", plan.metric
    yield "direction", format_settings(plan.objectives) if plan.goal.has_several else plan.direction
    yield from (
        (name, None if value in ((), {}) else value) for name, value in settings.items() if name not in first
    )
    yield from ((f"space.{spec.name}", spec.describe()) for spec in space or plan.config.space or [])
    if plan.data:
        yield "features", ", ".join(plan.data.features)
        yield "folds", plan.data.folds
        yield "train_rows", plan.data.train_rows
        yield "test_rows", plan.data.test_rows
        yield "data_checksum", plan.data.checksum
    yield from ((f"version.{library}", version) for library, version in plan.versions.items())


def _file_rows(result: Result) -> Iterator[tuple[str, Any]]:
    if isinstance(result, SearchResult) and (source := source_of(result.table)):
        yield "file", source.path.name
        yield "file_sha256", source.sha256


def trials_sheet(history: History, failed_score: float | None) -> Sheet:
    names = [
        *(spec.name for spec in history.space),
        *[MEMBERS] * any(trial.members for trial in history.trials),
    ]
    guide = history.plan.guide_metric
    header = ("number", "state", "score", "spread", "seconds", "error", *(f"param_{name}" for name in names))
    rows = [
        (
            *(trial.number, trial.state, failed_score if trial.score is None else trial.score, trial.spread),
            *(round(trial.wall_seconds, 4), trial.error, *(_value(trial.params, name) for name in names)),
        )
        for trial in history.trials
    ]
    trials, more = history.trials, dict[str, list[Any]]()
    if guide:
        more[guide] = [fmean(trial.ranking_scores) if trial.fold_scores else None for trial in trials]
    if guide and any(thresholds := [trial.threshold for trial in trials]):
        more["threshold"] = thresholds
    if history.plan.driver:
        more["id"] = [trial.id for trial in trials]
    for name in dict.fromkeys(name for trial in trials for name in trial.values):
        more[f"value_{name}"] = [_value(trial.values, name) for trial in trials]
    return Sheet(
        "Trials", (*header, *more), [(*row, *cells) for row, *cells in zip(rows, *more.values(), strict=True)]
    )


def _front(result: Result) -> Sheet | None:
    plan, front = result.history.plan, result.pareto_trials
    if not result.history.front:
        return None
    names = list(plan.objectives) or [plan.metric, "estimated microseconds to predict a row"]
    rows = [
        (
            trial.number,
            *([trial.values[name] for name in plan.objectives] or [trial.score, trial.prediction_time]),
            format_settings(trial.params, exact=True),
        )
        for trial in front
    ]
    return Sheet("ParetoFront", ("trial", *names, "parameters"), rows)


def _curves(history: History) -> Sheet | None:
    rows = [(trial.number, *point) for trial in history.trials for point in trial.curve]
    return Sheet("Curves", ("trial", "step", "value"), rows) if rows else None


def _pipelines(history: History) -> Sheet | None:
    if (found := history.shortlist) is None:
        return None
    reasons = found.reasons | {
        pair: f"widening at trial {each.at_trial}" for each in history.expansions for pair in each.added
    }
    standings = {standing.pipeline: standing for standing in leaderboard(history)}
    rows = []
    for pair in {
        **standings,
        **reasons,
        **dict.fromkeys(sorted(found.predicted, key=lambda p: -found.predicted[p])),
    }:
        standing = standings.get(pair)
        tried = (standing.trials, standing.best and standing.best.score, standing.behind) if standing else ()
        rows.append((pair, reasons.get(pair), found.predicted.get(pair), *tried))
    header = (
        "pipeline",
        "shortlisted",
        "predicted rank (1 is best)",
        "trials",
        "best score",
        "behind the best by",
    )
    return Sheet("Pipelines", header, rows)


def _meta_features(history: History) -> Sheet | None:
    if (found := history.shortlist) is None:
        return None
    features = [
        (name, value, FEATURES[name][0]) for name, value in found.meta_features.items() if name in FEATURES
    ]
    return Sheet("MetaFeatures", ("name", "value", "meaning"), features, note=" ".join(found.drivers))
