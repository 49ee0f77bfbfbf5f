"""From predicted ranks to the pairs that a search begins with, and those that it turns to when it stalls."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayesoptuna.space import Floats

RANDOM_EXTRAS = 2
# A pair is kept as well if this share of the trees would have kept it, up to half as many again.
DISSENT = 1 / 4
WIDENINGS = 3
# What a pair's rank is docked for ten times the work. Any more, and good pairs of the known tables are lost.
PRICE_OF_TENFOLD = 0.14
# Being cheaper than all of the first so many earns nothing, or a long table's list would fill with poor models.
LEADERS = 8


@dataclass(frozen=True)
class Choice:
    """`reasons` says why each kept pair is there, best first. Each of the `reserves` doubles 1 - θ."""

    reasons: dict[str, str]
    reserves: list[list[str]]


def choose(
    pipeline_names: Sequence[str], ranks_by_tree: Floats, works: Floats, theta: float, seed: int
) -> Choice:
    ranks = ranks_by_tree.mean(axis=0)
    works = np.maximum(works, works[np.argsort(-ranks, kind="stable")[:LEADERS]].min())
    by_tree = ranks_by_tree - PRICE_OF_TENFOLD * np.log10(works)
    merits = by_tree.mean(axis=0)
    order = np.argsort(-merits, kind="stable")

    def count(share: float) -> int:
        return int(np.count_nonzero(merits >= np.quantile(merits, max(0.0, 1 - share))))

    kept = count(1 - theta)
    # `auto` weighs the work for itself, so it is given these by rank alone.
    best_first = sorted(order[:kept], key=lambda place: -ranks[place])
    reasons = dict.fromkeys(best_first, "predicted")
    votes = (by_tree >= np.quantile(by_tree, theta, axis=1, keepdims=True)).mean(axis=0)
    reasons |= dict.fromkeys(
        [place for place in order[kept:] if votes[place] >= DISSENT][: (kept + 1) // 2], "uncertain"
    )
    # A long shot must not take the time of all the rest.
    affordable = np.flatnonzero(works <= works[order[:kept]].max())
    others = np.random.default_rng(seed).permutation([place for place in affordable if place not in reasons])
    reasons |= dict.fromkeys(others[:RANDOM_EXTRAS], "random")
    ends = [kept, *(count(max(1 - theta, 0.01) * 2 ** (step + 1)) for step in range(WIDENINGS))]
    reserves = (
        [pipeline_names[place] for place in order[start:end] if place not in reasons]
        for start, end in pairwise(ends)
    )
    return Choice(
        {pipeline_names[place]: reason for place, reason in reasons.items()}, list(filter(None, reserves))
    )
