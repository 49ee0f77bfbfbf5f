"""The settings from which a portfolio is chosen, each sized to the table and to the work that a fit may take."""

import math
from dataclasses import replace

import numpy as np

from bayesoptuna.automl.work_budget import FitAllowance
from bayesoptuna.models.encodings import STRONGEST_COLUMNS
from bayesoptuna.models.families.base import Shape
from bayesoptuna.models.families.kernel_knn_mlp import epoch_work
from bayesoptuna.models.fast_paths.lightgbm import round_work
from bayesoptuna.models.pipeline_builder import ENCODING, TARGET
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.space import PIPELINE, Params

# Boosting gets its largest allowance for up to `ENOUGH_ROUNDS`. With few rounds, they sum to `TOTAL_RATE`.
FEWEST_ROUNDS, USEFUL_ROUNDS, ENOUGH_ROUNDS, MOST_ROUNDS = 10, 150, 300, 1500
TOTAL_RATE, LARGEST_RATE = 20, 0.35
# If 150 rounds on all folds take more than `SLOW_WORK`, a search begins with a fit of `QUICK_WORK`.
SLOW_WORK, QUICK_WORK = 1.5e6, 3e5
# From this many rows on, drawing rows for each round costs a sixth of the time and gains nothing.
ROWS_WITHOUT_BAGGING = 50_000
FEWEST_EPOCHS, MOST_EPOCHS = 12, 40
QUICK, FIRST, SPARSE = "quick boosting", "boosting", "sparse linear"
# Histogram boosting's names for LightGBM's parameters, for when it stands in.
STAND_IN = {
    "n_estimators": "max_iter",
    "num_leaves": "max_leaf_nodes",
    "min_child_samples": "min_samples_leaf",
    "reg_lambda": "l2_regularization",
    "colsample_bytree": "max_features",
}
STAND_IN_ROUNDS = 200


def candidates(pipelines: PipelineSpace, allowance: FitAllowance, folds: int) -> dict[str, Params | None]:
    """Each candidate's point by its name, or None if it does not suit the table. The names are always the same."""
    booster, shape = pipelines.default_builder.chosen.name, pipelines.default_builder.table_shape
    points: dict[str, Params | None] = {}
    # On a very wide table, boosting on all columns may get through too few rounds to be of use.
    selects = "strongest" in pipelines.default_builder.preparations[ENCODING] and (
        allowance.usual < USEFUL_ROUNDS * round_work(shape.rows, shape.columns, shape.outputs, _leaves(shape))
    )
    selected = _settings(replace(shape, columns=STRONGEST_COLUMNS), booster, allowance) if selects else {}
    for name, (model, settings) in _settings(shape, booster, allowance).items():
        builder = pipelines.builder(model)
        if selects and model == booster and ENCODING not in settings:
            settings = selected[name][1] | {ENCODING: "strongest"}
        if model.startswith("Hist"):
            settings = {STAND_IN.get(key, key): value for key, value in settings.items()}
            settings["max_iter"] = min(settings["max_iter"], STAND_IN_ROUNDS)
        start = builder.start(settings)
        is_offered = builder.can_fit(builder.chosen) and all(
            settings[key] in choices for key, choices in builder.preparations.items() if key in settings
        )
        is_sized = model == booster and (not selects or settings[ENCODING] == "strongest")
        is_affordable = is_sized or builder.typical_work(start) <= allowance.most
        points[name] = (
            {PIPELINE: model, **builder.defaults(), **start} if is_offered and is_affordable else None
        )
    if 150 * folds * round_work(shape.rows, shape.columns, shape.outputs, _leaves(shape)) < SLOW_WORK:
        points[QUICK] = None
    return points


def _leaves(shape: Shape) -> int:
    return int(np.clip(0.33 * math.sqrt(shape.rows / math.sqrt(shape.outputs)), 6, 96))


