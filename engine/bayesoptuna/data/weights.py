"""The column that gives each row's weight."""

import math

import numpy as np
import pandas as pd

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.data.dtypes import column_type
from bayesoptuna.space import Floats

# Penalties and their ranges are made for weights of about 1. A mean outside these limits is scaled by a power of ten.
USUAL_MEANS = (0.1, 10)


def read_weights(column: pd.Series) -> tuple[Floats, Notice]:
    """The weights, and a notice that says how they are used. The column's index has the rows' positions."""
    name = column.name
    if column_type(column) != "number":
        raise InputError(f"The weight column '{name}' must hold numbers.", "weight_column")
    weights = column.to_numpy(float, na_value=np.nan)
    if len(wrong := column.index[~(np.isfinite(weights) & (weights >= 0))]):
        raise InputError(
            f"The weight in '{name}' is blank, negative or infinite in {pluralize(len(wrong), 'row')}, first in row "
            f"{wrong[0] + 1:,}. Give each row a weight; 0 makes it count for nothing.",
            "weight_column",
        )
    if not weights.any():
        raise InputError(f"Every weight in '{name}' is 0.", "weight_column")
    message = f"Rows are weighted by '{name}' in fitting and scoring."
    if (scale := weight_scale(weights.mean())) != 1:
        message += (
            f" The weights are divided by {scale:g}, since the models' penalties suit weights of about 1."
        )
    return weights / scale, Notice("rows_weighted", message)


def weight_scale(mean: float) -> float:
    return 1.0 if USUAL_MEANS[0] <= mean <= USUAL_MEANS[1] else 10.0 ** round(math.log10(mean))
