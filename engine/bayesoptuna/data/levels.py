"""The text that stands for a category's level, whatever dtype holds it.

The calls are pandas' own, so that an exported model can make them too.
"""

from collections.abc import Callable
from functools import partial, reduce
from operator import attrgetter, methodcaller
from typing import Any

import pandas as pd
from pandas.core.common import pipe

from bayesoptuna.data.io.cells import ALWAYS_MISSING, SPACES

Call = Callable[[Any], Any]

# pandas writes a whole number as 1.0 beside a missing value, and a date with 00:00:00 beside a time of day.
NEEDLESS_ZEROS = r"^(-?\d+)\.0+$|^(\d{4}-\d\d-\d\d) 00:00:00$"


def chain(*calls: Call) -> Call:
    """One callable that makes the calls in turn."""
    return partial(reduce, pipe, calls)


def on_text(method: str, *args: Any, **kwargs: Any) -> Call:
    """The call `column.str.method(...)`."""
    return chain(attrgetter("str"), methodcaller(method, *args, **kwargs))


text_to_levels = chain(
    on_text("strip", SPACES),
    on_text("normalize", "NFC"),
    on_text("replace", "\N{NO-BREAK SPACE}", " "),
    on_text("replace", NEEDLESS_ZEROS, r"\1\2", regex=True),
    methodcaller("mask", methodcaller("isin", ["", *ALWAYS_MISSING])),
)


def factorize_levels(column: pd.Series) -> tuple[Any, pd.Index]:
    """As `pandas.factorize(column, sort=True)`, with 1, 1.0 and " 1" as one level and blank text as missing."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    text = text_to_levels(pd.Series(values).astype("str"))
    merged, levels = pd.factorize(text, sort=True)
    return merged[codes], levels
