"""Save all the results of a search in one folder."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from bayesoptuna.automl.result import MODEL_FILE, Result, SearchResult
from bayesoptuna.models.prediction_intervals import INTERVALS_FILE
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
    """Save a search's workbook, plots, model and repro script.

    Results that the folder already holds are moved to a subfolder, never overwritten.

    Parameters
    ----------
    result : SearchResult or Result
        The result of a search. One from `optimize` has no model and no repro script.
    folder : str or path-like
        The folder to write to. It is created if necessary.
    rows : bool, default=True
        If False, no row of the table is saved. Nor is the model, because many kinds store training rows.
    extras : sequence of str, default=()
        Further files: "report" (HTML), "csv" (the trials), "study" (an Optuna study) and "refit" (the best
        pipeline fitted on all rows, which requires `rows`).

    Returns
    -------
    pathlib.Path
        The workbook's path.

    Raises
    ------
    InputError
        If an extra is unknown, or "refit" is asked for with `rows=False`.
    ExportError
        If a file or a sheet cannot be saved. The others are saved first.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, run_automl_search, save_results
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
    >>> result = run_automl_search(table, config)
    >>> with TemporaryDirectory() as folder:
    ...     workbook = save_results(result, folder, extras=["csv"])
    ...     print(sorted(path.name for path in workbook.parent.iterdir() if path != workbook))
    ['BayesOptuna_trials.csv', 'model.joblib', 'model.json', 'plots', 'repro_bayesoptuna.py', 'repro_inputs']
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
        with staging.export(INTERVALS_FILE):
            if result.intervals:
                result.intervals.save(staging.path)
