"""Lets a fit use several threads, where the fitted model does not depend on their number."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from joblib import parallel_config
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from threadpoolctl import threadpool_limits

# On fewer rows, threads spend as long waiting for each other as they save.
FEWEST_ROWS = 10_000
FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)


def fitting_threads(model: Any, rows: int, threads: int) -> AbstractContextManager[Any]:
    """A context in which to fit the model. Do not predict in it: a forest would add up its trees in any order."""
    model = getattr(model, "regressor", model)
    if threads > 1 and rows >= FEWEST_ROWS:
        if isinstance(model, FORESTS):
            return parallel_config("threading", n_jobs=threads)  # type: ignore[no-any-return]
        # LightGBM's linear leaves are summed by thread, even when it is `deterministic`.
        if getattr(model, "deterministic", False) and not getattr(model, "linear_tree", False):
            return threadpool_limits(threads, "openmp")  # type: ignore[no-any-return]
    return nullcontext()
