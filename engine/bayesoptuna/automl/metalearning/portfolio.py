"""Learns which starting points complement each other in an ensemble, from their errors on the known tables.

For a squared loss, an ensemble with weights w has the loss wᵀPw, where P holds the mean products of its members'
errors. The knowledge base keeps P for each table, so any ensemble can be scored without the table's rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from bayesoptuna.automl.metalearning.candidates import FIRST, QUICK, SPARSE
from bayesoptuna.automl.metalearning.knowledge_base import Knowledge, knowledge_folder
from bayesoptuna.automl.metalearning.meta_features import MetaFeatures
from bayesoptuna.space import Floats

PORTFOLIO_FILE = "portfolio.csv"
PORTFOLIO_COLUMNS = ["table", "start", "seconds", "products"]
# The key of a search's `start_order` that holds its portfolio, as positions among the candidates.
PORTFOLIO = "portfolio"
SIZE = 16
# Losses are shares of the baseline's. This is added to each, so that a nearly solved table does not decide alone.
LOSS_FLOOR = 0.02
OVERHEAD_SECONDS = 0.02
# A known table counts e times less for each such step in its squared distance from the new one.
NEARNESS = 0.06
COMPARED = ("rows", "columns", "categories", "classes", "linear", "tree_lead", "neighbours_lead")


@dataclass(frozen=True)
class Errors:
    """By table, the candidates' products of errors and their CPU seconds. A candidate that was not measured has NaN."""

    tables: list[str]
    products: Floats
    seconds: Floats


class Replay:
    """The ensemble that the candidates added so far would make on each known table. It begins as the baseline."""

    def __init__(self, products: Floats) -> None:
        self._products, self._own = np.nan_to_num(products), np.einsum("tcc->tc", products)
        self._weights, self.losses = np.zeros(self._own.shape), np.ones(len(products))

    def trying(self) -> tuple[Floats, Floats]:
        """For each table and candidate: the share at which it helps most, and the loss with that share."""
        loss, shared = self.losses[:, None], np.einsum("tcd,td->tc", self._products, self._weights)
        curvature = np.maximum(loss - 2 * shared + self._own, 1e-12)
        share = np.where(
            self._weights.any(axis=1, keepdims=True), np.clip((loss - shared) / curvature, 0, 1), 1.0
        )
        return share, (1 - share) ** 2 * loss + 2 * share * (1 - share) * shared + share**2 * self._own

    def add(self, candidate: int) -> None:
        share, losses = (each[:, candidate] for each in self.trying())
        known = ~np.isnan(losses)
        self._weights[known] *= 1 - share[known, None]
        self._weights[known, candidate] += share[known]
        self.losses[known] = losses[known]


def learned_portfolio(
    offered: Mapping[str, bool], features: MetaFeatures, knowledge: Knowledge
) -> tuple[int, ...]:
    """The positions of the candidates to begin with, in order. `offered` says which of them suit the table.

    A knowledge base that has no errors gives the order in which they are listed.
    """
    names = tuple(offered)
    errors = known_errors(knowledge_folder(), names, tuple(knowledge.features.index))
    # The sparse model suits only tables with free text or very many levels, of which too few are known to learn from.
    order = [names.index(name) for name in (QUICK, FIRST, SPARSE)]
    others = [place for place, name in enumerate(names) if offered[name] and place not in order]
    if not errors.tables:
        return (*order, *others[: SIZE - 1])
    weights = nearness(knowledge.features.loc[errors.tables], features)
    return (*order, *greedy_order(errors, weights, names.index(FIRST), others))


def greedy_order(errors: Errors, weights: Floats, first: int, others: Sequence[int]) -> Iterator[int]:
    """After `first`, each next candidate lowers the log loss most for its cost, on the tables as they are weighted."""
    replay, left = Replay(errors.products), list(others)
    replay.add(first)

    def mean(values: Floats) -> Floats:
        return np.asarray(weights @ np.nan_to_num(values) / np.maximum(weights @ ~np.isnan(values), 1e-300))

    costs = np.exp(mean(np.log(errors.seconds + OVERHEAD_SECONDS)))
    for _ in range(min(SIZE - 1, len(left))):
        gains = mean(np.log((replay.losses[:, None] + LOSS_FLOOR) / (replay.trying()[1] + LOSS_FLOOR)))
        chosen = left.pop(int(np.argmax((gains / costs)[left])))
        replay.add(chosen)
        yield chosen


def nearness(known: pd.DataFrame, features: MetaFeatures) -> Floats:
    """A weight for each known table, by how far its percentiles of some meta-features are from those of `features`."""
    both = pd.concat([known[list(COMPARED)], pd.DataFrame([features], columns=list(COMPARED), dtype=float)])
    places = both.rank(pct=True).to_numpy()
    return np.asarray(np.exp(-np.nan_to_num((places[:-1] - places[-1]) ** 2).mean(axis=1) / NEARNESS))


def known_errors(folder: Path, names: tuple[str, ...], tables: tuple[str, ...]) -> Errors:
    """The errors of the named candidates, on those of `tables` for which `folder` has any."""
    by_table = {table: own for table, own in stored_errors(folder).items() if table in tables}
    # The last place takes any start that is no longer a candidate.
    place_of, size = {name: place for place, name in enumerate(names)}, len(names) + 1
    products, seconds = np.full((len(by_table), size, size), np.nan), np.full((len(by_table), size), np.nan)
    for table, (starts, values, times) in enumerate(by_table.values()):
        places = np.array([place_of.get(start, -1) for start in starts])
        later, earlier = (places[side] for side in np.tril_indices(len(starts)))
        products[table, later, earlier] = products[table, earlier, later] = values
        seconds[table, places] = times
    return Errors(list(by_table), products[:, :-1, :-1], seconds[:, :-1])


@cache
def stored_errors(folder: Path) -> dict[str, tuple[list[str], Floats, Floats]]:
    """By table: the starts that were measured, the lower triangle of their products, and their seconds."""
    path = folder / PORTFOLIO_FILE
    rows = pd.read_csv(path, dtype=str) if path.exists() else pd.DataFrame(columns=PORTFOLIO_COLUMNS)
    return {
        str(table): (
            list(own["start"]),
            np.array(" ".join(own["products"]).split(), dtype=float),
            own["seconds"].to_numpy(float),
        )
        for table, own in rows.groupby("table")
    }


def error_rows(errors: Mapping[str, Floats], baseline: Floats) -> dict[str, str]:
    """For each start, its products with the starts before it and with itself, as shares of the baseline's loss."""
    matrix = np.array([each.ravel() for each in errors.values()])
    products = matrix @ matrix.T / np.sum(baseline**2)
    return {
        name: " ".join(f"{value:.4g}" for value in products[place, : place + 1])
        for place, name in enumerate(errors)
    }
