"""What an objective can tell an optimizer about itself, and what an optimizer asks of it."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bayesoptuna.space import Params, ParamSpec

# Further values of some parameters, to score in the same trial. The trial is recorded with the best of them.
Sweep = Mapping[str, Sequence[Any]]

# What proposing and recording cost, for each fold. With it, a nearly free model does not seem a boundless bargain.
OVERHEAD_WORK = 15_000


@dataclass(frozen=True)
class ObjectiveHints:
    """`starts` are settings known to do well, best first; they need not lie in the space.

    A trial can score all values of the `free` parameters for the price of one, and all values of the
    `prefix` parameter up to the proposed one. `work` is what to expect of one task.

    Where the space chooses among pipelines, `branches` gives the guide to each, and `wider` the space to turn to
    when the search has stalled so many times, if there is one. Pipelines of one `kind` tend to do alike.
    """

    starts: Sequence[Params] = ()
    free: Sequence[str] = ()
    prefix: str | None = None
    work: float = 1.0
    kind: str = ""
    branches: Callable[[str], "ObjectiveHints"] | None = None
    wider: Callable[[int], list[ParamSpec] | None] = lambda _times: None

    def branch(self, pipeline: str) -> "ObjectiveHints":
        return self.branches(pipeline) if self.branches else ObjectiveHints()


@dataclass(frozen=True)
class Suggestion:
    """With `finishes`, the point is that pruned trial's, whose folds need not be scored again.

    With `extends`, it differs from that trial's only by a longer prefix. A trial `in_full` is never pruned.
    """

    params: Params
    sweep: Sweep = field(default_factory=dict)
    finishes: int | None = None
    extends: int | None = None
    in_full: bool = False
    prior: int | None = None


def variants(params: Params, sweep: Sweep) -> list[Params]:
    return [params | dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]
