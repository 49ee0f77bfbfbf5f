"""What the search loop needs of the thing that it optimises."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from bayesoptuna.guide import Sweep
from bayesoptuna.space import Params


@dataclass(frozen=True)
class Measurement:
    """A score for each of `variants(params, sweep)`. Those at `inexact` places serve only to choose among them.

    `work` is counted, in units of very roughly a microsecond, and never timed.
    """

    scores: Sequence[float]
    work: float = 1.0
    converged: bool = True
    inexact: frozenset[int] = frozenset()


class Objective(Protocol):
    """A trial's score is the mean over `task_count` tasks, such as a table's folds."""

    @property
    def task_count(self) -> int: ...

    def measure(self, params: Params, sweep: Sweep, task: int) -> Measurement:
        """Run one task. The answer must not depend on what ran before, or where. With no sweep it is exact."""
