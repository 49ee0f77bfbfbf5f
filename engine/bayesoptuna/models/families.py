"""What a classifier and a regressor of one kind share: the space, the fixed settings and the cost."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from bayesoptuna.errors import InputError
from bayesoptuna.models.shortcuts.base import Shortcut
from bayesoptuna.models.shortcuts.kernels import KernelShortcut
from bayesoptuna.models.shortcuts.linear import LogisticShortcut, RidgeShortcut
from bayesoptuna.models.shortcuts.neighbours import NeighboursShortcut
from bayesoptuna.models.shortcuts.trees import BoostingShortcut, ForestShortcut
from bayesoptuna.space import Params, ParamSpec

# From here on, flexible models start better than cautious ones.
MANY_ROWS = 1500


@dataclass(frozen=True)
class Shape:
    """What a model is fitted on: the smallest training fold, after preprocessing.

    It `has_ties` if rows repeat, or if every column is coarse, so that distances between rows often come out equal.
    """

    rows: int
    columns: int
    classes: int = 0
    target_deviation: float = 1.0
    has_ties: bool = False


class Family(ABC):
    shortcut: ClassVar[Shortcut | None] = None

    @abstractmethod
    def space(self, shape: Shape | None) -> list[ParamSpec]:
        """The default space, fitted to the data if there is any."""

    def fixed(self, shape: Shape) -> Params:
        """Where the untuned model differs from scikit-learn's defaults."""
        return {}

    def starts(self, shape: Shape) -> list[Params]:
        """Cheap settings of which one tends to do well, as changes to the untuned model."""
        return [{}]

    @abstractmethod
    def typical_work(self, shape: Shape) -> float:
        """What to expect of one fit, in units of very roughly a microsecond."""


class SupportVectors(Family):
    shortcut = KernelShortcut()

    def starts(self, shape: Shape) -> list[Params]:
        settings = ((10, 0.3), (3, 1.2), (10, 0.04), (50, 1.0), (10, 3.0))
        if shape.rows >= MANY_ROWS:
            settings = ((8, 2.5), (30, 0.6), (5, 10.0), (150, 2.0), (1, 0.4))
        return [
            {"kernel": "rbf", "C": c * shape.target_deviation, "gamma": gamma / shape.columns}
            for c, gamma in settings
        ]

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


class Forest(Family):
    shortcut = ForestShortcut()

    def starts(self, shape: Shape) -> list[Params]:
        settings = ((30, 32, 3, 0.65), (60, 8, 1, 0.2), (60, 32, 1, 0.4), (60, 8, 1, 0.65), (30, 4, 1, 0.5))
        if shape.rows >= MANY_ROWS:
            settings = (
                (20, 32, 1, 0.35),
                (20, 32, 1, 0.65),
                (20, 16, 4, 0.5),
                (30, 32, 1, 0.15),
                (20, 8, 8, 0.5),
            )
        # Among very many columns, a split that tries a fixed share of them is slow and no better.
        columns = min(shape.columns, 6 * math.sqrt(shape.columns))
        return [
            {
                "n_estimators": trees,
                "max_depth": depth,
                "min_samples_leaf": leaf,
                "max_features": max(1, round(share * columns)),
            }
            for trees, depth, leaf, share in settings
        ]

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


class Boosting(Family):
    shortcut = BoostingShortcut()

    def starts(self, shape: Shape) -> list[Params]:
        settings = ((40, 0.25, 2), (60, 0.12, 4), (80, 0.25, 1), (100, 0.06, 2), (50, 0.25, 6))
        if shape.rows >= MANY_ROWS:
            settings = ((30, 0.35, 4), (30, 0.22, 7), (50, 0.3, 2), (60, 0.12, 5), (60, 0.12, 8))
        return [
            {"n_estimators": trees, "learning_rate": rate, "max_depth": depth}
            for trees, rate, depth in settings
        ]

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("n_estimators", "int", 10, 300, log=True),
            ParamSpec("learning_rate", "float", 0.01, 0.5, log=True),
            ParamSpec("max_depth", "int", 1, 8),
        ]

    def typical_work(self, shape: Shape) -> float:
        trees = 100 * (shape.classes if shape.classes > 2 else 1)
        return trees * (700 + 0.25 * shape.rows * shape.columns)


class Neighbours(Family):
    shortcut = NeighboursShortcut()

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("n_neighbors", "int", 1, min(50, shape.rows) if shape else 50, log=True),
            ParamSpec("weights", "categorical", choices=["uniform", "distance"]),
        ]

    def fixed(self, shape: Shape) -> Params:
        # Brute force is quicker past 15 columns, but how it breaks ties depends on the number of threads.
        algorithm = "kd_tree" if shape.columns <= 15 or shape.has_ties else "brute"
        return {"n_neighbors": min(5, shape.rows), "algorithm": algorithm}

    def typical_work(self, shape: Shape) -> float:
        return 1000 + shape.rows**2 * (3e-4 + 2e-5 * shape.columns)


class Logistic(Family):
    shortcut = LogisticShortcut()

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [ParamSpec("C", "float", 1e-4, 1e4, log=True)]

    def fixed(self, shape: Shape) -> Params:
        return {"max_iter": 1000}

    def starts(self, shape: Shape) -> list[Params]:
        # Many rows for each column need little regularisation.
        values = (30.0, 1.0, 3000.0, 0.05) if shape.rows > 100 * shape.columns else (1.0, 0.1, 20.0, 0.02)
        return [{"C": c} for c in values]

    def typical_work(self, shape: Shape) -> float:
        return 50 * (100 + shape.rows * (0.03 + 0.001 * shape.columns) * max(1, shape.classes - 1))


class RidgePenalty(Family):
    shortcut = RidgeShortcut()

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


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
