"""Whether a user's own pipeline prepares the table's columns itself."""

import warnings
from typing import Any

from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from bayesoptuna.data.rows import LabelledRows
from bayesoptuna.models.preprocessing import Preprocessing


def takes_raw_columns(estimator: Any, preprocessing: Preprocessing, sample: LabelledRows) -> bool:
    """True if it encodes categories or picks columns by name, or can be fitted only without the usual preprocessing."""
    if not isinstance(estimator, Pipeline):
        return False
    parts = estimator.get_params().values()
    if not preprocessing.columns or any(map(_needs_the_table, parts)):
        return True
    return not _fits(Pipeline([*preprocessing.steps(), ("model", estimator)]), sample) and _fits(
        estimator, sample
    )


def _needs_the_table(part: Any) -> bool:
    if isinstance(part, ColumnTransformer):
        selections = (
            columns if isinstance(columns, list) else [columns] for _, _, columns in part.transformers
        )
        return any(
            isinstance(column, str) or callable(column) for columns in selections for column in columns
        )
    return isinstance(part, OneHotEncoder | OrdinalEncoder | TargetEncoder)


def _fits(pipeline: Pipeline, sample: LabelledRows) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            clone(pipeline).fit(sample.features, sample.target)
    except Exception:
        return False
    return True
