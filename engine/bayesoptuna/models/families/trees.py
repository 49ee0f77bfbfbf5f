"""Decision trees, random forests and extra trees."""

import math

from bayesoptuna.models.families.base import Family, Shape, table_of
from bayesoptuna.models.fast_paths.trees import ForestFastPath
from bayesoptuna.space import Params, ParamSpec

FOREST = "n_estimators max_depth min_samples_leaf max_features"


def _largest_leaf(shape: Shape | None, most: int) -> int:
    return min(most, max(1, shape.rows // 8)) if shape else most


class Tree(Family):
    encodings, is_unit_free = ("filled",), True
    start_candidates = table_of("max_depth min_samples_leaf", (10, 5), (4, 3), (32, 1), (7, 15), (2, 5))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("max_depth", "int", 1, 32, log=True),
            ParamSpec("min_samples_leaf", "int", 1, _largest_leaf(shape, 60), log=True),
        ]

    def typical_work(self, shape: Shape) -> float:
        return 1500 + 0.03 * shape.sorting * shape.columns


class Forest(Family):
    encodings, is_unit_free = ("filled",), True
    fast_path = ForestFastPath(is_extra=False)
    start_candidates = table_of(
        FOREST, (30, 32, 3, 0.65), (60, 8, 1, 0.2), (60, 32, 1, 0.4), (60, 8, 1, 0.65), (30, 4, 1, 0.5)
    )
    large_settings = table_of(
        FOREST, (20, 32, 1, 0.35), (20, 32, 1, 0.65), (20, 16, 4, 0.5), (30, 32, 1, 0.15), (20, 8, 8, 0.5)
    )

    def scaled(self, settings: Params, shape: Shape) -> Params:
        # Among very many columns, a split that tries a fixed share of them is slow and no better.
        tried = settings["max_features"] * min(shape.columns, 6 * math.sqrt(shape.columns))
        return settings | {
            "max_features": tried / shape.columns if shape.columns_vary else max(1, round(tried))
        }

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        # An integer count where possible, since two different fractions can give the same forest.
        tried = ParamSpec("max_features", "float", 0.02, 1.0, log=True)
        if shape and not shape.columns_vary:
            tried = ParamSpec("max_features", "int", 1, shape.columns, log=True)
        leaf = _largest_leaf(shape, 20)
        return [
            ParamSpec("n_estimators", "int", 10, 300, log=True),
            ParamSpec("max_depth", "int", 2, 32, log=True),
            ParamSpec("min_samples_split", "int", 2, max(2, leaf), log=True),
            ParamSpec("min_samples_leaf", "int", 1, leaf, log=True),
            tried,
        ]

    def typical_work(self, shape: Shape) -> float:
        return 100 * (700 + 0.05 * shape.sorting * math.sqrt(shape.columns))

    def prediction_work(self, settings: Params, shape: Shape) -> float:
        return float(settings["n_estimators"] * (0.01 * math.log2(shape.rows) + 0.003 * shape.classes))


class ExtraTrees(Forest):
    fast_path = ForestFastPath(is_extra=True)
    start_candidates = table_of(
        FOREST, (40, 32, 2, 0.65), (60, 32, 1, 0.3), (40, 32, 1, 1.0), (40, 10, 4, 0.9), (60, 6, 1, 0.4)
    )
    large_settings = ()

    def typical_work(self, shape: Shape) -> float:
        return 100 * (600 + 0.015 * shape.sorting * math.sqrt(shape.columns))
