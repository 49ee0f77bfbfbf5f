"""Linear models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv
from scipy.special import expit

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.models.fast_paths.base import Averages, EstimatorPrediction, FastPath, Outcome, PreparedFold
from bayesoptuna.space import Floats

# A step along the logistic regularization path costs the square of the number of weights.
MAX_PATH_WEIGHTS = 160
NEWTON_STEPS = 6
# Newton's method stops after a step whose expected gain in log-likelihood is at most this.
NEWTON_TOLERANCE = 1.0
# Below this ratio, rounding in a ridge prediction stays near 1e-12 of the target's standard deviation.
MAX_TERMS_OVER_DEVIATION = 5000


class RidgeFastPath(FastPath):
    """XᵀX is formed once a fold; each alpha then costs one small solve, the same one that Ridge makes."""

    handles = frozenset({"alpha"})
    sweeps = ("alpha",)

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        rows, columns = fold.x_fit.shape
        work = 100 + columns**3 / 3e4 + len(fold.x_score) * columns / 1e3
        for alpha in sweep["alpha"]:
            is_same = False
            if columns <= rows:
                gram, moments, centred, level = fold.remember("gram", lambda: _normal_equations(fold))
                _, weights, is_singular = dposv(gram + alpha * np.eye(columns), moments)
                is_same = not is_singular and _is_rounding_negligible(fold, weights)
            if not is_same:
                yield Outcome(
                    EstimatorPrediction(
                        model.set_params(alpha=alpha).fit(fold.x_fit, fold.y_fit), fold.x_score
                    ),
                    10 * work,
                )
            else:
                yield Outcome(Averages(centred @ weights + level), work)


def _normal_equations(fold: PreparedFold) -> tuple[Floats, Floats, Floats, float]:
    centre, level = fold.x_fit.mean(axis=0), fold.y_fit.mean()
    centred = fold.x_fit - centre
    return centred.T @ centred, centred.T @ (fold.y_fit - level), fold.x_score - centre, level


def _is_rounding_negligible(fold: PreparedFold, weights: Floats) -> bool:
    """Whether Ridge's own prediction would match this one despite rounding.

    Ridge adds up uncentred terms. Where they are huge and cancel, its prediction depends on how it rounds.
    """
    sizes, level, deviation = fold.remember(
        "sizes", lambda: (np.abs(fold.x_fit).mean(axis=0), abs(fold.y_fit.mean()), fold.y_fit.std())
    )
    return bool(sizes @ np.abs(weights) + level <= MAX_TERMS_OVER_DEVIATION * deviation)


class LogisticFastPath(FastPath):
    """Follows the regularization path by Newton's method, to choose among many values of C.

    Those outcomes are inexact, since the model's solver stops elsewhere within its tolerance. A single C is
    therefore always fitted by the model itself.
    """

    handles = frozenset({"C", "tol", "max_iter"})
    sweeps = ("C",)

    def is_sweep_cheap(self, columns: int, classes: int) -> bool:
        return (columns + 1) * _outputs(classes) <= MAX_PATH_WEIGHTS

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        rows, columns = fold.x_fit.shape
        if len(sweep["C"]) > 1:
            x_fit, x_score = (np.column_stack([x, np.ones(len(x))]) for x in (fold.x_fit, fold.x_score))
            for weights in _path(x_fit, fold.y_fit, fold.classes, sweep["C"]):
                yield Outcome(_Logits(weights @ x_score.T), 1000 + rows * weights.size / 10, is_exact=False)
            return
        model.alpha = 1 / sweep["C"][0]
        steps = int(model.fit(fold.x_fit, fold.y_fit).n_iter_.max())
        yield Outcome(
            EstimatorPrediction(model, fold.x_score),
            1000 + steps * (80 + rows * (0.03 + 0.001 * columns) * (fold.classes - 1)),
        )


@dataclass(frozen=True)
class _Logits:
    """A prediction held as logits: a row for each class, or a single row for the second of two classes."""

    values: Floats

    def point(self) -> NDArray[Any]:
        return np.asarray(self.values.argmax(axis=0) if len(self.values) > 1 else self.values[0] > 0, int)

    def shares(self) -> Floats:
        if len(self.values) == 1:
            return np.asarray(expit(self.values))
        odds = np.exp(self.values - self.values.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0))

    def probabilities(self) -> Floats:
        shares = self.shares()
        return (shares if len(shares) > 1 else np.vstack([1 - shares, shares])).T

    def ranking(self, positive: int) -> Floats:
        return np.asarray(self.values[0] * (1 if positive else -1))


def _outputs(classes: int) -> int:
    return classes if classes > 2 else 1


def _path(x: Floats, y: NDArray[Any], classes: int, strengths: Sequence[float]) -> Iterator[Floats]:
    """The weights that minimise log loss + |w|² / 2C, for each ascending C. The last column of `x` is ones."""
    wanted = (y == np.arange(classes)[-_outputs(classes) :, None]).astype(float)
    weights = np.zeros((len(wanted), x.shape[1]))
    is_penalised = np.ones_like(weights)
    # Not quite 0, or adding one number to every intercept would change nothing and leave no single optimum.
    is_penalised[:, -1] = 1e-6
    columns, before = np.ascontiguousarray(x.T), weights
    for strength in strengths:
        # The path is smooth, so linear extrapolation lands close, and one Newton step is usually enough.
        weights, before = 2 * weights - before, weights
        for _ in range(NEWTON_STEPS):
            step, gain = _newton_step(x, columns, wanted, weights, is_penalised / strength)
            if gain > 0:
                # Damped, since a full step from afar can overshoot.
                weights = weights - step / max(1.0, gain / len(x))
            if gain <= NEWTON_TOLERANCE:
                break
        before = before if before.any() else weights
        yield weights


def _newton_step(
    x: Floats, columns: Floats, wanted: Floats, weights: Floats, penalties: Floats
) -> tuple[Floats, float]:
    """The step to subtract from the weights, and its expected gain. `columns` is `x` transposed."""
    shares = _Logits(weights @ columns).shares()
    slope = np.ravel((shares - wanted) @ x + penalties * weights)
    _, step, is_singular = dposv(_curvature(columns, shares) + np.diag(penalties.ravel()), slope)
    return step.reshape(weights.shape), 0.0 if is_singular else float(step @ slope)


def _curvature(columns: Floats, shares: Floats) -> Floats:
    """The log loss's Hessian: Σ over rows of (diag(p) - ppᵀ) ⊗ xxᵀ."""
    if len(shares) == 1:
        return np.asarray((columns * (shares * (1 - shares))) @ columns.T)
    weighted = (shares[:, None] * columns).reshape(-1, columns.shape[1])
    curvature: Floats = -(weighted @ weighted.T)
    # Each row's shares add up to 1, so the diag(p) term is minus the sum of a class's blocks.
    blocks, own = curvature.reshape(len(shares), len(columns), len(shares), -1), np.arange(len(shares))
    blocks[own, :, own] -= blocks.sum(axis=2)
    return curvature
