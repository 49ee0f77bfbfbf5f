"""Rows to fit or score a model on."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class LabelledRows:
    """The feature columns of some rows, and each row's target."""

    features: pd.DataFrame
    target: NDArray[Any]
