"""The ways in which a search of all models prepares the columns, each of which suits some families.

Each takes the matrix of the pipeline's first step, which has numbers with their missing values, a code for each
category's level, and free text as it is.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    QuantileTransformer,
    RobustScaler,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)

from bayesoptuna.models.families.base import Shape

# A category with more levels than these is target encoded instead of one-hot encoded, or as well as being native.
MOST_ONE_HOT, MOST_FOR_TREES, MOST_NATIVE = 40, 10, 100
# Target encoding gives a column for each class. Past this many classes, a level's code is used instead.
MOST_ENCODED_CLASSES = 20
ROTATED_COLUMNS, MULTIPLIED_COLUMNS = 12, 8
KNOTS = 5
# A new number counts as at most this many ranges beyond the fitted rows, or one outlying cell could decide a score.
REACH = 1
# The encodings that add columns are offered only while the matrix stays this small.
MOST_CELLS, MOST_SPLINED_CELLS, MOST_SPLINED_COLUMNS = 20_000_000, 8_000_000, 200
# With more numbers than this, boosting may use only the strongest, and the mean stands in for the slower median.
VERY_WIDE, STRONGEST_COLUMNS = 1000, 200
TOPICS, TERMS, VOCABULARY = 24, 40, 50_000
# Chinese and Japanese have no spaces, so each character is a token, and pairs of tokens stand for words.
TOKEN = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}"

Part = tuple[str, Any, Any]


@dataclass(frozen=True)
class MatrixLayout:
    """The columns of the first step's matrix, by their indices. Text comes last.

    `coarse` numbers have too few values to be worth transforming. `levels` counts each category's levels, and
    `texts` each text's words.
    """

    continuous: list[int]
    coarse: list[int]
    with_gaps: list[int]
    levels: dict[int, int]
    texts: dict[int, int]
    standardize: bool

    @property
    def numbers(self) -> list[int]:
        return sorted(self.continuous + self.coarse)

    @property
    def is_very_wide(self) -> bool:
        return len(self.continuous) + len(self.coarse) > VERY_WIDE

    def categories(self, above: int = 0, up_to: float = np.inf) -> list[int]:
        """The categories with more levels than `above`, and at most `up_to`."""
        return [index for index, count in self.levels.items() if above < count <= up_to]

    def width(self, classes: int) -> int:
        """About how many columns the "scaled" encoding gives."""
        one_hot = sum(count - (count == 2) for count in self.levels.values() if count <= MOST_ONE_HOT)
        encoded = len(self.categories(MOST_ONE_HOT)) * (classes if 2 < classes <= MOST_ENCODED_CLASSES else 1)
        text = sum(_topics(words) + min(TERMS, words) for words in self.texts.values())
        return len(self.numbers) + len(self.with_gaps) + one_hot + encoded + text


@dataclass(frozen=True)
class Encoder:
    """Builds each encoding's transformer for one table."""

    layout: MatrixLayout
    shape: Shape
    seed: int

    def suits(self, name: str) -> bool:
        """Whether the encoding is affordable on this table, and differs from the plainer ones."""
        continuous, shape = len(self.layout.continuous), self.shape
        if name == "sparse":
            return bool(self.layout.texts or self.layout.categories(MOST_ONE_HOT))
        if name == "splines":
            width = shape.columns + (KNOTS + 1) * continuous
            return 0 < continuous <= MOST_SPLINED_COLUMNS and width * shape.rows <= MOST_SPLINED_CELLS
        if name in ("rotated", "products"):
            return continuous > 1 and shape.columns * shape.rows <= MOST_CELLS
        return name != "strongest" or self.layout.is_very_wide

    def transformer(self, name: str) -> Any:
        is_sparse = name == "sparse"
        # The memory layout decides how sums are rounded, and a network's training magnifies that.
        numbers = columnwise(np.asfortranarray, kw_args={"dtype": "float64"})
        table = make_pipeline(numbers, _columns(ENCODINGS[name](self), is_sparse))
        if not self.layout.texts:
            return table
        texts = [(f"text_{at}", self._text(words, is_sparse), at) for at, words in self.layout.texts.items()]
        return _columns([("table", table, list(range(min(self.layout.texts)))), *texts], is_sparse)

    def native(self) -> list[Part]:
        """Missing values and category codes as they are. The categories come first, where the model expects them."""
        return [
            ("categories", "passthrough", self.layout.categories(up_to=MOST_NATIVE)),
            ("numbers", "passthrough", self.layout.numbers),
            self._target_encoded(MOST_FOR_TREES),
        ]

    def strongest(self) -> list[Part]:
        categories, _, encoded = self.native()
        numbers = make_pipeline(self._filler(), SelectKBest(self._strength, k=STRONGEST_COLUMNS))
        return [categories, ("numbers", numbers, self.layout.numbers), encoded]

    def rotated(self) -> list[Part]:
        """Principal components let a tree split across several columns at once."""
        count = min(ROTATED_COLUMNS, len(self.layout.continuous), self.shape.rows)
        components = make_pipeline(*self._compressing(), PCA(count, random_state=self.seed))
        return [*self.native(), ("components", components, self.layout.continuous)]

    def products(self) -> list[Part]:
        """Products of the strongest columns, which are first made positive."""
        strongest = SelectKBest(self._strength, k=min(MULTIPLIED_COLUMNS, len(self.layout.continuous)))
        multiply = PolynomialFeatures((2, 2), interaction_only=True, include_bias=False)
        products = make_pipeline(*self._compressing(), strongest, MinMaxScaler((0.1, 1)), multiply)
        return [*self.native(), ("products", products, self.layout.continuous)]

    def filled(self) -> list[Part]:
        return [("numbers", self._filler(), self.layout.numbers), *self._others(MOST_FOR_TREES)]

    def scaled(self) -> list[Part]:
        return [self._scaled(self.layout.numbers), *self._others(MOST_ONE_HOT)]

    def compressed(self) -> list[Part]:
        continuous = ("continuous", make_pipeline(*self._compressing()), self.layout.continuous)
        return [continuous, self._scaled(self.layout.coarse), *self._others(MOST_ONE_HOT)]

    def splines(self) -> list[Part]:
        """The knots lie at quantiles, and the splines are constant beyond the training rows' range."""
        ranks = QuantileTransformer(n_quantiles=min(100, self.shape.rows), random_state=self.seed)
        splines = make_pipeline(self._filler(), ranks, SplineTransformer(KNOTS, degree=2))
        return [*self.compressed(), ("splines", splines, self.layout.continuous)]

    def sparse(self) -> list[Part]:
        """A column for every level, and for every word of any text."""
        many = self.layout.categories(MOST_ONE_HOT)
        kept = [part for part in self.compressed() if part[0] != "encoded"]
        return [*kept, ("levels", OneHotEncoder(handle_unknown="ignore"), many)]

    def _compressing(self) -> list[Any]:
        """Centres and scales, and pulls in outliers and long tails."""
        if not self.layout.standardize:
            return [self._filler()]
        robust = RobustScaler(quantile_range=(10, 90), unit_variance=True)
        return [self._filler(), robust, columnwise(np.arcsinh), StandardScaler()]

    def _filler(self) -> SimpleImputer:
        return SimpleImputer(
            strategy="mean" if self.layout.is_very_wide else "median", keep_empty_features=True
        )

    def _scaled(self, columns: list[int]) -> Part:
        limit = columnwise(np.clip, kw_args={"a_min": -REACH, "a_max": 1 + REACH})
        scaling = [MinMaxScaler(), limit, StandardScaler()] * self.layout.standardize
        return "numbers", make_pipeline(self._filler(), *scaling), columns

    def _others(self, most_levels: int) -> list[Part]:
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        name, encoder, many = self._target_encoded(most_levels)
        return [
            ("missing", MissingIndicator(features="all"), self.layout.with_gaps),
            (
                "two_levels",
                columnwise(np.nan_to_num, kw_args={"nan": 0.5}),
                self.layout.categories(up_to=2),
            ),
            ("one_hot", one_hot, self.layout.categories(2, most_levels)),
            (name, make_pipeline(encoder, StandardScaler()), many),
        ]

    def _target_encoded(self, above: int) -> Part:
        # A row's own target never enters its encoding, since `fit_transform` cross-fits.
        folds = KFold(min(5, self.shape.rows), shuffle=True, random_state=self.seed)
        encoder = TargetEncoder(target_type="auto" if self.shape.classes else "continuous", cv=folds)
        if self.shape.classes > MOST_ENCODED_CLASSES:
            return (
                "encoded",
                columnwise(np.nan_to_num, kw_args={"nan": -1}),
                self.layout.categories(above),
            )
        return "encoded", encoder, self.layout.categories(above)

    def _text(self, words: int, is_sparse: bool) -> Any:
        """TF-IDF. For a dense matrix, its main topics and the terms that say most about the target."""
        terms = TfidfVectorizer(
            token_pattern=TOKEN, ngram_range=(1, 2), sublinear_tf=True, max_features=VOCABULARY
        )
        if is_sparse:
            return terms
        topics = make_pipeline(TruncatedSVD(_topics(words), n_iter=2, random_state=self.seed), Normalizer())
        return make_pipeline(terms, make_union(topics, SelectKBest(self._strength, k=min(TERMS, words))))

    @property
    def _strength(self) -> Any:
        return f_classif if self.shape.classes else f_regression


ENCODINGS: dict[str, Callable[[Encoder], list[Part]]] = {
    "native": Encoder.native,
    "strongest": Encoder.strongest,
    "rotated": Encoder.rotated,
    "products": Encoder.products,
    "filled": Encoder.filled,
    "scaled": Encoder.scaled,
    "compressed": Encoder.compressed,
    "splines": Encoder.splines,
    "sparse": Encoder.sparse,
}
# These leave missing values and category codes for the model to handle.
NATIVE_ENCODINGS = ("native", "strongest", "rotated", "products")


def columnwise(function: Any, kw_args: dict[str, Any] | None = None) -> FunctionTransformer:
    """A transformer that gives a column for each column, so that `get_feature_names_out` can follow their names."""
    return FunctionTransformer(function, kw_args=kw_args, feature_names_out="one-to-one")


def _columns(parts: Iterable[Part], is_sparse: bool) -> ColumnTransformer:
    return ColumnTransformer([part for part in parts if part[2] != []], sparse_threshold=float(is_sparse))


def _topics(words: int) -> int:
    return max(1, min(TOPICS, words // 4))
