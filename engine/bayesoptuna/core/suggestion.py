"""What an objective can tell an optimizer about itself, and what an optimizer asks of it."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bayesoptuna.core.trial import Member
from bayesoptuna.space import Params, ParamSpec

# Further values of some parameters, to score in the same trial. The trial is recorded with the best of them.
Sweep = Mapping[str, Sequence[Any]]

# The cost of proposing and recording, for each fold. It keeps a nearly free model from seeming infinitely cheap.
OVERHEAD_WORK = 15_000


@dataclass(frozen=True)
class ObjectiveHints:
    """What an optimizer may know of its objective in advance.

    `starts` are settings known to do well, best first; they need not lie in the space. A trial can score all values
    of the `free` parameters at the cost of one, and all values of the `prefix` parameter up to the proposed one.
    With `is_prefix_coarse`, each value costs something to score, so only a few are. `work` is the expected cost of
    one task. An objective that `has_sample` can compare two trials on a sample of its rows. If it `may_run_late`,
    a trial of only one task can be ended at short notice, and need not be fitted again.

    Where the space chooses among pipelines, `branches(name)` gives each one's hints, and `wider(n)` the space to use
    after the search has stalled n times, or None. Pipelines of one `kind` tend to score alike. The `portfolio` has
    the points to try first, which complement each other. Other pipelines wait while they need more than `most_work`.

    With several `objectives`, the search is for their Pareto front.
    """

    starts: Sequence[Params] = ()
    free: Sequence[str] = ()
    prefix: str | None = None
    is_prefix_coarse: bool = False
    work: float = 1.0
    has_sample: bool = False
    may_run_late: bool = False
    portfolio: Sequence[Params] = ()
    most_work: float = math.inf
    kind: str = ""
    objectives: int = 1
    branches: Callable[[str], ObjectiveHints] | None = None
    wider: Callable[[int], list[ParamSpec] | None] = lambda _times: None

    def branch(self, pipeline: str) -> ObjectiveHints:
        return self.branches(pipeline) if self.branches else ObjectiveHints()


@dataclass(frozen=True)
class Suggestion:
    """A point that an optimizer wants scored.

    `extends` is the number of a trial that differs only by a shorter prefix. A trial `in_full` is never pruned. `prior`
    is the number of the prior that the point is attributed to. An ensemble has `members` and is no point of the space.
    """

    params: Params
    sweep: Sweep = field(default_factory=dict)
    extends: int | None = None
    in_full: bool = False
    prior: int | None = None
    members: Sequence[Member] = ()


def variants(params: Params, sweep: Sweep) -> list[Params]:
    """`params` with each combination of the swept values, the last name changing fastest."""
    return [params | dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]
