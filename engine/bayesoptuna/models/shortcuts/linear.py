"""Linear models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg.lapack import dposv

from bayesoptuna.guide import Sweep
from bayesoptuna.models.shortcuts.base import Asked, Averages, Outcome, PreparedFold, Shortcut
from bayesoptuna.space import Floats


class RidgeShortcut(Shortcut):
    """XᵀX is formed once a fold; each alpha then costs one small solve, the same one that Ridge makes."""

    handles = frozenset({"alpha"})
    sweeps = ("alpha",)

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        rows, columns = fold.x_fit.shape
        work = 100 + columns**3 / 3e4 + len(fold.x_score) * columns / 1e3
        for alpha in sweep["alpha"]:
            is_singular = True
            if columns <= rows:
                gram, moments, centred, level = fold.remember("gram", lambda: _normal_equations(fold))
                _, weights, is_singular = dposv(gram + alpha * np.eye(columns), moments)
            if is_singular:
                yield Outcome(
                    Asked(model.set_params(alpha=alpha).fit(fold.x_fit, fold.y_fit), fold.x_score), 10 * work
                )
            else:
                yield Outcome(Averages(centred @ weights + level), work)


def _normal_equations(fold: PreparedFold) -> tuple[Floats, Floats, Floats, float]:
    centre, level = fold.x_fit.mean(axis=0), fold.y_fit.mean()
    centred = fold.x_fit - centre
    return centred.T @ centred, centred.T @ (fold.y_fit - level), fold.x_score - centre, level


class LogisticShortcut(Shortcut):
    """The model itself: any other route to the optimum would stop elsewhere within the solver's tolerance."""

    handles = frozenset({"C", "tol", "max_iter", "fit_intercept"})

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        rows, columns = fold.x_fit.shape
        steps = int(model.fit(fold.x_fit, fold.y_fit).n_iter_.max())
        yield Outcome(
            Asked(model, fold.x_score),
            1000 + steps * (80 + rows * (0.03 + 0.001 * columns) * (fold.classes - 1)),
        )
