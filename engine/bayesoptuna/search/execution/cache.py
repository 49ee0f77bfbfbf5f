"""What a worker keeps between tasks, within a fixed amount of memory."""

import math
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

CACHE_BYTES = 1_000_000_000


class Cache:
    """A least-recently-used cache of matrices, or tuples of them, limited to `limit` bytes.

    A value must be the same whether it is found or made again.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held = Counter[Hashable]()
        self._values: OrderedDict[tuple[Hashable, Hashable], Any] = OrderedDict()

    def get(self, owner: Hashable, key: Hashable, make: Callable[[], Any], limit: float = math.inf) -> Any:
        """`limit` is the most bytes to keep for this owner."""
        if (owner, key) in self._values:
            self._values.move_to_end((owner, key))
            return self._values[owner, key]
        value = self._values[owner, key] = make()
        self._held[owner] += _bytes(value)
        while self._held[owner] > limit:
            self._drop(next(each for each in self._values if each[0] == owner))
        while self._held.total() > self._limit:
            self._drop(next(iter(self._values)))
        return value

    def forget(self, owner: Hashable) -> None:
        for key in [key for key in self._values if key[0] == owner]:
            self._drop(key)
        del self._held[owner]

    def _drop(self, key: tuple[Hashable, Hashable]) -> None:
        self._held[key[0]] -= _bytes(self._values.pop(key))


def _bytes(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_bytes, value))
    if hasattr(value, "indptr"):
        return _bytes((value.data, value.indices, value.indptr))
    if hasattr(value, "num_data"):
        # LightGBM's bins take a byte for each cell.
        return int(value.num_data() * value.num_feature())
    return int(getattr(value, "nbytes", 0))


@cache
def process_cache() -> Cache:
    """The process's one cache. All runs share it, so the memory limit holds however many there are."""
    return Cache(CACHE_BYTES)
