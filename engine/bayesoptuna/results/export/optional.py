"""The files that are made only on request. An entry here puts one in the command and on the Run page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from bayesoptuna.automl.result import NO_MODEL_WITHOUT_ROWS, Result, SearchResult, dump_model
from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.results.model_signature import refit


@dataclass(frozen=True)
class Extra:
    """An optional export, and the function that writes it."""

    label: str
    file_name: str
    writer: Callable[..., object]
    is_a_model: bool = False
    needs_only_trials: bool = False

    def save(self, result: Result, folder: Path, *, rows: bool) -> None:
        self.writer(result, folder / self.file_name, rows)


def lazy_export(name: str) -> Callable[..., object]:
    """An export that is imported when it is called, so that only those who ask for it load its libraries."""
    return lambda *arguments, **named: resolve_name(f"bayesoptuna.results.export.{name}")(*arguments, **named)


def write_refitted(result: Result, path: Path, _rows: bool) -> None:
    if not isinstance(result, SearchResult):
        raise InputError("A search of a function has no model to refit.", "extras")
    dump_model(refit(result.best_estimator, result.table, result.config), path, result.history.plan.own_code)


EXTRAS = {
    "refit": Extra("Model refitted on all rows", "BayesOptuna_model_all_rows.joblib", write_refitted, True),
    "report": Extra("HTML report", "BayesOptuna_report.html", lazy_export("html_report:write_report")),
    "csv": Extra(
        "Trials as CSV",
        "BayesOptuna_trials.csv",
        lazy_export("trials:write_trials_csv"),
        needs_only_trials=True,
    ),
    "study": Extra(
        "Optuna study", "BayesOptuna_study.db", lazy_export("trials:write_study"), needs_only_trials=True
    ),
}


def find_extras(names: Sequence[str], rows: bool) -> list[Extra]:
    for name in names:
        if name not in EXTRAS:
            raise unknown_name("export", name, EXTRAS, "extras")
        if EXTRAS[name].is_a_model and not rows:
            raise InputError(NO_MODEL_WITHOUT_ROWS, "extras")
    return [EXTRAS[name] for name in dict.fromkeys(names)]
