"""A limit on guessing passwords."""

import threading
import time
from collections import deque
from typing import NamedTuple

WINDOW_SECONDS = 300
# The failures allowed within the window. One address cannot lock a colleague out by itself.
AT_A_NAME_FROM_AN_ADDRESS, FROM_AN_ADDRESS, AT_A_NAME = 5, 20, 50


class _Attempt(NamedTuple):
    at: float
    address: str
    name: str


class Attempts:
    """Recent login attempts. Each counts as a failure as soon as it begins, so parallel attempts gain nothing."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: deque[_Attempt] = deque()

    def begin(self, address: str, name: str) -> bool:
        """Record an attempt, or return False if there have been too many."""
        attempt = _Attempt(time.monotonic(), address, name.casefold()[:64])
        with self._lock:
            while self._recent and self._recent[0].at < attempt.at - WINDOW_SECONDS:
                self._recent.popleft()
            from_there = [earlier.name for earlier in self._recent if earlier.address == address]
            if (
                from_there.count(attempt.name) >= AT_A_NAME_FROM_AN_ADDRESS
                or len(from_there) >= FROM_AN_ADDRESS
                or sum(earlier.name == attempt.name for earlier in self._recent) >= AT_A_NAME
            ):
                return False
            self._recent.append(attempt)
            return True

    def succeed(self, address: str, name: str) -> None:
        with self._lock:
            self._recent = deque(each for each in self._recent if each[1:] != (address, name.casefold()))
