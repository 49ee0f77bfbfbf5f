"""Classifiers that model each class's own distribution."""

from typing import Any

from sklearn.preprocessing import MinMaxScaler

from bayesoptuna.models.families.base import Family, Shape, table_of
from bayesoptuna.space import Params, ParamSpec


class _Counting(Family):
    is_flexible = False

    def typical_work(self, shape: Shape) -> float:
        return 1500 + 0.01 * shape.rows * shape.columns


class GaussianBayes(_Counting):
    start_candidates = table_of("var_smoothing", (1e-2,), (1e-9,), (0.5,))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [ParamSpec("var_smoothing", "float", 1e-9, 10.0, log=True)]


class BernoulliBayes(_Counting):
    start_candidates = table_of("alpha fit_prior", (1.0, True), (0.05, True), (1.0, False))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [
            ParamSpec("alpha", "float", 0.01, 100.0, log=True),
            ParamSpec("fit_prior", "categorical", choices=[True, False]),
        ]


class MultinomialBayes(BernoulliBayes):
    def adapter(self) -> Any:
        """A scaler to [0, 1], because multinomial naive Bayes rejects negative values."""
        return MinMaxScaler(clip=True)


class LinearDiscriminant(_Counting):
    start_candidates = table_of("shrinkage", (0.05,), (1e-3,), (0.5,))

    def space(self, shape: Shape | None) -> list[ParamSpec]:
        return [ParamSpec("shrinkage", "float", 1e-4, 1.0, log=True)]

    def fixed(self, shape: Shape) -> Params:
        return {"solver": "lsqr"}

    def typical_work(self, shape: Shape) -> float:
        return 2000 + shape.columns**2 * (1e-4 * shape.rows + 3e-4 * shape.columns)


class QuadraticDiscriminant(LinearDiscriminant):
    is_flexible = True
    start_candidates = table_of("shrinkage", (0.2,), (0.01,), (0.7,))

    def fixed(self, shape: Shape) -> Params:
        # Unshrunk, it fails on one-hot columns, and on a class with fewer rows than columns.
        return {"solver": "eigen", "shrinkage": 0.1, "tol": 1e-12}

    def typical_work(self, shape: Shape) -> float:
        return shape.classes * super().typical_work(shape)
