"""Checks a fast path that uses scikit-learn's private code, under a version that the tests have not seen."""

from functools import cache
from typing import Any

import numpy as np
import sklearn
from sklearn.base import is_classifier

from bayesoptuna.models.fast_paths.base import FastPath, PreparedFold

TESTED_VERSION = "1.10."
ROWS, TREES = 200, 4


def can_be_used(fast_path: FastPath, kind: type) -> bool:
    """Whether the fast path may stand in for models of this kind."""
    return (
        not fast_path.uses_private_code
        or sklearn.__version__.startswith(TESTED_VERSION)
        or agrees(fast_path, kind)
    )


@cache
def agrees(fast_path: FastPath, kind: Any) -> bool:
    """Whether it gives the public estimator's predictions on a small table, without any error."""
    try:
        return all(
            _agrees_on(fast_path, kind, classes) for classes in ((2, 3) if is_classifier(kind()) else (0,))
        )
    except Exception:
        return False


def _agrees_on(fast_path: FastPath, kind: Any, classes: int) -> bool:
    x = np.random.default_rng(0).normal(size=(ROWS, 4))
    amounts = x[:, 0] + x[:, 1] * x[:, 2]
    y = np.digitize(amounts, [-0.5, 0.5][: classes - 1]) if classes else amounts
    (size,) = fast_path.sweeps
    settings = {size: TREES, "random_state": 0}
    fold = PreparedFold(x, y, -x, classes, lambda _key, make: make())
    ours = next(fast_path.outcomes(kind(**settings), fold, {size: [TREES]})).prediction
    public = kind(**settings).fit(x, y)
    found, expected = (
        (ours.probabilities(), public.predict_proba(-x)) if classes else (ours.point(), public.predict(-x))
    )
    return bool(np.allclose(found, expected, rtol=0, atol=1e-9))
