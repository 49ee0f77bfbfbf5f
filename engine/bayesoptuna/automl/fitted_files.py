"""The files in which a run's folder keeps its model, its baselines' predictions and its split."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bayesoptuna.automl.out_of_fold import file_name, stored_predictions
from bayesoptuna.automl.result import MODEL_FILE, SearchResult
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.model_output import ModelOutput

BASELINES_FILE = "references.joblib"
SPLIT_FILE = "split.npz"
# The keys of each `ModelOutput` in `BASELINES_FILE`, in the order of its fields.
STORED_OUTPUT_KEYS = ("predicted", "classes", "chances", "margins")


def fitted_files(folder: Path, best: Trial) -> list[Path]:
    """The files of a run's folder from which its result is loaded."""
    return [
        folder / MODEL_FILE,
        folder / BASELINES_FILE,
        folder / SPLIT_FILE,
        *folder.glob(file_name(best.number)),
    ]


def save_fitted(result: SearchResult, folder: Path) -> None:
    """The split is stored so that a later release's checks cannot change a finished run's rows."""
    result.save_model(folder)
    stored = {
        name: dict(zip(STORED_OUTPUT_KEYS, vars(output).values(), strict=True))
        for name, output in result.baseline_outputs.items()
    }
    joblib.dump(stored, folder / BASELINES_FILE)
    sides = (side for fold in result.folds for side in fold)
    np.savez(folder / SPLIT_FILE, result.train_rows, result.test_rows, *sides)


def load_fitted(
    folder: Path, history: History, table: pd.DataFrame, model: Pipeline, run_id: str
) -> SearchResult:
    with np.load(folder / SPLIT_FILE) as arrays:
        train, test, *sides = arrays.values()
    folds = list(zip(sides[::2], sides[1::2], strict=True))
    outputs = {
        name: ModelOutput(*(stored[key] for key in STORED_OUTPUT_KEYS))
        for name, stored in joblib.load(folder / BASELINES_FILE).items()
    }
    predictions = stored_predictions(folder, history.best.number) if history.best else {}
    return SearchResult(
        history,
        table,
        model,
        train,
        test,
        folds,
        run_id=run_id,
        out_of_fold=predictions,
        baseline_outputs=outputs,
    )
