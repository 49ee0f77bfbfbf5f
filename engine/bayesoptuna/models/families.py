"""What a classifier and a regressor of one kind share: the space, the fixed settings and the cost."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesoptuna.errors import InputError
from bayesoptuna.space import Params, ParamSpec


@dataclass(frozen=True)
class Shape:
    """What a model is fitted on: the smallest training fold, after preprocessing."""

    rows: int
    columns: int
    classes: int = 0
    target_deviation: float = 1.0


class Family(ABC):
    @abstractmethod
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        """The default space, fitted to the data if there is any."""

    def fixed(self, shape: Shape) -> Params:
        """Where the untuned model differs from scikit-learn's defaults."""
        return {}

    @abstractmethod
    def typical_work(self, shape: Shape) -> float:
        """What to expect of one fit, in the units of `work`."""

    def work(self, fitted: Any, shape: Shape) -> float:
        """What one fit took, counted from the model itself in units of very roughly a microsecond."""
        return self.typical_work(shape)


class SupportVectors(Family):
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        scale = shape.target_deviation if shape else 1.0
        return [
            ParamSpec("kernel", "categorical", choices=["rbf", "linear", "poly", "sigmoid"]),
            ParamSpec("C", "float", _rounded(0.01 * scale), _rounded(1000 * scale), log=True),
            ParamSpec("gamma", "float", 1e-4, 10.0, log=True, when={"kernel": ["rbf", "poly", "sigmoid"]}),
            ParamSpec("degree", "int", 2, 5, when={"kernel": ["poly"]}),
            ParamSpec("coef0", "float", -1.0, 1.0, when={"kernel": ["poly", "sigmoid"]}),
        ]

    def fixed(self, shape: Shape) -> Params:
        # Without a cap, a few corners of the space run for minutes where the rest take milliseconds.
        cap = {"max_iter": 10_000 + 10 * shape.rows}
        if shape.classes:
            return cap
        scale = shape.target_deviation
        return cap | {"C": _rounded(scale), "epsilon": _rounded(scale / 10), "tol": _rounded(scale / 1000)}

    def typical_work(self, shape: Shape) -> float:
        return 500 + shape.rows**2 * (0.02 + 0.001 * shape.columns)

    def work(self, fitted: Any, shape: Shape) -> float:
        kernel_values = len(fitted.support_) * shape.rows
        steps = float(np.sum(fitted.n_iter_)) * shape.rows / max(1, shape.classes / 2)
        return 500 + kernel_values * (0.02 + 0.001 * shape.columns) + 0.003 * steps


class Forest(Family):
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        # As a count of columns, two different values are never the same forest.
        share = ParamSpec("max_features", "float", 0.05, 1.0)
        leaf = min(20, max(1, shape.rows // 8)) if shape else 20
        return [
            ParamSpec("n_estimators", "int", 10, 300, log=True),
            ParamSpec("max_depth", "int", 2, 32, log=True),
            ParamSpec("min_samples_split", "int", 2, max(2, leaf), log=True),
            ParamSpec("min_samples_leaf", "int", 1, leaf, log=True),
            ParamSpec("max_features", "int", 1, shape.columns, log=True) if shape else share,
        ]

    def typical_work(self, shape: Shape) -> float:
        return 100 * (700 + 0.05 * shape.rows * math.log2(shape.rows + 1) * math.sqrt(shape.columns))

    def work(self, fitted: Any, shape: Shape) -> float:
        return _tree_work(fitted.estimators_)


class Boosting(Family):
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("n_estimators", "int", 10, 300, log=True),
            ParamSpec("learning_rate", "float", 0.01, 0.5, log=True),
            ParamSpec("max_depth", "int", 1, 8),
        ]

    def typical_work(self, shape: Shape) -> float:
        trees = 100 * (shape.classes if shape.classes > 2 else 1)
        return trees * (700 + 0.25 * shape.rows * shape.columns)

    def work(self, fitted: Any, shape: Shape) -> float:
        return _tree_work(fitted.estimators_.ravel())


class Neighbours(Family):
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("n_neighbors", "int", 1, min(50, shape.rows) if shape else 50, log=True),
            ParamSpec("weights", "categorical", choices=["uniform", "distance"]),
        ]

    def fixed(self, shape: Shape) -> Params:
        return {"n_neighbors": min(5, shape.rows)}

    def typical_work(self, shape: Shape) -> float:
        return 1000 + shape.rows**2 * (3e-4 + 2e-5 * shape.columns)


class Logistic(Family):
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [ParamSpec("C", "float", 1e-4, 1e4, log=True)]

    def fixed(self, shape: Shape) -> Params:
        return {"max_iter": 1000}

    def typical_work(self, shape: Shape) -> float:
        return 50 * self._step_work(shape)

    def work(self, fitted: Any, shape: Shape) -> float:
        return 1000 + float(np.max(fitted.n_iter_)) * self._step_work(shape)

    def _step_work(self, shape: Shape) -> float:
        return 100 + shape.rows * (0.03 + 0.001 * shape.columns) * max(1, shape.classes - 1)


class RidgePenalty(Family):
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [ParamSpec("alpha", "float", 1e-4, 1e4, log=True)]

    def typical_work(self, shape: Shape) -> float:
        return 1000 + 1e-4 * shape.rows * shape.columns * (50 + min(shape.rows, shape.columns))


class Unknown(Family):
    """A user's own estimator."""

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        raise InputError("An estimator of your own needs a `space`: the parameters to search.", "space")

    def typical_work(self, shape: Shape) -> float:
        return 100_000


def _tree_work(trees: Any) -> float:
    """Each split sorts its node's rows once for every column that it considers."""
    splits = (tree.tree_.n_node_samples[tree.tree_.children_left >= 0].sum() for tree in trees)
    return float(700 * len(trees) + 0.05 * trees[0].max_features_ * sum(splits))


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
