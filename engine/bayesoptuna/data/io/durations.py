"""Times of day and durations, as numbers of hours."""

import re

import numpy as np
import pyarrow.compute as pc

from bayesoptuna.data.io.cells import Cells, Typed
from bayesoptuna.data.io.dates import TIME, has_part, number_part, seconds_of

# In '-1 days +23:00:00' and '-1 day, 23:00:00', the days and the time each have their own sign.
_DURATION = rf"(?i)^(?:(?P<days>-?\d{{1,9}}) days?,? ?)?(?:(?P<sign>[-+])?{TIME})?$"


def looks_like_time(cell: str) -> bool:
    return bool(cell and re.match(_DURATION, cell))


def are_ratios(cells: Cells) -> bool:
    """Whether the cells are ratios, not times: 1:10 and 1:20, 70:30 and 50:50, or 2:15 and 3:100.

    No cell may be one that only a clock would write.
    """
    pairs = []
    for cell in pc.unique(cells).drop_null():
        if pair := re.fullmatch(r"(0|[1-9]\d{0,8}):(0|[1-9]\d{0,8})", cell.as_py()):
            pairs.append((int(pair[1]), int(pair[2])))
        elif looks_like_time(cell.as_py()):
            return False
    return (
        all(left == 1 for left, _ in pairs)
        or all(left + right == 100 for left, right in pairs)
        or sum(not 10 <= right < 60 for _, right in pairs) > len(pairs) / 10
    )


def read_hours(cells: Cells) -> Typed:
    parts = pc.extract_regex(cells, _DURATION)
    seconds = seconds_of(parts) * np.where(has_part(parts, "sign", "-"), -1, 1)
    return Typed((number_part(parts, "days") * 86_400 + seconds) / 3600, {"times_as_hours": []})
