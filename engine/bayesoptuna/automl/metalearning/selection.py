"""Chooses from predicted ranks the pipelines that a search starts with, and those that it adds when it stalls."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayesoptuna.space import Floats

RANDOM_EXTRAS = 2
# A pipeline is also kept if this share of the trees would keep it. These lengthen the list by at most half.
MIN_TREE_VOTES = 1 / 4
RESERVE_GROUPS = 3
# Subtracted from a pipeline's rank for each tenfold of work. A larger penalty loses good pipelines on the known tables.
WORK_PENALTY = 0.14
# Being cheaper than all of this many top-ranked pipelines earns nothing, or a long table's list would fill with poor
# models.
TOP_RANKED = 8


@dataclass(frozen=True)
class Choice:
    """The chosen pipelines.

    `reasons` says why each is kept, best first. `reserves` are groups to add if the search stalls; each doubles the
    share of pipelines that is kept, which starts at 1 - θ.
    """

    reasons: dict[str, str]
    reserves: list[list[str]]

    def beginning_with(self, names: Sequence[str], reason: str) -> Choice:
        first = dict.fromkeys(names, reason)
        reserves = ([name for name in group if name not in first] for group in self.reserves)
        return Choice(first | self.reasons | first, list(filter(None, reserves)))


def choose(
    pipeline_names: Sequence[str], ranks_by_tree: Floats, works: Floats, theta: float, seed: int
) -> Choice:
    """Keep the top 1 - θ of the pipelines by rank - penalty * log10(work), plus some uncertain and random ones."""
    ranks = ranks_by_tree.mean(axis=0)
    works = np.maximum(works, works[np.argsort(-ranks, kind="stable")[:TOP_RANKED]].min())
    by_tree = ranks_by_tree - WORK_PENALTY * np.log10(works)
    adjusted_ranks = by_tree.mean(axis=0)
    order = np.argsort(-adjusted_ranks, kind="stable")

    def count(share: float) -> int:
        return int(np.count_nonzero(adjusted_ranks >= np.quantile(adjusted_ranks, max(0.0, 1 - share))))

    kept = count(1 - theta)
    # The `auto` engine allows for cost itself, so it is given these in order of rank alone.
    best_first = sorted(order[:kept], key=lambda place: -ranks[place])
    reasons = dict.fromkeys(best_first, "predicted")
    votes = (by_tree >= np.quantile(by_tree, theta, axis=1, keepdims=True)).mean(axis=0)
    reasons |= dict.fromkeys(
        [place for place in order[kept:] if votes[place] >= MIN_TREE_VOTES][: (kept + 1) // 2], "uncertain"
    )
    # A random extra must cost no more than the kept pipelines, or it could take most of the time.
    affordable = np.flatnonzero(works <= works[order[:kept]].max())
    others = np.random.default_rng(seed).permutation([place for place in affordable if place not in reasons])
    reasons |= dict.fromkeys(others[:RANDOM_EXTRAS], "random")
    ends = [kept, *(count(max(1 - theta, 0.01) * 2 ** (step + 1)) for step in range(RESERVE_GROUPS))]
    reserves = (
        [pipeline_names[place] for place in order[start:end] if place not in reasons]
        for start, end in pairwise(ends)
    )
    return Choice(
        {pipeline_names[place]: reason for place, reason in reasons.items()}, list(filter(None, reserves))
    )
