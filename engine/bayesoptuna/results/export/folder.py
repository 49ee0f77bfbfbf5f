"""Everything that a search leaves behind, in one folder."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from bayesoptuna.automl.result import MODEL_FILE, Result, SearchResult
from bayesoptuna.results.export.failures import write_sheets
from bayesoptuna.results.export.optional import find_extras
from bayesoptuna.results.export.plots import run_plots
from bayesoptuna.results.export.repro import SCRIPT_NAME, write_repro
from bayesoptuna.results.export.staging import Staging, staged
from bayesoptuna.results.export.workbook import run_sheets
from bayesoptuna.results.export.xlsx import unused_workbook_path
from bayesoptuna.results.model_signature import SIGNATURE_FILE, ModelSignature


def save_results(
    result: Result, folder: str | PathLike[str], *, rows: bool = True, extras: Sequence[str] = ()
) -> Path:
    """Write the workbook, plots, model and repro script, and return the workbook's path.

    Results that the folder already holds are moved into a subfolder, never overwritten.
    Without `rows`, nothing holds a row of the table: so there is no model, since many kinds keep theirs.
    `extras` may be "report", "csv", "study" and "refit".
    If an export fails, the others are saved, and then `ExportError` names it.
    """
    wanted, plots = find_extras(extras, rows), None
    with staged(Path(folder)) as staging:
        if isinstance(result, SearchResult):
            _write_model_and_repro(result, staging, rows)
        with staging.export("The plots"):
            staging.write_plots(plots := run_plots(result.history))
        workbook = unused_workbook_path(Path(folder))
        with staging.export("The workbook"):
            write_sheets(run_sheets(result, plots, rows), staging.path / workbook.name, staging.failures)
        for extra in wanted:
            with staging.export(extra.file_name):
                extra.save(result, staging.path, rows=rows)
    return workbook


def _write_model_and_repro(result: SearchResult, staging: Staging, rows: bool) -> None:
    if rows:
        with staging.export(MODEL_FILE):
            result.save_model(staging.path)
    place: dict[str, Any] = {}
    with staging.export(SCRIPT_NAME):
        snapshot = write_repro(result, staging.path, rows)
        place = {"table": snapshot.path.name, "read": snapshot.options}
    if (staging.path / MODEL_FILE).exists():
        with staging.export(SIGNATURE_FILE):
            ModelSignature.of(result, **place).save(staging.path)
