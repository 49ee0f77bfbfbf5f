"""A user's function as an objective."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from bayesoptuna.search.objective import Measurement, Objective, Task


class FunctionObjective(Objective):
    """Calls the function once for each seed, passing the seed only if it has an argument called `seed`."""

    def __init__(self, function: Callable[..., Any], seeds: Sequence[int]) -> None:
        self._function = function
        self._seeds = seeds
        self._takes_seed = False
        # Some built-in callables have no signature.
        with suppress(ValueError):
            self._takes_seed = "seed" in inspect.signature(function).parameters

    @property
    def task_count(self) -> int:
        return len(self._seeds)

    def measure(self, task: Task) -> Measurement:
        extra = {"seed": self._seeds[task.index]} if self._takes_seed else {}
        value = self._function(dict(task.params), **extra)
        if not hasattr(value, "__float__"):
            raise TypeError(f"the objective must return a number, not {value!r}")
        return Measurement([float(value)])
