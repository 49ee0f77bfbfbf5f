"""Support vector machines, nearest neighbours and neural networks."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from bayesoptuna.models.families.base import MANY_ROWS, Family, Shape, in_target_units, rounded, table_of
from bayesoptuna.models.fast_paths.kernels import KernelFastPath
from bayesoptuna.models.fast_paths.neighbours import NeighboursFastPath
from bayesoptuna.space import Params, ParamSpec


class SupportVectors(Family):
    fast_path, predicts_from_rows = KernelFastPath(), True
    start_candidates = table_of(
        "C gamma",
        (10, 0.3),
        (3, 1.2),
        (10, 0.04),
        (50, 1.0),
        (10, 3.0),
        (1, 0.5),
        (100, 0.1),
        (3, 0.4),
        (1, 0.1),
    )
    large_settings = table_of("C gamma", (30, 0.6), (8, 2.5), (5, 8.0), (150, 2.0), (8, 0.3))

    def settings_for_many_rows(self, shape: Shape) -> tuple[Params, ...]:
        # On a noisy target, a large C and gamma make a regression both slow and poor.
        if shape.rows >= MANY_ROWS and not shape.classes:
            return table_of("C gamma", (2, 1.5), (8, 0.3), (3, 6.0), (30, 0.6))
        return super().settings_for_many_rows(shape)

    def scaled(self, settings: Params, shape: Shape) -> Params:
        return {
            "kernel": "rbf",
            "C": settings["C"] * shape.target_deviation,
            "gamma": settings["gamma"] / shape.columns,
        }

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("kernel", "categorical", choices=["rbf", "linear", "poly", "sigmoid"]),
            in_target_units("C", 0.01, 1000, shape),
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
        return cap | {"C": rounded(scale), "epsilon": rounded(scale / 10), "tol": rounded(scale / 1000)}

    def typical_work(self, shape: Shape) -> float:
        # A regression has two variables for each row. Each pair of classes has a column in the decision function.
        kernel = shape.rows**2 * (0.02 + 0.001 * shape.columns) * (1 if shape.classes else 2)
        return 500 + kernel + 0.01 * shape.rows * shape.classes**2

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        # About half the rows are support vectors.
        return shape.rows / 2 * (0.07 + 0.0007 * shape.columns)


class Neighbours(Family):
    fast_path, predicts_from_rows = NeighboursFastPath(), True
    start_candidates = table_of(
        "n_neighbors weights", (7, "distance"), (1, "uniform"), (20, "uniform"), (3, "distance")
    )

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

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        return 5 + shape.rows * (0.003 + 1e-4 * shape.columns)


class Network(Family):
    """A multi-layer perceptron with one hidden layer."""

    encodings = ("compressed", "scaled", "splines")
    is_unit_free = needs_scaled_target = True
    start_candidates = table_of(
        "hidden_layer_sizes alpha activation",
        (32, 1.0, "relu"),
        (64, 0.01, "relu"),
        (16, 10.0, "relu"),
        (32, 0.3, "tanh"),
    )

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("hidden_layer_sizes", "int", 4, 256, log=True),
            ParamSpec("alpha", "float", 1e-4, 100.0, log=True),
            ParamSpec("activation", "categorical", choices=["relu", "tanh"]),
        ]

    def fixed(self, shape: Shape) -> Params:
        # Adam's steps have a fixed size, so it would never reach a target in large units.
        return {"solver": "lbfgs", "max_iter": 100 if shape.rows < MANY_ROWS else 200}

    def typical_work(self, shape: Shape) -> float:
        return int(self.fixed(shape)["max_iter"]) * (
            300 + shape.rows * (0.4 + 0.008 * (shape.columns + shape.classes))
        )

    def relative_work(self, settings: Params) -> float:
        return 0.4 + 0.6 * float(np.sum(settings.get("hidden_layer_sizes", 100))) / 32

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        return _forward_work(shape, np.ravel(settings["hidden_layer_sizes"]).tolist())


class DeepNetwork(Family):
    """A multi-layer perceptron with two hidden layers, fitted in batches. `hidden_layer_sizes` is the first one's."""

    encodings = Network.encodings
    is_unit_free = needs_scaled_target = True
    start_candidates = table_of("hidden_layer_sizes alpha max_iter", (64, 0.03, 30), (128, 0.3, 30))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("hidden_layer_sizes", "int", 16, 512, log=True),
            ParamSpec("alpha", "float", 1e-4, 10.0, log=True),
            ParamSpec("learning_rate_init", "float", 3e-4, 1e-2, log=True),
            ParamSpec("max_iter", "int", 10, 200, log=True),
        ]

    def fixed(self, shape: Shape) -> Params:
        return {"batch_size": _batch(shape), "learning_rate_init": 0.003, "max_iter": 30}

    def wrapped(self, model: Any) -> Any:
        width = model.hidden_layer_sizes
        return model.set_params(hidden_layer_sizes=(width, width // 2)) if isinstance(width, int) else model

    def typical_work(self, shape: Shape) -> float:
        return 30 * epoch_work(shape, 100)

    def relative_work(self, settings: Params) -> float:
        width = float(np.max(settings.get("hidden_layer_sizes", 100)))
        return float(settings.get("max_iter", 30) / 30 * (0.4 + 0.6 * (width / 100) ** 1.5))

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        width = int(np.max(settings["hidden_layer_sizes"]))
        return _forward_work(shape, [width, width // 2])


def _forward_work(shape: Shape, widths: list[int]) -> float:
    weights = sum(one * other for one, other in pairwise([shape.columns, *widths, shape.outputs]))
    return 0.2 + 0.003 * sum(widths) + 0.00005 * weights


def epoch_work(shape: Shape, width: int) -> float:
    """The work of one pass of a `DeepNetwork` over the rows."""
    weights = width * (shape.columns + width / 2 + shape.outputs / 2)
    return shape.rows / _batch(shape) * (330 + 0.008 * weights) + shape.rows * (
        0.008 * width + 0.00015 * weights
    )


def _batch(shape: Shape) -> int:
    return int(np.clip(1.5 * math.sqrt(shape.rows), min(32, shape.rows), 512))
