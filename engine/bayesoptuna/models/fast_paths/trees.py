"""Forests and boosting. With one seed, the first n trees are the n-tree model, so one pass scores every size.

The trees come straight from scikit-learn's compiled builder. On a small table, its estimators spend more
time checking and cloning than growing.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import check_array

from bayesoptuna.core.suggestion import Sweep
from bayesoptuna.models.fast_paths.base import Averages, FastPath, Outcome, PreparedFold
from bayesoptuna.space import Floats

# These are private. If another version lacks one, `agreement.py` finds that out.
with suppress(ImportError):
    from sklearn.ensemble._gb import _init_raw_predictions
    from sklearn.tree._criterion import MSE, Gini
    from sklearn.tree._splitter import BestSplitter, RandomSplitter
    from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

MAX_INT = np.iinfo(np.int32).max
TREE_SETTINGS = frozenset(
    {"n_estimators", "max_depth", "min_samples_split", "min_samples_leaf", "max_features"}
)


@dataclass
class _Ensemble:
    """The state needed to add trees to an ensemble: its random state, and its sums on the scored and fitted rows."""

    random: np.random.RandomState
    scored: Floats
    fitted: Floats
    size: int = 0
    work: float = 0.0


class _Grower:
    """Grows the trees of one model on one fold, and counts the work."""

    def __init__(
        self,
        model: Any,
        fold: PreparedFold,
        classes: int,
        random: np.random.RandomState,
        is_extra: bool = False,
    ) -> None:
        self.x_fit, self.x_score = fold.remember("float32", lambda: _as_float32(fold))
        rows, columns = self.x_fit.shape
        leaf = _count(model.min_samples_leaf, rows)
        split = max(2, _count(model.min_samples_split, rows), 2 * leaf)
        self._tried = _columns_tried(model.max_features, columns)
        # A best split sorts its node's rows once for every column that it tries; a random one only passes over them.
        self._work_per_row = self._tried * (0.012 if is_extra else 0.04)
        self._classes = np.array([classes or 1], dtype=np.intp)
        # -1 marks a column as numeric.
        self._categories = np.full(columns, -1, dtype=np.intp)
        criterion = Gini(1, self._classes) if classes else MSE(1, rows)
        splitter = (RandomSplitter if is_extra else BestSplitter)(
            criterion, self._tried, leaf, 0.0, random, None
        )
        self._builder = DepthFirstTreeBuilder(splitter, split, leaf, 0.0, model.max_depth or MAX_INT, 0.0)

    def grow(self, target: Floats, weights: Floats, ensemble: _Ensemble) -> Any:
        tree = Tree(self.x_fit.shape[1], self._classes, 1, self._categories)
        self._builder.build(tree, self.x_fit, np.ascontiguousarray(target).reshape(-1, 1), weights, None)
        ensemble.work += 80 + self._work_per_row * int(tree.n_node_samples[1:].sum())
        return tree


def _as_float32(fold: PreparedFold) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Both matrices as float32. As in the models, a value that overflows raises; a product of two columns can."""
    with config_context(assume_finite=False):
        return (
            check_array(fold.x_fit, dtype=np.float32, order="F", input_name="X"),
            check_array(fold.x_score, dtype=np.float32, order="C", input_name="X"),
        )


def _count(setting: float, rows: int) -> int:
    return setting if isinstance(setting, int) else int(np.ceil(setting * rows))


def _columns_tried(setting: Any, columns: int) -> int:
    if isinstance(setting, int):
        return setting
    named = {None: columns, "sqrt": np.sqrt(columns), "log2": np.log2(columns)}
    return max(1, int(named[setting] if setting in named else setting * columns))


class ForestFastPath(FastPath):
    handles = TREE_SETTINGS
    sweeps = ("n_estimators",)
    sweeps_a_prefix = uses_private_code = True

    def __init__(self, is_extra: bool) -> None:
        self._is_extra = is_extra

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        sizes, rows, target = set(sweep["n_estimators"]), len(fold.y_fit), fold.y_fit.astype(float)
        forest = fold.warm_state or _Ensemble(
            np.random.RandomState(model.random_state),
            np.zeros((len(fold.x_score), fold.classes or 1)),
            np.empty(0),
        )
        random = np.random.RandomState(0)
        grower = _Grower(model, fold, fold.classes, random, self._is_extra)
        weights, largest = np.ones(rows), max(sizes)
        for seed in forest.random.randint(MAX_INT, size=largest - forest.size):
            fold.on_progress(forest.size / largest)
            # A tree's seed draws its bootstrap sample and then, afresh, its columns.
            if not self._is_extra:
                random.seed(seed)
                weights = np.bincount(random.randint(0, rows, rows), minlength=rows).astype(float)
            random.seed(seed)
            forest.scored += grower.grow(target, weights, forest).predict(grower.x_score)
            forest.size += 1
            if forest.size in sizes:
                total = forest.scored if fold.classes else forest.scored[:, 0]
                yield Outcome(Averages(total / forest.size), forest.work, warm_state=forest)


