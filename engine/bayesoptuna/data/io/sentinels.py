"""Numbers that instruments and surveys write in place of a missing value, such as -999."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesoptuna.data.io.cells import Typed
from bayesoptuna.data.source import format_value

_NINES = [999, 9999, 99_999, 999_999, 9_999_999, 999.9, 999.99, 9999.9, 9999.99]
SENTINELS = frozenset([*_NINES, *(-nines for nines in _NINES), -99, -99.9, -99.99, -200, -999.25, -32_768])
FREQUENT = 3


@dataclass(frozen=True)
class _Suspect:
    column: str
    value: float
    is_frequent: bool
    is_far: bool


def handle_sentinels(columns: dict[str, Typed]) -> None:
    """Remove a negative sentinel that is frequent, and far off or in several columns; point out the rest.

    A positive one always stays: 99999 is as often a cap on real values.
    """
    suspects = [
        suspect
        for name, column in columns.items()
        if column.values.dtype.kind in "if"
        for suspect in _suspects(name, column.values)
    ]
    evidence: Counter[float] = Counter()
    for suspect in suspects:
        if suspect.is_frequent and suspect.value < 0:
            evidence[suspect.value] += 2 if suspect.is_far else 1
    for suspect in suspects:
        column = columns[suspect.column]
        if evidence[suspect.value] >= 2:
            column.values = np.where(column.values == suspect.value, np.nan, column.values)
            column.remarks["sentinels_removed"] = [format_value(suspect.value)]
        elif suspect.is_frequent or suspect.is_far:
            column.remarks.setdefault("possible_sentinels", []).append(format_value(suspect.value))


def _suspects(name: str, values: NDArray[Any]) -> Iterator[_Suspect]:
    """A usual sentinel at either end of the column: far from the rest, or its only negative value."""
    for value in sorted(SENTINELS & {float(np.fmin.reduce(values)), float(np.fmax.reduce(values))}):
        is_sentinel = values == value
        rest = values[~is_sentinel & np.isfinite(values)]
        if not len(rest):
            continue
        low, high = float(rest.min()), float(rest.max())
        is_far = low < high and max(low - value, value - high) > high - low
        if is_far or value < 0 <= low:
            yield _Suspect(name, value, bool(is_sentinel.sum() >= FREQUENT), is_far)
