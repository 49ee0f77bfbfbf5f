"""A run's trials for other programs: as CSV, and as an Optuna study."""

import csv
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from optuna.distributions import distribution_to_json
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState

from bayesoptuna.automl.result import Result
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.trial import Trial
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
        new_study(
            *history.plan.objectives.values() or [history.plan.direction],
            storage=storage,
            study_name="BayesOptuna",
        ),
        Translator(history.space),
    )
    study.set_user_attr("metric", history.plan.metric)
    storage.remove_session()
    storage.engine.dispose()
    start = datetime.now(UTC).replace(tzinfo=None) - timedelta(seconds=history.trials[-1].elapsed)
    with closing(_connect(path)) as database, database:
        for trial in history.trials:
            _insert(
                database,
                trial,
                translator.frozen(trial, STATES[trial.state], trial.score),
                _values(trial, history.plan),
                start,
            )


def _values(trial: Trial, plan: RunSpec) -> list[float]:
    if plan.goal.has_several:
        return [trial.values[name] for name in plan.objectives if trial.state == "complete"]
    return [] if trial.score is None else [trial.score]


def _insert(
    database: sqlite3.Connection, trial: Trial, frozen: FrozenTrial, values: list[float], start: datetime
) -> None:
    """Add a trial to the tables of Optuna's storage. Its own `add_trial` takes dozens of queries for each."""

    def insert(table: str, **row: object) -> None:
        row = {"trial_id": trial.number + 1} | row
        database.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
        )

    began, ended = (
        (start + timedelta(seconds=at)).isoformat(" ", "microseconds")
        for at in trial.span or (trial.elapsed,) * 2
    )
    insert(
        "trials",
        number=trial.number,
        study_id=1,
        state=frozen.state.name,
        datetime_start=began,
        datetime_complete=ended,
    )
    for objective, value in enumerate(values):
        insert("trial_values", objective=objective, value=value, value_type="FINITE")
    # Optuna's steps are whole numbers.
    for step, value in {round(step): value for step, value in trial.curve}.items():
        insert(
            "trial_intermediate_values", step=step, intermediate_value=value, intermediate_value_type="FINITE"
        )
    for name, distribution in frozen.distributions.items():
        value = distribution.to_internal_repr(frozen.params[name])
        insert(
            "trial_params",
            param_name=name,
            param_value=value,
            distribution_json=distribution_to_json(distribution),
        )
    notes = {"error": trial.error} if trial.error else {"fold_scores": trial.fold_scores}
    for key, note in (notes | trial.values | (trial.params if trial.members else {})).items():
        insert("trial_user_attributes", key=key, value_json=json.dumps(note))


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path)
    # The file is moved into place only when it is whole.
    connection.execute("PRAGMA synchronous = OFF")
    return connection
