"""What the search loop needs of the thing that it optimises."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.core.trial import Curve, Trial
from bayesoptuna.search.curve_pruning import CurvePruner
from bayesoptuna.space import Floats, Params


@dataclass(frozen=True)
class Task:
    """One part of a trial, as a worker gets it. `index` says which fold, or which seed.

    `sweep` lists further values of some parameters to score too. `warm_state` is from an earlier `Measurement`.

    With a `rival`, the parameters are only compared with that trial's, on a sample of the rows. The measurement is
    then empty if they may beat it, and otherwise has estimates of their full scores.

    A function that reports a learning curve is judged by the `pruner`.
    """

    params: Params
    index: int
    sweep: Sweep = field(default_factory=dict)
    warm_state: Any = None
    rival: Trial | None = None
    pruner: CurvePruner | None = None


@dataclass(frozen=True)
class FoldOutput:
    """One variant's score by the search's metric, and its predictions or probabilities for the scored rows."""

    score: float
    values: Floats


@dataclass(frozen=True)
class Measurement:
    """The result of one task: a score for each of `variants(params, sweep)`.

    Scores at `inexact` indices serve only to choose among the variants. `work` is counted, never timed, in units of
    very roughly a microsecond. With the `warm_state`, a later trial that only asks for a longer prefix need not
    begin again.

    An objective on a table has `outputs` for each exact variant. `scores` then only rank the trials.
    If there are `merits`, they choose among the variants in place of the scores.
    A task that was told to hurry was `cut_after` so many variants. A trial's only task may give back the best
    variant's model as `saved_model`, which the final fit can then use as it is.

    A function may return several `values` and report a `curve`. If it `is_pruned`, its score may be NaN.
    """

    scores: Sequence[float]
    work: float = 1.0
    converged: bool = True
    inexact: frozenset[int] = frozenset()
    warm_state: Any = None
    outputs: Mapping[int, FoldOutput] = field(default_factory=dict)
    merits: Sequence[float] = ()
    cut_after: int | None = None
    saved_model: str | None = None
    values: Params = field(default_factory=dict)
    curve: Curve = field(default_factory=list)
    is_pruned: bool = False

    def of_variant(self, place: int) -> Measurement:
        """The measurement of one variant alone, at no further work."""
        outputs = {0: self.outputs[place]} if self.outputs else {}
        return Measurement([self.scores[place]], 0.0, self.converged, outputs=outputs)


def best_place(merits: Sequence[float] | Floats) -> int:
    """The place of the variant that a trial is recorded with."""
    return int(np.argmax(np.where(np.isfinite(merits), merits, -np.inf)))


class Objective(Protocol):
    """The thing to optimise. A trial's score is the mean over `task_count` tasks, such as a table's folds."""

    @property
    def task_count(self) -> int: ...

    def measure(self, task: Task) -> Measurement:
        """Run one task. With no sweep it is exact.

        The answer must not depend on what ran before or where, nor on whether there is a `warm_state`.
        """


def measure_task(objective: Objective, task: Task) -> Measurement:
    return objective.measure(task)
