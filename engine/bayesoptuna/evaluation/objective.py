"""What the search loop needs of the thing that it optimises."""

from dataclasses import dataclass
from typing import Protocol

from bayesoptuna.space import Params


@dataclass(frozen=True)
class Measurement:
    """`work` is counted, in units of very roughly a microsecond, and never timed."""

    score: float
    work: float = 1.0
    converged: bool = True


class Objective(Protocol):
    """A trial's score is the mean over `task_count` tasks, such as a table's folds."""

    @property
    def task_count(self) -> int: ...

    def measure(self, params: Params, task: int) -> Measurement:
        """Run one task. The answer must not depend on what ran before, or where."""
