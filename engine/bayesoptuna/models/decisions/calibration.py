"""Fits a calibration to out-of-fold probabilities: Platt scaling, or for even classes only its temperature."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from bayesoptuna.core.decision import Calibration
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.space import Floats

# A positive slope keeps the order of the probabilities.
SLOPES = (0.05, 20.0)
# More classes than this get no shifts. They have too few rows each.
MOST_SHIFTED = 20
# It must raise the log-likelihood by this much, and by one more for each number that it fits.
LEAST_GAIN = 2.0
MOST_CELLS = 200_000


def fitted_calibration(truth: Truth, probabilities: Floats, may_shift: bool) -> Calibration | None:
    """The calibration with the least log loss, or None if the probabilities are about as good without it.

    Without shifts, the likeliest class of each row stays the same.
    """
    if probabilities.size > MOST_CELLS:
        kept = np.random.default_rng(0).permutation(len(probabilities))[: MOST_CELLS // truth.classes]
        truth, probabilities = truth.take(kept), probabilities[kept]
    rows, classes = probabilities.shape
    shifted = classes - 1 if may_shift and classes <= MOST_SHIFTED else 0
    # So few rows cannot show that a probability is smaller than this. Platt's targets stop short of 0 and 1 likewise.
    floor = _rounded(1 / (rows * classes))
    logs, targets = np.log(probabilities + floor), np.full((rows, classes), floor)
    targets[np.arange(rows), truth.values] += 1 - classes * floor
    shares = np.full(rows, 1 / rows) if truth.weights is None else truth.weights / truth.weights.sum()

    def shifts(numbers: Floats) -> Floats:
        return np.append(np.zeros(classes - shifted), numbers[1:])

    def loss_and_gradient(numbers: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(numbers[0] * logs + shifts(numbers), axis=1)
        errors = (np.exp(fitted) - targets) * shares[:, None]
        gradient = np.append(np.vdot(errors, logs), errors.sum(axis=0)[classes - shifted :])
        return -float(shares @ (targets * fitted).sum(axis=1)), gradient

    start, bounds = np.append(1.0, np.zeros(shifted)), [SLOPES, *[(None, None)] * shifted]
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    actual = np.arange(rows), truth.values
    after = log_softmax(best[0] * logs + shifts(best), axis=1)[actual]
    gain = shares @ (after - np.log(np.maximum(probabilities[actual], np.finfo(float).eps)))
    # Uneven weights make the rows count as fewer.
    if not gain / (shares @ shares) > LEAST_GAIN + len(best):
        return None
    return Calibration(floor, _rounded(best[0]), tuple(map(_rounded, shifts(best))))


def _rounded(value: float) -> float:
    """Three digits are enough, and hide how a machine rounded."""
    return float(f"{value:.3g}")
