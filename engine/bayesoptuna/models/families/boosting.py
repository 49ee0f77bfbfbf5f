"""Boosted trees: gradient boosting, LightGBM, XGBoost and AdaBoost."""

import math
from typing import Any, ClassVar

from sklearn.base import is_classifier
from sklearn.ensemble import VotingClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bayesoptuna.models.families.base import Family, Shape, table_of
from bayesoptuna.models.fast_paths.base import FastPath
from bayesoptuna.models.fast_paths.lightgbm import LightGBMFastPath
from bayesoptuna.models.fast_paths.trees import BoostingFastPath, HistogramFastPath
from bayesoptuna.space import Params, ParamSpec

BOOSTING = "n_estimators learning_rate max_depth"
RATE = ParamSpec("learning_rate", "float", 0.01, 0.5, log=True)
LEAF_WISE = (
    (40, 0.15, 10, 10),
    (60, 0.15, 4, 10),
    (40, 0.15, 31, 5),
    (80, 0.06, 8, 20),
    (40, 0.3, 6, 3),
    (120, 0.2, 12, 3),
)


class Boosting(Family):
    encodings, is_unit_free = ("filled",), True
    fast_path = BoostingFastPath()
    start_candidates = table_of(
        BOOSTING, (40, 0.25, 2), (60, 0.12, 4), (80, 0.25, 1), (100, 0.06, 2), (50, 0.25, 6)
    )
    # The best of these is grown further, which pays only at a low learning rate.
    large_settings = table_of(
        BOOSTING, (30, 0.35, 4), (50, 0.12, 6), (120, 0.35, 2), (50, 0.06, 6), (120, 0.06, 8)
    )

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("n_estimators", "int", 10, 300, log=True),
            RATE,
            ParamSpec("max_depth", "int", 1, 8),
        ]

    def typical_work(self, shape: Shape) -> float:
        return 100 * shape.outputs * (700 + 0.25 * shape.rows * shape.columns)

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        return float(0.006 * settings["n_estimators"] * shape.outputs * (settings["max_depth"] or 10))


class Histograms(Family):
    encodings, is_unit_free = ("native", "strongest", "rotated", "products"), True
    fast_path = HistogramFastPath()
    typical_size = ("max_iter", 100)
    names = "max_iter learning_rate max_leaf_nodes min_samples_leaf"
    start_candidates = table_of(names, *LEAF_WISE)
    # Without a penalty, the leaves of a rare class can grow without bound.
    large_settings = table_of(
        f"{names} max_features l2_regularization",
        (80, 0.15, 20, 10, 0.7, 1.0),
        (200, 0.06, 24, 8, 0.6, 2.0),
        (80, 0.12, 96, 8, 0.6, 2.0),
        (200, 0.12, 12, 8, 0.6, 2.0),
        (300, 0.06, 48, 8, 0.6, 2.0),
    )

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("max_iter", "int", 10, 500, log=True),
            RATE,
            ParamSpec("max_leaf_nodes", "int", 3, 128, log=True),
            ParamSpec("min_samples_leaf", "int", 2, 100, log=True),
            ParamSpec("l2_regularization", "float", 1e-3, 30.0, log=True),
            ParamSpec("max_features", "float", 0.2, 1.0),
        ]

    def fixed(self, shape: Shape) -> Params:
        # On a long table, early stopping would hold out rows of its own and choose the number of rounds itself.
        return {"early_stopping": False}

    def for_encoding(self, native_categories: int | None) -> Params:
        return {"categorical_features": list(range(native_categories))} if native_categories else {}

    def typical_work(self, shape: Shape) -> float:
        return 100 * shape.outputs * (1500 + shape.columns * (20 + 0.005 * shape.rows))

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        return float(
            0.012 * settings["max_iter"] * shape.outputs * math.log2(settings["max_leaf_nodes"] or 256)
        )


