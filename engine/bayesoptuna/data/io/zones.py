"""The time zone of a column whose cells give their offsets from UTC. Each cell keeps its local hour."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesoptuna.data.io.cells import Typed

# Many zones share their rules, so the best known of them are tried first.
_WELL_KNOWN = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage"),
    *("America/Halifax", "Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney"),
    *("Australia/Adelaide", "Pacific/Auckland", "America/Santiago", "America/Sao_Paulo"),
)
_CITY = re.compile("(Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[A-Z][a-z].+")


def in_time_zone(clock: NDArray[Any], offsets: NDArray[Any]) -> Typed:
    """The times in the one zone that fits their offsets, or as written if none does.

    `clock` has the times as written, and `offsets` has NaT where a cell has none.
    """
    is_date = ~np.isnat(clock)
    given = offsets[is_date]
    if np.isnat(given).all():
        return Typed(clock)
    instants = pd.DatetimeIndex(clock - offsets, tz=UTC)
    zone = None if np.isnat(given).any() else _zone(instants[is_date], given)
    if zone is None:
        return Typed(clock, {"mixed_time_zones": []})
    return Typed(instants.tz_convert(zone).array, {} if zone is UTC else {"time_zones": [str(zone)]})


def _zone(instants: pd.DatetimeIndex, offsets: NDArray[Any]) -> tzinfo | None:
    distinct, firsts = np.unique(offsets, return_index=True)
    if len(distinct) == 1:
        return timezone(distinct[0].item()) if distinct[0].item() else UTC
    # Each offset's first cell rules out most zones cheaply. The calendar's ends overflow in other zones.
    if not 1 < instants.min().year <= instants.max().year < 9999:
        return None
    probes: list[tuple[pd.Timestamp, timedelta]] = [(instants[at], offsets[at].item()) for at in firsts]
    for zone in map(ZoneInfo, _zone_names()):
        if all(instant.to_pydatetime().astimezone(zone).utcoffset() == offset for instant, offset in probes):
            local = instants.tz_convert(zone).tz_localize(None)
            if (local - instants.tz_localize(None) == offsets).all():
                return zone
    return None


@cache
def _zone_names() -> list[str]:
    return [*_WELL_KNOWN, *sorted(filter(_CITY.fullmatch, available_timezones()))]
