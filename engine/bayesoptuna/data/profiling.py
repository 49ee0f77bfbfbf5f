"""What each column holds, and whether a model could learn anything that generalises from it."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.data.dtypes import column_type
from bayesoptuna.data.levels import factorize_levels
from bayesoptuna.data.source import ColumnType

Flaw = Literal["empty", "constant", "row_number", "identifier", "free_text"]

FEW_LEVELS = 20
# Patterns for a name's last word. ID_NAME marks an ID even where values repeat; NUMBERED_NAME may also be a
# measurement.
ID_NAME = re.compile(r"(\b(id|ids|uuid|guid)|编号|序号|学号|工号|单号|账号)$")
NUMBERED_NAME = re.compile(
    r"(\b(no|nr|num|number|code|key|index|idx|row|serial|phone|unnamed \d+)|号码|代码|编码)$"
)


@dataclass(frozen=True)
class Profile:
    """A summary of one column.

    `codes` numbers its distinct `levels` in sorted order, with -1 for a missing value, and `gaps` counts those.
    `flaw` says why a model cannot use it.

    A "mark" is a tick box, with one value and otherwise blanks; its codes are 1 and 0.
    """

    name: str
    type: ColumnType | Literal["mark"]
    codes: NDArray[Any]
    levels: Any
    gaps: int
    flaw: Flaw | None


def profile(column: pd.Series) -> Profile:
    name, kind = str(column.name), column_type(column)
    # A bare array spares pandas an Index of the levels, which is half the work on a wide table.
    values = column.to_numpy() if column.dtype == np.float64 else column
    codes, levels = factorize_levels(column) if kind == "category" else pd.factorize(values, sort=True)
    codes = codes.astype(np.int32)
    present = codes[codes >= 0]
    if len(levels) == 1 and len(present) < len(codes):
        return Profile(name, "mark", codes + 1, np.array([0.0, 1.0]), 0, None)
    flaw: Flaw | None = None
    if len(levels) < 2:
        flaw = "constant" if len(levels) else "empty"
    elif kind == "number":
        flaw = _number_flaw(name, present, np.asarray(levels, dtype=float))
    elif kind == "category":
        flaw = _text_flaw(name, present, levels)
    return Profile(name, kind, codes, levels, len(codes) - len(present), flaw)


def name_words(name: str) -> str:
    """A column's name as lower-case words: "CustomerID" gives "customer id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", " ", spaced).strip().lower()


def _number_flaw(name: str, codes: NDArray[Any], levels: NDArray[np.float64]) -> Flaw | None:
    if len(levels) < 10 or not np.isfinite(levels).all() or (levels % 1).any():
        return None
    distinct_share = len(levels) / len(codes)
    if distinct_share >= 0.98 and _is_numbering(codes, levels):
        return "row_number"
    is_code = distinct_share == 1 and (
        len(f"{levels[0]:.0f}") == len(f"{levels[-1]:.0f}") or " " not in name_words(name)
    )
    return "identifier" if _named_like_an_id(name, len(levels), is_code) else None


def _is_numbering(codes: NDArray[Any], levels: NDArray[np.float64]) -> bool:
    """Whether the values are row numbers, which fill their range even with rows deleted.

    Measurements that never repeat lie much further apart.
    """
    density = len(levels) / (levels[-1] - levels[0] + 1)
    if len(levels) < 100:
        # So short a run of numbers may be years, or the steps of an experiment, unless it starts as a count does.
        return bool(density > 0.9 and levels[0] % 100 <= 1)
    in_order = abs(np.sign(np.diff(codes)).mean()) > 0.95
    return bool(density > 0.5 or (in_order and density > 0.01))


def _text_flaw(name: str, codes: NDArray[Any], levels: Any) -> Flaw | None:
    distinct_share = len(levels) / len(codes)
    sample = [str(level) for level in levels[:: max(1, len(levels) // 200)]]
    # Chinese and Japanese are written without spaces, at about two characters a word.
    words = np.mean([len(text.split()) + len(re.findall(r"[\u3040-\u9fff]", text)) / 2 for text in sample])
    used_once = float(np.mean(np.bincount(codes) == 1))
    if words >= 5 and used_once >= 0.4 and len(levels) >= 8:
        return "free_text"
    mostly_unique = (distinct_share > 0.5 and len(levels) > FEW_LEVELS) or (
        distinct_share == 1 and len(levels) >= 8
    )
    return "identifier" if mostly_unique or _named_like_an_id(name, len(levels), False) else None


def _named_like_an_id(name: str, levels: int, is_code: bool) -> bool:
    words = name_words(name)
    return bool(
        ((is_code or levels > FEW_LEVELS) and ID_NAME.search(words))
        or (is_code and NUMBERED_NAME.search(words))
    )