class LightBoosting(Family):
    fast_path: ClassVar[FastPath | None] = LightGBMFastPath()
    encodings: ClassVar[tuple[str, ...]] = ("native", "strongest", "rotated", "products", "compressed")
    is_unit_free = True
    names = "n_estimators learning_rate num_leaves min_child_samples"
    start_candidates = table_of(names, *LEAF_WISE)
    large_settings = table_of(
        f"{names} colsample_bytree subsample reg_lambda extra_trees",
        (100, 0.12, 20, 10, 0.8, 0.9, 1.0, False),
        (200, 0.07, 64, 3, 0.7, 0.8, 3.0, False),
        (300, 0.1, 14, 5, 0.8, 0.9, 1.0, False),
        (200, 0.07, 8, 20, 0.5, 0.8, 5.0, False),
        (300, 0.1, 32, 3, 0.8, 1.0, 1.0, True),
    )

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("n_estimators", "int", 10, 2000, log=True),
            RATE,
            ParamSpec("num_leaves", "int", 3, 128, log=True),
            ParamSpec("min_child_samples", "int", 2, 100, log=True),
            ParamSpec("reg_lambda", "float", 1e-3, 30.0, log=True),
            ParamSpec("colsample_bytree", "float", 0.3, 1.0),
            ParamSpec("subsample", "float", 0.5, 1.0),
            ParamSpec("max_bin", "categorical", choices=[255, 63]),
            ParamSpec("extra_trees", "categorical", choices=[False, True]),
        ]

    def fixed(self, shape: Shape) -> Params:
        # By default LightGBM picks row-wise or column-wise histograms by timing both, which is not reproducible.
        # No number of threads is set: a worker has one, and the exported model predicts on all cores.
        repeatable = {"n_jobs": 0, "verbose": -1, "deterministic": True, "force_col_wise": True}
        # Without the filter, a fold's bins do not depend on `min_child_samples`, so all trials can share them.
        return repeatable | {
            "feature_pre_filter": False,
            "subsample_freq": 1,
            "max_bin": 255,
            "extra_trees": False,
        }

    def for_encoding(self, native_categories: int | None) -> Params:
        # Finding the bins from LightGBM's usual 200,000 rows takes as long as ten rounds, and gives no better model.
        bins = {"subsample_for_bin": 30_000}
        if native_categories is None:
            # Filled and compressed columns are what a linear model in each leaf needs.
            return bins | {"linear_tree": True, "linear_lambda": 10.0}
        categorical = {
            "categorical_column": list(range(native_categories)),
            "min_data_per_group": 20,
            "cat_smooth": 20,
        }
        return bins | (categorical if native_categories else {})

    def typical_work(self, shape: Shape) -> float:
        return 100 * shape.outputs * (150 + shape.columns * (8 + 0.005 * shape.rows))

    def relative_work(self, settings: Params) -> float:
        return float(super().relative_work(settings) * (0.25 + _leaves(settings) / 64))

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        trees = (settings["n_estimators"] or 100) * shape.outputs
        return float(0.012 * trees * (math.log2(_leaves(settings)) + 2 * settings.get("linear_tree", 0)))


def _leaves(settings: Params) -> int:
    return int(settings.get("num_leaves") or 2 ** min(7, settings.get("max_depth") or 5))


def _xgboost_settings(*rows: tuple[float, ...]) -> tuple[Params, ...]:
    rest = {"min_child_weight": 1.0, "subsample": 0.9, "colsample_bytree": 0.9, "reg_lambda": 1.0}
    return tuple(main | rest for main in table_of(BOOSTING, *rows))


class ExtremeBoosting(LightBoosting):
    fast_path, encodings = None, Histograms.encodings
    start_candidates = _xgboost_settings(
        (40, 0.2, 4), (60, 0.2, 2), (40, 0.2, 7), (90, 0.06, 4), (130, 0.2, 5)
    )
    large_settings = _xgboost_settings((80, 0.15, 6), (200, 0.1, 8), (100, 0.1, 3), (200, 0.2, 4))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("n_estimators", "int", 10, 500, log=True),
            RATE,
            ParamSpec("max_depth", "int", 1, 10),
            ParamSpec("min_child_weight", "float", 0.1, 30.0, log=True),
            ParamSpec("subsample", "float", 0.5, 1.0),
            ParamSpec("colsample_bytree", "float", 0.3, 1.0),
            ParamSpec("reg_lambda", "float", 1e-3, 30.0, log=True),
        ]

    def fixed(self, shape: Shape) -> Params:
        return {"n_jobs": 1}

    def for_encoding(self, native_categories: int | None) -> Params:
        return {}

    def wrapped(self, model: Any) -> Any:
        """Wrap a classifier in a one-member vote, which encodes the labels: XGBoost takes only classes numbered from
        0.
        """
        return VotingClassifier([("model", model)], voting="soft") if is_classifier(model) else model


class Adaptive(Family):
    encodings = ("filled",)
    typical_size = ("n_estimators", 50)
    start_candidates = table_of(
        "n_estimators learning_rate estimator__max_depth",
        (25, 0.5, 4),
        (30, 0.7, 1),
        (25, 1.0, 8),
        (30, 0.1, 2),
    )

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("n_estimators", "int", 10, 300, log=True),
            ParamSpec("learning_rate", "float", 0.01, 2.0, log=True),
            ParamSpec("estimator__max_depth", "int", 1, 10),
        ]

    def typical_work(self, shape: Shape) -> float:
        return 50 * (2000 + 0.25 * shape.rows * shape.columns)

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        return float(0.15 * settings["n_estimators"])


# AdaBoost's own default trees, spelt out so that their depth can be searched.
STUMP, SMALL_TREE = DecisionTreeClassifier(max_depth=1), DecisionTreeRegressor(max_depth=3)
