"""LightGBM, scored after each number of rounds from one fit, on bins that all trials of a fold share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.models.fast_paths.base import Averages, FastPath, Outcome, PreparedFold
from bayesoptuna.space import Floats

# The scikit-learn wrapper keeps these for itself.
WRAPPERS_OWN = ("n_estimators", "importance_type", "class_weight")
# The bins depend on these settings and no others that a trial may change.
BINNING = ("max_bin", "linear_tree", "categorical_column")


class LightGBMFastPath(FastPath):
    handles = frozenset(
        {
            *("n_estimators", "learning_rate", "num_leaves", "min_child_samples", "reg_lambda"),
            *("colsample_bytree", "subsample", "extra_trees", "max_depth", "max_bin"),
        }
    )
    sweeps = ("n_estimators",)
    sweeps_a_prefix = stops_early = saves_model = takes_weights = True

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        # LightGBM is imported here because it may fail to load, and other models must still work then.
        import lightgbm

        params = {name: value for name, value in model.get_params().items() if name not in WRAPPERS_OWN}
        params["objective"] = "multiclass" if fold.classes > 2 else "binary" if fold.classes else "regression"
        params["num_class"] = outputs = fold.classes if fold.classes > 2 else 1
        binned = fold.remember(
            ("bins", *(repr(params.get(name)) for name in BINNING)),
            lambda: lightgbm.Dataset(fold.x_fit, fold.y_fit, weight=fold.weights, params=params).construct(),
        )
        booster, (rows, columns) = lightgbm.Booster(params, binned), fold.x_fit.shape
        work = round_work(rows, columns, outputs, model.num_leaves)
        raw, rounds, trees = np.zeros((len(fold.x_score), outputs)), 0, 0
        for size in sweep["n_estimators"]:
            for done in range(rounds, size):
                fold.on_progress(done / sweep["n_estimators"][-1])
                booster.update()
            # A round that finds no split adds no tree, so the booster may hold fewer than `size`.
            if added := booster.current_iteration() - trees:
                raw += np.reshape(
                    booster.predict(fold.x_score, trees, added, raw_score=True, num_threads=1), raw.shape
                )
            rounds, trees = size, trees + added
            save_model = partial(booster.model_to_string, trees)
            yield Outcome(_prediction(raw, fold.classes), size * work, save_model=save_model)


@contextmanager
def restoring(model: Any, saved_model: str) -> Iterator[None]:
    """A context in which fitting `model` takes one round. Afterwards it has the saved trees in place of that one."""
    unfitted = getattr(model, "regressor", model)
    rounds, unfitted.n_estimators = unfitted.n_estimators, 1
    yield
    fitted = getattr(model, "regressor_", model)
    fitted.n_estimators = unfitted.n_estimators = rounds
    fitted.booster_.model_from_string(saved_model)


def round_work(rows: int, columns: int, outputs: int, leaves: int) -> float:
    """The work of one round, which grows a tree for each output."""
    return outputs * (leaves * (2 + 0.3 * columns) + rows * (0.04 + 0.003 * columns))


def _prediction(raw: Floats, classes: int) -> Averages:
    if classes > 2:
        return Averages(softmax(raw, axis=1))
    return Averages(
        np.column_stack([1 - expit(raw[:, 0]), expit(raw[:, 0])]) if classes else raw[:, 0].copy()
    )
