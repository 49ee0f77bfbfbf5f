"""What the search loop needs of the thing that it optimises."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.space import Params


@dataclass(frozen=True)
class Measurement:
    """A score for each of `variants(params, sweep)`. Those at `inexact` places serve only to choose among them.

    `work` is counted, in units of very roughly a microsecond, and never timed. With the `warm_state`,
    a later trial that only asks for a longer prefix need not begin again.
    """

    scores: Sequence[float]
    work: float = 1.0
    converged: bool = True
    inexact: frozenset[int] = frozenset()
    warm_state: Any = None


class Objective(Protocol):
    """A trial's score is the mean over `task_count` tasks, such as a table's folds."""

    @property
    def task_count(self) -> int: ...

    def measure(self, params: Params, sweep: Sweep, task: int, warm_state: Any = None) -> Measurement:
        """Run one task. With no sweep it is exact.

        The answer must not depend on what ran before or where, nor on whether there is a `warm_state`.
        """
