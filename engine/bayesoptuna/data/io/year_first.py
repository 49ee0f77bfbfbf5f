"""Whether dates such as 21-08-28 begin or end with their year."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# A reading with this share of impossible dates is wrong; fewer may be typos.
MOST_TYPOS = 0.1
# How much likelier one reading must be, and how much closer together it must keep the dates.
ODDS = 100
CLOSER = 1.2
FEWEST_IN_ORDER = 6


def is_year_first(
    year_first: NDArray[Any], year_last: list[NDArray[Any]], preferred: bool | None
) -> bool | None:
    """Whether the year-first reading fits better than the year-last ones, or None if the dates do not settle it.

    Each reading has the column's distinct dates, in the order of the rows.
    """
    invalid = [int(np.isnat(days).sum()) for days in year_last]
    year_last = [days for days, count in zip(year_last, invalid, strict=True) if count == min(invalid)]
    more_valid = min(invalid) - int(np.isnat(year_first).sum())
    if abs(more_valid) > MOST_TYPOS * len(year_first):
        return more_valid > 0
    if preferred is not None or np.isnat(year_first).all():
        return bool(preferred)
    first, *last = (pd.DatetimeIndex(days).dropna() for days in (year_first, *year_last))
    # Order says less for the year first, since 28/08/21 sorted as text is in that order too.
    first_in_order, last_in_order = _is_in_order(first), any(map(_is_in_order, last))
    if last_in_order and not first_in_order:
        return False
    closer = math.log(min(map(_room, last)) / _room(first))
    if abs(closer) > max(math.log(CLOSER), math.log(ODDS) / len(first)):
        return closer > 0
    if more_valid:
        return more_valid > 0
    return True if first_in_order and not last_in_order else None


def _is_in_order(days: pd.DatetimeIndex) -> bool:
    return len(days) >= FEWEST_IN_ORDER and (days.is_monotonic_increasing or days.is_monotonic_decreasing)


def _room(days: pd.DatetimeIndex) -> float:
    """How many dates there could be between the first and the last, leaving out stray ones.

    The wrong reading takes days for years, and so spreads a column over some 30 years. It does the opposite to a
    monthly or yearly series, which is therefore counted in its own steps.
    """
    ordered, strays = days.sort_values(), len(days) // 20
    span: int = (ordered[-1 - strays] - ordered[strays]).days
    years, is_month_end = span / 365.25, days.is_month_end.all()
    is_usual_day = is_month_end or (days.day == 1).all()
    if not (is_month_end or days.day.nunique() == 1) or years > (
        23 if is_usual_day or _is_in_order(days) else 10
    ):
        return span + 1
    is_yearly = days.month.nunique() == 1 and (is_usual_day or days.day[0] == 15)
    steps = years if is_yearly else 12 * years
    # That all the dates end a month would be more of a coincidence than that they follow each other.
    return (steps + 1) / (4 if is_month_end and len(days) > 2 else 1)
