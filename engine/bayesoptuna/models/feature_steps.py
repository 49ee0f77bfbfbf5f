"""The feature steps by name. A step comes between the preprocessing and the model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sklearn import decomposition, feature_selection, kernel_approximation
from sklearn.cluster import FeatureAgglomeration
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomTreesEmbedding
from sklearn.linear_model import Lasso
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import LinearSVC

from bayesoptuna.common.errors import unknown_name
from bayesoptuna.models.families.base import Shape, in_target_units, rounded
from bayesoptuna.space import ParamSpec

NO_STEP = "none"
# 400 MB, as for one-hot columns.
MAX_CELLS = 50_000_000
MAX_COLUMNS = 2000


@dataclass(frozen=True)
class Design:
    """A feature step set up for one shape: the untuned transformer, its space, and about how many columns it gives."""

    transformer: Any
    space: list[ParamSpec]
    columns: float
    most_columns: float = 0
    is_possible: bool = True


@dataclass(frozen=True)
class FeatureStep:
    """A kind of feature step.

    `approximates_kernel` marks one that approximates a kernel, and so helps only a model that is not flexible
    itself.
    """

    name: str
    summary: str
    design: Callable[[Shape], Design]
    approximates_kernel: bool = False

    def shape_after(self, shape: Shape) -> Shape:
        return replace(shape, columns=max(1, round(self.design(shape).columns)), columns_vary=True)

    def suits(self, shape: Shape) -> bool:
        """Whether the step is possible on this shape, and its output small enough."""
        design = self.design(shape)
        widest = max(design.columns, design.most_columns)
        return (
            design.is_possible
            and widest <= max(MAX_COLUMNS, shape.columns)
            and widest * shape.rows <= MAX_CELLS
        )


def _boolean(name: str) -> ParamSpec:
    return ParamSpec(name, "categorical", choices=[False, True])


def _gamma(shape: Shape) -> ParamSpec:
    return ParamSpec("gamma", "float", rounded(0.01 / shape.columns), rounded(10 / shape.columns), log=True)


def _score(shape: Shape) -> Any:
    return feature_selection.f_classif if shape.classes else feature_selection.f_regression


def _pca(shape: Shape) -> Design:
    space = [ParamSpec("n_components", "float", 0.5, 0.9999), _boolean("whiten")]
    return Design(
        decomposition.PCA(0.95), space, 0.8 * min(shape.columns, shape.rows), is_possible=shape.columns > 1
    )


def _kernel_pca(shape: Shape) -> Design:
    most = max(2, min(200, shape.rows // 2))
    step = decomposition.KernelPCA(
        min(50, most), kernel="rbf", gamma=rounded(0.5 / shape.columns), eigen_solver="randomized"
    )
    space = [ParamSpec("n_components", "int", min(5, most), most, log=True), _gamma(shape)]
    return Design(step, space, step.n_components, is_possible=shape.rows <= 3000)


def _fast_ica(shape: Shape) -> Design:
    most = max(2, min(60, int(0.9 * shape.columns), shape.rows // 4))
    step = decomposition.FastICA(max(2, min(20, round(0.8 * most))), max_iter=50, tol=1e-3)
    space = [ParamSpec("n_components", "int", 2, most, log=True)]
    return Design(step, space, step.n_components, is_possible=shape.columns > 2)


def _agglomeration(shape: Shape) -> Design:
    most = max(2, int(0.8 * shape.columns))
    space = [
        ParamSpec("n_clusters", "int", 2, most, log=True),
        ParamSpec("linkage", "categorical", choices=["ward", "average"]),
    ]
    step = FeatureAgglomeration(max(2, min(40, round(0.8 * most))))
    return Design(step, space, step.n_clusters, is_possible=3 < shape.columns <= MAX_COLUMNS)


def _polynomial(shape: Shape) -> Design:
    columns = shape.columns * (shape.columns + 3) / 2
    step = PolynomialFeatures(2, include_bias=False)
    return Design(step, [_boolean("interaction_only")], columns, is_possible=shape.columns <= 30)


def _approximate_kernel(kind: Any) -> Callable[[Shape], Design]:
    def design(shape: Shape) -> Design:
        most = max(2, min(600, shape.rows))
        step = kind(gamma=rounded(0.5 / shape.columns), n_components=min(150, most))
        space = [ParamSpec("n_components", "int", min(30, most), most, log=True), _gamma(shape)]
        return Design(step, space, step.n_components, most)

    return design


def _random_trees(shape: Shape) -> Design:
    space = [ParamSpec("n_estimators", "int", 5, 40, log=True), ParamSpec("max_depth", "int", 2, 5)]
    return Design(RandomTreesEmbedding(15, max_depth=4, sparse_output=False), space, 160, 40 * 2**5)


def _percentile(shape: Shape) -> Design:
    space = [ParamSpec("percentile", "int", min(60, max(5, math.ceil(150 / shape.columns))), 95)]
    step = feature_selection.SelectPercentile(_score(shape), percentile=60)
    return Design(step, space, 0.6 * shape.columns, is_possible=shape.columns > 2)


def _error_rate(shape: Shape) -> Design:
    step = feature_selection.SelectFpr(_score(shape), alpha=0.05)
    space = [ParamSpec("alpha", "float", 0.001, 0.5, log=True)]
    return Design(step, space, 0.7 * shape.columns, is_possible=shape.columns > 2)


def _by_trees(shape: Shape) -> Design:
    trees = (ExtraTreesClassifier if shape.classes else ExtraTreesRegressor)(
        20, min_samples_leaf=3, max_features=0.3
    )
    space = [ParamSpec("threshold", "categorical", choices=["0.2*mean", "0.5*mean", "mean"])]
    step = feature_selection.SelectFromModel(trees, threshold="0.5*mean")
    return Design(step, space, 0.6 * shape.columns, is_possible=shape.columns > 2)


def _by_l1(shape: Shape) -> Design:
    model = LinearSVC(penalty="l1", dual=False, C=0.1, max_iter=100, tol=1e-2)
    # Any lower, and no column might be left.
    space = [ParamSpec("estimator__C", "float", min(0.1, rounded(10 / shape.rows)), 10.0, log=True)]
    if not shape.classes:
        model = Lasso(rounded(0.01 * shape.target_deviation), max_iter=200, tol=1e-3)
        space = [in_target_units("estimator__alpha", 1e-3, 0.2, shape)]
    # Any coefficient but zero. The default of 1e-5 would depend on the table's units.
    step = feature_selection.SelectFromModel(model, threshold=1e-100)
    return Design(step, space, 0.7 * shape.columns, is_possible=shape.columns > 2)


STEPS = {
    step.name: step
    for step in (
        FeatureStep("pca", "Principal components", _pca),
        FeatureStep("kernel_pca", "Principal components of an RBF kernel", _kernel_pca, True),
        FeatureStep("fast_ica", "Independent components", _fast_ica),
        FeatureStep("agglomeration", "Means of clusters of columns", _agglomeration),
        FeatureStep("polynomial", "Products of two columns", _polynomial),
        FeatureStep(
            "nystroem",
            "Nyström's approximation of an RBF kernel",
            _approximate_kernel(kernel_approximation.Nystroem),
            True,
        ),
        FeatureStep(
            "random_fourier",
            "Random Fourier features",
            _approximate_kernel(kernel_approximation.RBFSampler),
            True,
        ),
        FeatureStep("random_trees", "The leaves of random trees", _random_trees, True),
        FeatureStep("select_percentile", "The columns with the best F-test", _percentile),
        FeatureStep("select_error_rate", "The columns whose F-test is significant", _error_rate),
        FeatureStep("select_by_trees", "The columns that extra trees use most", _by_trees),
        FeatureStep("select_by_l1", "The columns that an L1 linear model keeps", _by_l1),
    )
}


def find_step(name: str) -> FeatureStep | None:
    if name != NO_STEP and name not in STEPS:
        raise unknown_name("feature step", name, [NO_STEP, *STEPS], "feature_step")
    return STEPS.get(name)
