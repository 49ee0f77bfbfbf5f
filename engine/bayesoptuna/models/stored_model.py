"""Loads a saved model. One that scikit-learn 1.9 saved, as in release 0.1.0, is migrated and predicts as it did."""

import inspect
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from joblib.numpy_pickle import NumpyUnpickler
from sklearn.base import BaseEstimator
from sklearn.ensemble._forest import BaseForest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, Tree

from bayesoptuna.common.errors import InputError

# What scikit-learn 1.10 sets on a tree or a forest that is fitted without categorical columns.
NO_CATEGORIES = dict.fromkeys(
    ("is_categorical_", "_categorical_counts", "_categorical_encoder", "_preprocessor")
)


def load_model(path: Path) -> Pipeline:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Trying to unpickle estimator \w+ from version 1\.9\.")
        try:
            model = _Unpickler(str(path), file, ensure_native_byte_order=True).load()
        except Exception as error:
            raise InputError(
                f"The model in {path.parent} cannot be loaded ({type(error).__name__}: {error}). The file may be"
                " damaged, or need the Python and the libraries that saved it."
            ) from error
    for estimator in _estimators_in(model):
        _migrate(estimator)
    return model


class _Unpickler(NumpyUnpickler):  # type: ignore[misc]
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return _empty_tree if found is Tree else found


def _empty_tree(columns: int, classes: Any, outputs: int, categories: Any = None) -> Any:
    if categories is None:
        return _NumericTree(columns, classes, outputs, np.full(columns, -1))
    return Tree(columns, classes, outputs, categories)


class _NumericTree(Tree):  # type: ignore[misc]
    """A tree whose stored nodes lack the fields for categories. It is saved again as a plain `Tree`."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = state["nodes"]
        nodes = np.zeros(len(stored), NODE_DTYPE)
        nodes[list(stored.dtype.names)] = stored
        # A split on a number is of kind 0.
        nodes["split_kind"][stored["left_child"] == TREE_LEAF] = -1
        super().__setstate__(state | {"nodes": nodes})


def _estimators_in(value: Any) -> Iterator[Any]:
    """scikit-learn's own estimators within a value, at any depth."""
    if isinstance(value, BaseEstimator) and type(value).__module__.startswith("sklearn."):
        yield value
        yield from _estimators_in(list(vars(value).values()))
    elif isinstance(value, dict):
        yield from _estimators_in(list(value.values()))
    elif isinstance(value, np.ndarray) and value.dtype == object:
        yield from _estimators_in(value.ravel().tolist())
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _estimators_in(item)


def _migrate(estimator: Any) -> None:
    """Give an estimator the attributes that it lacks. One that lacks none is unchanged."""
    kind: type = type(estimator)
    state, defaults = vars(estimator), _defaults(kind)
    if isinstance(estimator, LogisticRegression) and "alpha" not in state:
        state |= {"alpha": 1 / state["C"], "C": defaults["C"]}
        # Giving these two at all is now deprecated.
        state |= {
            name: defaults[name]
            for name, usual in (("dual", False), ("intercept_scaling", 1))
            if state[name] == usual
        }
    if isinstance(estimator, BaseDecisionTree | BaseForest) and "n_outputs_" in state:
        defaults = defaults | NO_CATEGORIES
    state |= {name: value for name, value in defaults.items() if not hasattr(estimator, name)}


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: found.default for name, found in inspect.signature(kind).parameters.items()}
