"""Pareto fronts, and the expected gain in the volume that they dominate. Every objective is maximised."""

import numpy as np
from numpy.typing import NDArray

from bayesoptuna.optimizers.acquisition import log_expected_improvement
from bayesoptuna.space import Floats

# A front that would need more boxes than this is thinned.
MOST_BOXES = 2500


def is_on_front(values: Floats) -> NDArray[np.bool_]:
    """For each row, whether no other is at least as high in every column and higher in one."""
    return np.array([not ((values >= row).all(axis=1) & (values > row).any(axis=1)).any() for row in values])


def expected_hypervolume_improvement(
    mean: Floats, deviation: Floats, front: Floats, reference: Floats
) -> Floats:
    """The expected gain for each row of independent normal predictions (Yang and others, 2019).

    What the front leaves above `reference` is cut into boxes [l, u]. The gain is Σ over boxes of Π over objectives of
    EI(l) - EI(u), where EI(t) is the expected excess over t.
    """
    front, others = front[(front > reference).all(axis=1)], len(reference) - 1
    most = max(1, int(MOST_BOXES ** (1 / others)) - 1)
    if len(front) > most:
        front = front[np.argsort(front[:, 0])[np.linspace(0, len(front) - 1, most).round().astype(int)]]
    edges = [np.unique([low, *column]) for low, column in zip(reference, front.T, strict=True)]
    excess = [
        np.exp(log_expected_improvement(mean[:, [at]] - levels, deviation[:, [at]], 0.0))
        for at, levels in enumerate(edges)
    ]
    # The boxes stand on a grid over all objectives but the last, in which each rises from the front without limit.
    cells = np.indices([len(levels) for levels in edges[:others]]).reshape(others, -1)
    corners = np.column_stack([levels[cell] for levels, cell in zip(edges, cells, strict=False)])
    is_covered = (front[None, :, :others] > corners[:, None]).all(axis=2)
    floors = np.where(is_covered, front[:, -1], reference[-1]).max(axis=1, initial=reference[-1])
    volumes = excess[-1][:, np.searchsorted(edges[-1], floors)]
    for each, cell in zip(excess, cells, strict=False):
        volumes = volumes * -np.diff(each, append=0.0)[:, cell]
    return np.asarray(volumes.sum(axis=1))
