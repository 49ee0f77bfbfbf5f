"""The trials that a search of all models begins with. They were chosen to complement each other in an ensemble."""

import math
from collections.abc import Iterator

import numpy as np

from bayesoptuna.models.families.base import Shape
from bayesoptuna.models.fast_paths.lightgbm import round_work
from bayesoptuna.models.pipeline_builder import ENCODING, TARGET
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.space import PIPELINE, Params

# A start is left out if it is expected to cost more than this many fits of the first, and more than `CHEAP_WORK`.
MOST_RELATIVE_WORK, CHEAP_WORK = 2.5, 6e5
# The most work for one fit of a boosting start.
BOOSTING_WORK = 1.5e6
# Histogram boosting's names for LightGBM's parameters, for when it stands in.
STAND_IN = {
    "n_estimators": "max_iter",
    "num_leaves": "max_leaf_nodes",
    "min_child_samples": "min_samples_leaf",
    "reg_lambda": "l2_regularization",
    "colsample_bytree": "max_features",
}


def portfolio(pipelines: PipelineSpace) -> list[Params]:
    """The starting points that suit this table, in order. Each names only some of its pipeline's parameters."""
    booster, points = pipelines.default_builder, []
    limit = max(CHEAP_WORK, MOST_RELATIVE_WORK * booster.typical_work())
    for name, settings in _starts(booster.table_shape, booster.chosen.name):
        builder = pipelines.builder(name)
        if name.startswith("Hist"):
            settings = {STAND_IN.get(key, key): value for key, value in settings.items()} | {"max_iter": 200}
        is_offered = all(
            settings[key] in choices for key, choices in builder.preparations.items() if key in settings
        )
        if is_offered and (
            name == booster.chosen.name or builder.typical_work(builder.start(settings)) <= limit
        ):
            points.append({PIPELINE: name, **builder.defaults(), **builder.start(settings)})
    return points


def _starts(shape: Shape, booster: str) -> Iterator[tuple[str, Params]]:
    kind = "Classifier" if shape.classes else "Regressor"
    linear = "LogisticRegression" if shape.classes else "Ridge"
    # A larger table needs more leaves, and larger steps to keep the number of rounds affordable.
    leaves = int(np.clip(0.33 * math.sqrt(shape.rows), 6, 96))
    speed = float(np.clip((shape.rows * shape.outputs / 5000) ** 0.25, 1, 2.5))

    def boosting(rate: float, leaves: int, smallest_leaf: int, **others: object) -> tuple[str, Params]:
        # Where classes are separable, the loss falls for ever, so only this limit ends the fit.
        rounds = int(
            np.clip(BOOSTING_WORK / round_work(shape.rows, shape.columns, shape.outputs, leaves), 100, 1500)
        )
        settings = {"n_estimators": rounds, "learning_rate": round(rate * speed, 3), "num_leaves": leaves}
        settings |= {
            "min_child_samples": smallest_leaf,
            "reg_lambda": 1.0,
            "colsample_bytree": 0.7,
            "subsample": 0.8,
        }
        # On few rows, or many classes, most of the time goes into scanning the bins.
        return booster, settings | {"max_bin": 63 if shape.rows < 5000 * shape.outputs else 255} | others

    def penalised(strength: float, encoding: str, **others: object) -> tuple[str, Params]:
        return linear, {"C": 1 / strength, "alpha": strength, ENCODING: encoding, **others}

    network = {"hidden_layer_sizes": 32, "alpha": 3.0, "activation": "relu"}
    yield boosting(0.06, leaves, 10)
    yield penalised(0.3 if shape.classes else 3, "sparse")
    yield penalised(2, "splines")
    yield boosting(0.1, max(4, leaves * 2 // 3), 3, extra_trees=True, reg_lambda=3.0, colsample_bytree=0.9)
    yield (
        f"ExtraTrees{kind}",
        {"n_estimators": 60, "max_depth": 32, "min_samples_leaf": 1, "max_features": 0.6},
    )
    yield boosting(0.06, leaves, 10, **{TARGET: "log"})
    yield f"MLP{kind}", network
    yield penalised(10, "compressed")
    yield penalised(10, "compressed", **{TARGET: "log"})
    yield boosting(0.08, max(4, leaves // 3), 30, **{ENCODING: "compressed"})
    yield boosting(0.06, leaves, 10, **{ENCODING: "rotated"})
    yield "SVC" if shape.classes else "SVR", {"C": 15, "gamma": 0.6, ENCODING: "compressed"}
    yield boosting(0.06, leaves, 10, **{ENCODING: "products"})
    yield f"MLP{kind}", network | {"hidden_layer_sizes": 24, ENCODING: "splines"}
    yield boosting(0.08, 4, 10, colsample_bytree=0.5)
    yield boosting(0.04, min(128, 3 * leaves), 3, reg_lambda=10.0, colsample_bytree=0.5)
    yield f"MLP{kind}", network | {"alpha": 0.5, "activation": "tanh"}