def _settings(shape: Shape, booster: str, allowance: FitAllowance) -> dict[str, tuple[str, Params]]:
    kind, leaves = "Classifier" if shape.classes else "Regressor", _leaves(shape)
    # Larger steps keep the number of rounds affordable on a larger table.
    speed = float(np.clip((shape.rows * shape.outputs / 5000) ** 0.25, 1, 2.5))

    def boosting(
        rate: float, leaves: int, smallest_leaf: int, work: FitAllowance = allowance, **others: object
    ) -> tuple[str, Params]:
        each = round_work(shape.rows, shape.columns, shape.outputs, leaves)
        # Where classes are separable, the loss falls for ever, so only this limit ends the fit.
        affordable = max(work.usual / each, min(ENOUGH_ROUNDS, work.most / each))
        rounds = int(np.clip(affordable, FEWEST_ROUNDS, MOST_ROUNDS))
        settings = {
            "n_estimators": rounds,
            "learning_rate": round(min(LARGEST_RATE, max(rate * speed, TOTAL_RATE / rounds)), 3),
            "num_leaves": leaves,
            "min_child_samples": smallest_leaf,
            "reg_lambda": 1.0,
            "colsample_bytree": 0.7,
            "subsample": 0.8 if shape.rows < ROWS_WITHOUT_BAGGING else 1.0,
            # On few rows, or many classes, most of the time goes into scanning the bins.
            "max_bin": 63 if shape.rows < 5000 * shape.outputs else 255,
        }
        return booster, settings | others

    def linear(penalty: float, encoding: str, **others: object) -> tuple[str, Params]:
        settings = {"C": 1 / penalty, "alpha": penalty, ENCODING: encoding, **others}
        return "LogisticRegression" if shape.classes else "Ridge", settings

    def forest(stem: str, smallest_leaf: int, columns: float) -> tuple[str, Params]:
        settings = {
            "n_estimators": 60,
            "max_depth": 32,
            "min_samples_leaf": smallest_leaf,
            "max_features": columns,
        }
        return f"{stem}{kind}", settings

    def network(width: int, alpha: float, activation: str, **others: object) -> tuple[str, Params]:
        return f"MLP{kind}", {"hidden_layer_sizes": width, "alpha": alpha, "activation": activation, **others}

    def deep(width: int, alpha: float, encoding: str) -> tuple[str, Params]:
        epochs = int(np.clip(allowance.usual / epoch_work(shape, width), FEWEST_EPOCHS, MOST_EPOCHS))
        settings = {"hidden_layer_sizes": width, "alpha": alpha, "max_iter": epochs, ENCODING: encoding}
        return f"DeepMLP{kind}", settings

    def kernel(cost: float, gamma: float) -> tuple[str, Params]:
        return "SVC" if shape.classes else "SVR", {"C": cost, "gamma": gamma, ENCODING: "compressed"}

    random_splits = {"extra_trees": True, "reg_lambda": 3.0, "colsample_bytree": 0.9}
    return {
        QUICK: boosting(0.2, min(leaves, 31), 20, FitAllowance(QUICK_WORK, QUICK_WORK)),
        FIRST: boosting(0.06, leaves, 10),
        SPARSE: linear(0.3 if shape.classes else 3, "sparse"),
        "splines": linear(2, "splines"),
        "boosting with random splits": boosting(0.1, max(4, leaves * 2 // 3), 3, allowance, **random_splits),
        "extra trees": forest("ExtraTrees", 1, 0.6),
        "boosting on the logarithm": boosting(0.06, leaves, 10, target="log"),
        "network": network(32, 3.0, "relu"),
        "linear": linear(10, "compressed"),
        "linear on the logarithm": linear(10, "compressed", **{TARGET: "log"}),
        "boosting with linear leaves": boosting(0.08, max(4, leaves // 3), 30, encoding="compressed"),
        "rotated boosting": boosting(0.06, leaves, 10, encoding="rotated"),
        "kernel": kernel(15, 0.6),
        "boosting on products": boosting(0.06, leaves, 10, encoding="products"),
        "network on splines": network(24, 3.0, "relu", encoding="splines"),
        "shallow boosting": boosting(0.08, 4, 10, colsample_bytree=0.5),
        "deep boosting": boosting(0.04, min(128, 3 * leaves), 3, reg_lambda=10.0, colsample_bytree=0.5),
        "tanh network": network(32, 0.5, "tanh"),
        "deep network": deep(128, 0.03, "compressed"),
        "penalised deep network": deep(64, min(2.0, 600 / shape.rows), "compressed"),
        "weakly penalised linear": linear(0.1, "scaled"),
        "smooth kernel": kernel(1.5, 0.3),
        "random forest": forest("RandomForest", 3, 0.33),
        "smooth extra trees": forest("ExtraTrees", 4, 0.9),
        "neighbours": (
            f"KNeighbors{kind}",
            {"n_neighbors": 12, "weights": "distance", ENCODING: "compressed"},
        ),
        "boosting on all columns": boosting(0.06, leaves, 4, colsample_bytree=1.0, max_bin=255),
    }
