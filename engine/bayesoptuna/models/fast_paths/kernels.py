"""Support vector machines: the RBF kernel comes from distances that BLAS works out once a fold."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.models.fast_paths.base import EstimatorPrediction, FastPath, Outcome, PreparedFold
from bayesoptuna.space import Floats

# At this size, the distances of five folds take 800 MB.
MAX_KERNEL_ROWS = 4000
# libsvm keeps the kernel as float32, whose rounding error is a thousand times this.
MAX_KERNEL_ERROR = 1e-10


class KernelFastPath(FastPath):
    handles = frozenset({"kernel", "C", "gamma", "degree", "coef0", "epsilon", "tol", "max_iter"})

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        rows, columns = fold.x_fit.shape
        # libsvm works out only its support vectors' rows of the kernel, and a large classification may have few.
        is_worthwhile = rows <= (
            MAX_KERNEL_ROWS if columns >= 30 or not fold.classes else MAX_KERNEL_ROWS / 2
        )
        if is_worthwhile and _is_kernel_the_same(model, fold):
            kernel = np.multiply(fold.remember("distances", lambda: _squared_distances(fold)), -model.gamma)
            np.exp(kernel, out=kernel)
            model.kernel = "precomputed"
            with warnings.catch_warnings(action="ignore"):
                model.fit(kernel[:rows], fold.y_fit)
            # If the solver hit `max_iter`, its answer depends on the kernel's last bit, so libsvm's own kernel is used.
            if not model.fit_status_:
                yield Outcome(
                    EstimatorPrediction(model, kernel[rows:]), _work(model, fold, 0.01 * rows * rows)
                )
                return
            model.kernel = "rbf"
        model.fit(fold.x_fit, fold.y_fit)
        yield Outcome(
            EstimatorPrediction(model, fold.x_score),
            _work(model, fold, len(model.support_) * rows * (0.04 + 0.0005 * columns)),
        )


def _is_kernel_the_same(model: Any, fold: PreparedFold) -> bool:
    """Whether the precomputed RBF kernel would match libsvm's to within `MAX_KERNEL_ERROR`.

    Both compute |a|² + |b|² - 2ab, but round it differently. The distances differ by at most 4 (columns + 2) ε max
    |a|², and the kernels by that times gamma, which matters for rows far from the origin.
    """
    if model.kernel != "rbf" or isinstance(model.gamma, str):
        return False
    largest = fold.remember(
        "largest norm", lambda: max(np.einsum("ij,ij->i", x, x).max() for x in (fold.x_fit, fold.x_score))
    )
    return bool(
        4 * (fold.x_fit.shape[1] + 2) * np.finfo(float).eps * largest * model.gamma <= MAX_KERNEL_ERROR
    )


def _squared_distances(fold: PreparedFold) -> Floats:
    """The squared distances from every row (fitted rows first, then scored ones) to the fitted rows."""
    both = np.vstack([fold.x_fit, fold.x_score])
    norms = np.einsum("ij,ij->i", both, both)
    distances: Floats = both @ (-2 * fold.x_fit.T)
    distances += norms[:, None]
    distances += norms[: len(fold.x_fit)]
    np.fill_diagonal(distances, 0)
    return np.maximum(distances, 0, out=distances)


def _work(model: Any, fold: PreparedFold, kernel_work: float) -> float:
    rows_a_pair = len(fold.y_fit) / max(1, fold.classes / 2) * (1 if fold.classes else 2)
    return 1000 + kernel_work + 0.004 * float(np.sum(model.n_iter_)) * rows_a_pair
