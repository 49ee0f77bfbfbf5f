"""Meta-features: numbers that describe a table's training rows. Each is cheap to compute and may be missing."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bayesoptuna.models.families.base import Shape
from bayesoptuna.space import Floats

SAMPLE_ROWS = 900
SAMPLE_COLUMNS = 100
BINS = 8

MetaFeatures = dict[str, float | None]


@dataclass(frozen=True)
class Sample:
    """The rows that meta-features are computed from.

    `x` is the preprocessed matrix of at most `SAMPLE_ROWS` rows, in random order. Classes are numbered from 0.
    `numbers` and `categories` count columns, and `gaps` is the share of missing values.
    """

    shape: Shape
    numbers: int
    categories: int
    gaps: float
    x: Floats
    y: NDArray[Any]

    @cached_property
    def scaled(self) -> Floats:
        """At most `SAMPLE_COLUMNS` of the non-constant columns, standardized."""
        varied = self.x[:, self.x.std(axis=0) > 0]
        varied = varied[:, :: math.ceil(varied.shape[1] / SAMPLE_COLUMNS)]
        return np.asarray((varied - varied.mean(axis=0)) / varied.std(axis=0))

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The class of each row. A regression target is cut into four classes at its quartiles."""
        return (
            self.y if self.shape.classes else np.searchsorted(np.quantile(self.y, [0.25, 0.5, 0.75]), self.y)
        )

    @cached_property
    def entropies(self) -> tuple[Floats, Floats]:
        """The entropy of each binned column, and its joint entropy with the class."""
        binned = np.clip(np.floor(self.scaled * BINS / 5 + BINS / 2), 0, BINS - 1).astype(int).T
        own, joint = ([_entropy(codes + BINS * extra) for codes in binned] for extra in (0, self.labels))
        return np.array(own), np.array(joint)

    @cached_property
    def tree(self) -> Any:
        return self.of_task(
            DecisionTreeClassifier, DecisionTreeRegressor, min_samples_leaf=3, random_state=0
        ).fit(*self._fitted)

    def of_task(self, classifier: Any, regressor: Any, **settings: Any) -> Any:
        return (classifier if self.shape.classes else regressor)(**settings)

    def landmark(self, model: Any, is_fitted: bool = False) -> float:
        """The share of the baseline's error that a quick model removes: (score - baseline) / (1 - baseline).

        The model is fitted on two thirds of the rows and scored on the rest.
        """
        cut, truth = len(self._fitted[1]), self.labels if is_classifier(model) else self.y
        if not is_fitted:
            model.fit(self._fitted[0], truth[:cut])
        baseline = np.bincount(truth).max() / len(truth) if is_classifier(model) else 0.0
        return max(-1.0, (float(model.score(self.scaled[cut:], truth[cut:])) - baseline) / (1 - baseline))

    @cached_property
    def linear(self) -> float:
        lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.05)
        return self.landmark(lda if self.shape.classes else Ridge(3.0))

    @cached_property
    def neighbours(self) -> float:
        return self.landmark(
            self.of_task(KNeighborsClassifier, KNeighborsRegressor, n_neighbors=3, algorithm="kd_tree")
        )

    @property
    def _fitted(self) -> tuple[Floats, NDArray[Any]]:
        return self.scaled[: 2 * len(self.y) // 3], self.y[: 2 * len(self.y) // 3]


def _entropy(codes: NDArray[Any]) -> float:
    shares = np.bincount(codes) / len(codes)
    return float(-np.sum(shares[shares > 0] * np.log2(shares[shares > 0])))


def _wilks_lambda(sample: Sample) -> float:
    """Wilks' λ, det(within-class scatter) / det(total scatter), as a geometric mean over the discriminant
    directions.
    """
    x, labels = sample.scaled, np.unique(sample.labels, return_inverse=True)[1]
    within = x - np.array([x[labels == label].mean(axis=0) for label in range(labels.max() + 1)])[labels]
    inner, whole = (np.linalg.slogdet(part.T @ part + np.eye(x.shape[1]))[1] for part in (within, x))
    return math.exp((inner - whole) / min(x.shape[1], labels.max()))


def _moments(sample: Sample, power: int) -> Floats:
    """The size of each scaled column's mean power."""
    means = np.mean(sample.scaled**power, axis=0)
    return np.asarray(abs(means))


def _correlation(sample: Sample) -> float:
    matrix = np.abs(sample.scaled.T @ sample.scaled) / len(sample.y)
    return float(matrix[np.triu_indices(len(matrix), 1)].mean())


def _information(sample: Sample) -> Floats:
    """Each column's mutual information with the class, as a share of the class entropy."""
    own, joint = sample.entropies
    return np.asarray((own + _entropy(sample.labels) - joint) / _entropy(sample.labels))


# Each meta-feature's description for users, and the function that computes it.
FEATURES: dict[str, tuple[str, Callable[[Sample], Any]]] = {
    "rows": ("training rows", lambda s: s.shape.rows),
    "columns": ("columns after encoding", lambda s: s.shape.columns),
    "rows_a_column": ("rows for each column", lambda s: s.shape.rows / s.shape.columns),
    "numbers": ("numeric columns", lambda s: s.numbers),
    "categories": ("categorical columns", lambda s: s.categories),
    "gaps": ("share of cells missing", lambda s: s.gaps),
    "classes": ("classes", lambda s: s.shape.classes),
    "minority": ("share of the rarest class", lambda s: np.bincount(s.labels).min() / len(s.y)),
    "target_scale": (
        "size of the target's values",
        lambda s: np.sqrt(np.mean(s.y**2.0)) * (not s.shape.classes),
    ),
    "target_skew": ("skew of the target", lambda s: abs(stats.skew(s.y)) * (not s.shape.classes)),
    "class_entropy": ("entropy of the classes", lambda s: _entropy(s.labels)),
    "column_entropy": ("mean entropy of a column", lambda s: s.entropies[0].mean()),
    "joint_entropy": ("mean joint entropy of a column and the class", lambda s: s.entropies[1].mean()),
    "best_information": ("what the best column tells of the target", lambda s: _information(s).max()),
    "correlation": ("mean correlation between columns", _correlation),
    "skew": ("median skew of a column", lambda s: np.median(_moments(s, 3))),
    "kurtosis": ("median kurtosis of a column", lambda s: np.median(_moments(s, 4))),
    "wilks_lambda": ("Wilks' λ", _wilks_lambda),
    "tree_nodes": ("a tree's inner nodes for each row", lambda s: (s.tree.get_n_leaves() - 1) / len(s.y)),
    "tree_importance": (
        "spread of a tree's importances",
        lambda s: stats.variation(s.tree.feature_importances_),
    ),
    "linear": ("score of a linear model", lambda s: s.linear),
    "naive_bayes": ("score of naive Bayes", lambda s: s.landmark(GaussianNB(var_smoothing=0.01))),
    "stump": (
        "score of a stump",
        lambda s: s.landmark(
            s.of_task(DecisionTreeClassifier, DecisionTreeRegressor, max_depth=1, random_state=0)
        ),
    ),
    "tree_lead": (
        "score of a tree minus that of a linear model",
        lambda s: s.landmark(s.tree, True) - s.linear,
    ),
    "neighbours_lead": (
        "score of nearest neighbours minus that of a linear model",
        lambda s: s.neighbours - s.linear,
    ),
}


def meta_features(sample: Sample) -> MetaFeatures:
    """Every meta-feature of the sample, with None for any that cannot be computed."""
    found: MetaFeatures = dict.fromkeys(FEATURES)
    for name, (_, compute) in FEATURES.items():
        # Whatever goes wrong with one number, the prediction can do without it.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            value = float(compute(sample))
            found[name] = float(f"{value:.4g}") if math.isfinite(value) else None
    return found