@dataclass(frozen=True)
class _Margins:
    """A boosted model's raw predictions. With `is_even_positive`, a margin of exactly 0 predicts the positive class."""

    raw: Floats
    loss: Any
    classes: int
    is_even_positive: bool = True

    def point(self) -> NDArray[Any]:
        if self.classes > 2:
            return np.asarray(self.raw.argmax(axis=1))
        is_positive = np.greater_equal if self.is_even_positive else np.greater
        return is_positive(self.raw[:, 0], 0).astype(int) if self.classes else self.raw[:, 0]

    def probabilities(self) -> Floats:
        return np.asarray(self.loss.predict_proba(self.raw))

    def ranking(self, positive: int) -> Floats:
        return self.raw[:, 0] if positive else -self.raw[:, 0]


class BoostingFastPath(FastPath):
    handles = TREE_SETTINGS | {"learning_rate"}
    sweeps = ("n_estimators",)
    sweeps_a_prefix = uses_private_code = True

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        sizes, target, weights = (
            set(sweep["n_estimators"]),
            fold.y_fit.astype(float),
            np.ones(len(fold.y_fit)),
        )
        model.n_classes_ = fold.classes
        loss = model._get_loss(sample_weight=weights)
        ensemble = fold.warm_state or _initial_ensemble(model, fold, loss)
        grower = _Grower(model, fold, 0, ensemble.random)
        fitted, scored, largest = ensemble.fitted, ensemble.scored, max(sizes)
        for done in range(ensemble.size, largest):
            fold.on_progress(done / largest)
            residuals = -loss.gradient(y_true=target, raw_prediction=fitted, sample_weight=None).reshape(
                fitted.shape
            )
            for output, residual in enumerate(residuals.T):
                tree = grower.grow(residual, weights, ensemble)
                leaves, values = tree.apply(grower.x_fit), tree.value[:, 0, 0]
                if fold.classes:
                    is_class = (target == output).astype(float) if fold.classes > 2 else target
                    values = _newton_steps(leaves, residual, is_class - residual, fold.classes)
                fitted[:, output] += model.learning_rate * values[leaves]
                scored[:, output] += model.learning_rate * values[tree.apply(grower.x_score)]
            ensemble.size += 1
            if ensemble.size in sizes:
                yield Outcome(_Margins(scored, loss, fold.classes), ensemble.work, warm_state=ensemble)


class HistogramFastPath(FastPath):
    """Fits the real model once with the largest `max_iter`, and reads its staged predictions for the others."""

    handles = frozenset(
        {
            "max_iter",
            "learning_rate",
            "max_leaf_nodes",
            "min_samples_leaf",
            "l2_regularization",
            "max_features",
        }
    )
    sweeps = ("max_iter",)
    sweeps_a_prefix = uses_private_code = True

    def outcomes(self, model: Any, fold: PreparedFold, sweep: Sweep) -> Iterator[Outcome]:
        sizes, (rows, columns) = set(sweep["max_iter"]), fold.x_fit.shape
        model.max_iter = max(sizes)
        _fit_on_shared_bins(model, fold)
        nodes = sum(len(tree.nodes) for trees in model._predictors for tree in trees)
        work = nodes * (40 + columns) + model.n_iter_ * model.n_trees_per_iteration_ * 0.005 * rows * columns
        for size, raw in enumerate(model._staged_raw_predict(fold.x_score), start=1):
            if size in sizes:
                yield Outcome(_Margins(raw, model._loss, fold.classes, is_even_positive=False), work)


def _fit_on_shared_bins(model: Any, fold: PreparedFold) -> None:
    """Fit histogram boosting on the bins of any earlier trial. No parameter that the fast path handles changes them."""
    bin_rows = model._bin_data

    def bin_once(*arguments: Any, **named: Any) -> Any:
        binned, model._bin_mapper = fold.remember(
            "bins", lambda: (bin_rows(*arguments, **named), model._bin_mapper)
        )
        return binned

    model._bin_data = bin_once
    model.fit(fold.x_fit, fold.y_fit)
    del model._bin_data


def _initial_ensemble(model: Any, fold: PreparedFold, loss: Any) -> _Ensemble:
    initial = DummyClassifier(strategy="prior") if fold.classes else DummyRegressor()
    initial.fit(fold.x_fit, fold.y_fit.astype(float))
    sums = (_init_raw_predictions(x, initial, loss, bool(fold.classes)) for x in (fold.x_score, fold.x_fit))
    return _Ensemble(np.random.RandomState(model.random_state), *sums)


def _newton_steps(leaves: NDArray[np.intp], residual: Floats, probability: Floats, classes: int) -> Floats:
    """Each leaf's residuals over its curvature, by node number.

    The last bit matters, since later trees break ties by it, so the sums are taken as the model takes them.
    """
    slope, curvature = np.bincount(leaves, residual), np.bincount(leaves, probability * (1 - probability))
    if classes > 2:
        slope = slope * ((classes - 1) / classes)
    steps = np.zeros(len(slope))
    np.divide(slope, curvature, out=steps, where=np.abs(curvature) > 1e-150)
    return steps
