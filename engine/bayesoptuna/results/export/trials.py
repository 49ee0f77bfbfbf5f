"""A run's trials for other programs: as CSV, and as an Optuna study."""

import csv
import sqlite3
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from optuna.storages import RDBStorage
from optuna.trial import TrialState

from bayesoptuna.automl.result import Result
from bayesoptuna.optimizers.optuna_samplers import new_study
from bayesoptuna.results.analysis.to_optuna import Translator
from bayesoptuna.results.export.workbook import trials_sheet
from bayesoptuna.space import storable

STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def write_trials_csv(result: Result, path: Path, _rows: bool) -> None:
    """Write one row per trial. A failed trial has no score here."""
    sheet = trials_sheet(result.history, failed_score=None)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [_escape_formula(cell) for cell in row] for row in (sheet.header, *sheet.rows)
        )


def _escape_formula(cell: Any) -> Any:
    """The cell, with an apostrophe before text that a spreadsheet would take for a formula."""
    cell = storable(cell)
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_study(result: Result, path: Path, _rows: bool) -> None:
    """Write the trials as an Optuna study in SQLite, with their times shifted to end at the present moment."""
    history = result.history
    # As a URL, the path would lose whatever follows a question mark.
    storage = RDBStorage("sqlite://", engine_kwargs={"creator": lambda: _connect(path)})
    study, translator = (
        new_study(history.plan.direction, storage=storage, study_name="BayesOptuna"),
        Translator(history.space),
    )
    study.set_user_attr("metric", history.plan.metric)
    start = datetime.now() - timedelta(seconds=history.trials[-1].elapsed)
    for trial in history.trials:
        notes = {"error": trial.error} if trial.error else {"fold_scores": trial.fold_scores}
        frozen = translator.frozen(
            trial,
            STATES[trial.state],
            trial.score,
            user_attrs=notes | (trial.params if trial.members else {}),
        )
        frozen.datetime_start, frozen.datetime_complete = (
            start + timedelta(seconds=at) for at in trial.span or (trial.elapsed,) * 2
        )
        study.add_trial(frozen)
    storage.remove_session()
    storage.engine.dispose()


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path)
    # The file is moved into place only when it is whole.
    connection.execute("PRAGMA synchronous = OFF")
    return connection
