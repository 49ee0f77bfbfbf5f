"""What a worker keeps between tasks, within a fixed amount of memory."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

CACHE_BYTES = 1_000_000_000


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Value = TypeVar("Value", bound=Sized)


class Cache:
    """Drops what was used longest ago. A value must be the same whether it is found or made."""

    def __init__(self, limit: int = CACHE_BYTES) -> None:
        self._limit = limit
        self._values: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        value: Value = self._values.pop(key) if key in self._values else make()
        self._values[key] = value
        held = sum(item.nbytes for item in self._values.values())
        while held > self._limit and self._values:
            held -= self._values.popitem(last=False)[1].nbytes
        return value
