"""Nearest neighbours: one query a fold serves every k, except in rows where the k-th place is tied."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.models.fast_paths.base import Averages, FastPath, Outcome, PreparedFold
from bayesoptuna.space import Floats

USUAL_LARGEST_K = 50
TIE = 1e-9


class NeighboursFastPath(FastPath):
    handles = frozenset({"n_neighbors", "weights"})
    sweeps = ("weights", "n_neighbors")

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        rows = len(fold.x_fit)
        is_only_one = len(sweep["weights"]) * len(sweep["n_neighbors"]) == 1
        depth = min(rows, max(USUAL_LARGEST_K, *sweep["n_neighbors"]) + 1)
        distances, targets, is_tied = fold.remember(
            ("neighbours", depth), lambda: _query(fold, depth, model.algorithm)
        )
        work = 500 + 2.0 * len(fold.x_score)
        for weighting in sweep["weights"]:
            wanted = set(sweep["n_neighbors"])
            tallies = _tallies(distances, targets, weighting, fold.classes, wanted)
            for k in sweep["n_neighbors"]:
                tally = next(tallies, None)
                if tally is None or callable(weighting):
                    yield Outcome(Averages(_predict_with_model(model, fold, k, weighting, slice(None))), work)
                    continue
                doubtful = is_tied[:, k - 1] | (_is_close_vote(tally) if weighting == "distance" else False)
                if is_only_one and doubtful.any():
                    # A k-d tree answers each row alone. Brute force rounds by the batch, so it redoes every row.
                    again = doubtful if model.algorithm == "kd_tree" else slice(None)
                    tally[again] = _predict_with_model(model, fold, k, weighting, again)
                yield Outcome(Averages(tally), work, is_exact=is_only_one or not doubtful.any())


def _query(fold: PreparedFold, depth: int, algorithm: str) -> tuple[Floats, NDArray[Any], NDArray[np.bool_]]:
    """The distances and targets of the nearest rows, and for each k whether breaking a tie could change the result."""
    distances, nearest = (
        NearestNeighbors(n_neighbors=depth, algorithm=algorithm).fit(fold.x_fit).kneighbors(fold.x_score)
    )
    targets = fold.y_fit[nearest]
    equals_next = np.diff(distances, axis=1) <= TIE * (1 + distances[:, 1:])
    # Number each run of equal distances. A run matters if its targets differ, or it may go on past the last.
    runs = np.cumsum(np.hstack([np.ones((len(targets), 1), bool), ~equals_next])).reshape(targets.shape)
    matters = np.zeros(runs.max() + 1, bool)
    matters[runs[:, 1:][equals_next & (targets[:, 1:] != targets[:, :-1])]] = True
    matters[runs[:, -1]] = True
    with_next = equals_next & matters[runs[:, 1:]]
    is_tied = np.pad(with_next, ((0, 0), (0, 1)))
    return np.asfortranarray(distances), np.asfortranarray(targets), np.asfortranarray(is_tied)


def _tallies(
    distances: Floats, targets: NDArray[Any], weighting: Any, classes: int, wanted: set[int]
) -> Iterator[Floats]:
    """Class probabilities or mean targets for each wanted k, taking in one neighbour after another."""
    rows, has_duplicate = np.arange(len(targets)), distances[:, 0] == 0
    votes, total = np.zeros((len(rows), classes or 1)), np.zeros(len(rows))
    for k in range(1, min(max(wanted), targets.shape[1]) + 1):
        weights = np.ones(len(rows))
        if weighting == "distance":
            # A row that is identical to some fitted rows takes its answer from those alone.
            weights = np.where(
                has_duplicate, distances[:, k - 1] == 0, 1 / np.where(has_duplicate, 1, distances[:, k - 1])
            )
        if classes:
            votes[rows, targets[:, k - 1]] += weights
        else:
            votes[:, 0] += weights * targets[:, k - 1]
            total += weights
        if k in wanted:
            yield votes / votes.sum(axis=1, keepdims=True) if classes else votes[:, 0] / total


def _is_close_vote(tally: Floats) -> Any:
    return tally.ndim == 2 and (tally >= tally.max(axis=1, keepdims=True) - TIE).sum(axis=1) > 1


def _predict_with_model(model: Any, fold: PreparedFold, k: int, weighting: Any, rows: Any) -> Floats:
    """The real model's probabilities or values for some of the scored rows."""
    model.set_params(n_neighbors=k, weights=weighting).fit(fold.x_fit, fold.y_fit)
    return np.asarray((model.predict_proba if fold.classes else model.predict)(fold.x_score[rows]))
