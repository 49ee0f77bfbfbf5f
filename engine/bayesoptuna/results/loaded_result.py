"""Loads the result whose files are in a run's folder, under whichever scikit-learn is installed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayesoptuna.automl.fitted_files import load_fitted
from bayesoptuna.automl.result import MODEL_FILE, SearchResult
from bayesoptuna.core.history import History
from bayesoptuna.data.split import Rows, drawn_places
from bayesoptuna.models.stored_model import StaleModelError, load_model
from bayesoptuna.results.model_signature import fit_again, fitted_again_notices


def result_in(
    folder: Path,
    history: History,
    table: pd.DataFrame,
    run_id: str,
    retyped: Callable[[SearchResult], SearchResult] = lambda result: result,
) -> SearchResult:
    """`retyped` gives the result with its table typed as its model expects. The stored files are not changed."""
    try:
        return retyped(load_fitted(folder, history, table, load_model(folder / MODEL_FILE), run_id))
    except StaleModelError as stale:
        result = retyped(load_fitted(folder, history, table, stale.model, run_id))
        model = fit_again(stale, result.table, result.config, _fitted_rows(result))
    return replace(
        result, best_estimator=model, history=History([*result.history.events, *fitted_again_notices(model)])
    )


def _fitted_rows(result: SearchResult) -> Rows:
    """The training rows, or the sample of them that the final model was fitted on."""
    train, count = result.train_rows, result.history.final_rows
    if count is None:
        return train
    classes = pd.factorize(result.target[train])[0] if result.config.task_type == "classification" else None
    return train[drawn_places(len(train), count, result.config.seed, classes)]
