"""Loads a saved model.

One that scikit-learn 1.9 saved is migrated to 1.10, and predicts as it did. Between any other two versions, only its
settings are trusted.
"""

import inspect
import mmap
import re
import sys
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import sklearn
from joblib.numpy_pickle import NumpyUnpickler
from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from bayesoptuna.common.errors import InputError
from bayesoptuna.models.threads import FORESTS

# What scikit-learn 1.10 sets on a tree or a forest that is fitted without categorical columns.
NO_CATEGORIES = dict.fromkeys(
    ("is_categorical_", "_categorical_counts", "_categorical_encoder", "_preprocessor")
)


# The versions of scikit-learn, saved and installed, between which a fitted model is migrated.
MIGRATED = ("1.9", "1.10")


class StaleModelError(InputError):
    """Another version of scikit-learn saved the model. `model` has its settings, but must be fitted again."""

    def __init__(self, folder: Path, saved_by: str, model: Pipeline) -> None:
        self.reason = f"scikit-learn {saved_by} saved the model, and this is {sklearn.__version__}"
        super().__init__(f"The model in {folder} cannot be used: {self.reason}.")
        self.model = model


def load_model(path: Path) -> Pipeline:
    with path.open("rb") as file:
        try:
            saved_by = _version_in(file)
            unpickler = _unpickler_for(_minor(saved_by), _minor(sklearn.__version__))
            with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
                model = unpickler(str(path), file, ensure_native_byte_order=True).load()
        except Exception as error:
            raise InputError(
                f"The model in {path.parent} cannot be loaded ({type(error).__name__}: {error}). The file may be"
                " damaged, or need the Python and the libraries that saved it."
            ) from error
    for estimator in _estimators_in(model):
        _migrate(estimator)
    if unpickler is _SettingsUnpickler:
        raise StaleModelError(path.parent, saved_by, model)
    return model


def is_of_installed_version(path: Path) -> bool:
    """Whether the estimators in this pickle were saved by the installed scikit-learn, give or take a patch."""
    with path.open("rb") as file:
        return _minor(_version_in(file)) == _minor(sklearn.__version__)


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _unpickler_for(saved: str, installed: str) -> Any:
    if (saved, installed) == MIGRATED:
        from bayesoptuna.models.stored_trees import TreeUnpickler

        return TreeUnpickler
    return NumpyUnpickler if saved == installed else _SettingsUnpickler


def _version_in(file: BinaryIO) -> str:
    """The version that scikit-learn writes into each estimator's pickle. Unpickling may fail before it gets there."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(b"_sklearn_version")
        found = re.search(rb"\d+\.\d+\.\w+", content[start : start + 60]) if start >= 0 else None
    return found[0].decode() if found else sklearn.__version__


class _SettingsUnpickler(NumpyUnpickler):  # type: ignore[misc]
    """Leaves out scikit-learn's compiled objects, and whatever has moved. They are part of a fit, not of its settings."""

    def find_class(self, module: str, name: str) -> Any:
        try:
            found = super().find_class(module, name)
        except ImportError, AttributeError:
            if module.startswith(("sklearn.", "_")):
                return _LeftOut
            raise
        is_compiled = not str(getattr(sys.modules.get(module), "__file__", "")).endswith(".py")
        return _LeftOut if module.startswith(("sklearn.", "_loss")) and is_compiled else found


class _LeftOut:
    def __init__(self, *_arguments: object) -> None:
        pass

    def __setstate__(self, _state: object) -> None:
        pass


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
    if isinstance(estimator, (BaseDecisionTree, *FORESTS)) and "n_outputs_" in state:
        defaults = defaults | NO_CATEGORIES
    state |= {name: value for name, value in defaults.items() if not hasattr(estimator, name)}


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: found.default for name, found in inspect.signature(kind).parameters.items()}
