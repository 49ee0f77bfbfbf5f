"""What a worker keeps between tasks, within a fixed amount of memory."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

CACHE_BYTES = 1_000_000_000


class Cache:
    """A least-recently-used cache of arrays, or tuples of them, limited to `limit` bytes.

    A value must be the same whether it is found or made again.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held = 0
        self._values: OrderedDict[tuple[Hashable, Hashable], Any] = OrderedDict()

    def get(self, owner: Hashable, key: Hashable, make: Callable[[], Any]) -> Any:
        if (owner, key) in self._values:
            self._values.move_to_end((owner, key))
            return self._values[owner, key]
        value = self._values[owner, key] = make()
        self._held += _bytes(value)
        while self._held > self._limit:
            self._held -= _bytes(self._values.popitem(last=False)[1])
        return value

    def forget(self, owner: Hashable) -> None:
        for key in [key for key in self._values if key[0] == owner]:
            self._held -= _bytes(self._values.pop(key))


def _bytes(value: Any) -> int:
    return sum(map(_bytes, value)) if isinstance(value, tuple) else int(getattr(value, "nbytes", 0))


@cache
def process_cache() -> Cache:
    """The process's one cache. All runs share it, so the memory limit holds however many there are."""
    return Cache(CACHE_BYTES)
