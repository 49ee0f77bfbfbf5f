"""From a table's columns to a matrix, with steps that load wherever scikit-learn and pandas do."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

from bayesoptuna.data.levels import Call, chain
from bayesoptuna.models.conversions import MISSING_MARKS, by_column, to_levels
from bayesoptuna.models.encodings import MatrixLayout, columnwise

# Trees work in float32 and add up whole columns, so this stays well below its 3.4e38.
LARGEST_NUMBER = 1e30
DATE_PARTS = ("days", "month", "day", "day_of_week", "hour")
BLANK_LEVEL = "(blank)"
TRUE, FALSE = ("1", "True", "TRUE", "true"), ("0", "False", "FALSE", "false")
WORDS_FOR_NUMBERS = (
    dict.fromkeys([*MISSING_MARKS, pd.NA], np.nan) | dict.fromkeys(TRUE, 1) | dict.fromkeys(FALSE, 0)
)

Step = tuple[str, Any]


@dataclass(frozen=True)
class Block:
    """Columns of one type and their steps.

    `convert` learns nothing, so it may run once on all rows; `learn` is fitted in each training fold.
    """

    name: str
    columns: list[str]
    convert: list[Step]
    learn: list[Step]


@dataclass(frozen=True)
class Preprocessing:
    """The columns of each type, and how they become a matrix.

    `marks` maps each tick-box column (one value, otherwise missing) to that value. `converters` read the dates, and
    any numbers that may come as text.
    """

    numbers: list[str]
    categories: list[str]
    dates: list[str]
    marks: Mapping[str, str]
    converters: Mapping[str, Call]
    standardize: bool
    max_levels: int
    # True if the caller's table has column labels that are not strings.
    name_columns: bool = False
    # In a search of all models, this step only converts. Each model then encodes the matrix, which has this layout.
    layout: MatrixLayout | None = None
    texts: Sequence[str] = ()
    # For a user's own pipeline, this step only picks these columns, in the table's order.
    raw_columns: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return list(self.raw_columns) or [
            *self.numbers,
            *self.categories,
            *self.dates,
            *self.marks,
            *self.texts,
        ]

    def blocks(self) -> list[Block]:
        numbers, categories, dates, marks = self.numbers, self.categories, self.dates, list(self.marks)
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=self.max_levels)
        if self.layout:
            encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        blocks = (
            Block("numbers", numbers, [*self._read(numbers), *_to_finite_numbers()], self._fill_and_scale()),
            Block("categories", categories, [_to_levels(categories)], [("encode", encoder)]),
            Block("dates", dates, [*self._read(dates), *_to_date_parts()], self._fill_and_scale()),
            Block("marks", marks, _to_ticks(self.marks), []),
            Block("texts", list(self.texts), _to_text(), []),
        )
        return [block for block in blocks if block.columns]

    def steps(self) -> list[Step]:
        prepare = ("prepare", self._picker() if self.raw_columns else self._transformer())
        rename = FunctionTransformer(methodcaller("rename", columns=str))
        return [("name", rename), prepare] if self.name_columns else [prepare]

    def _transformer(self) -> ColumnTransformer:
        parts = [(b.name, Pipeline([*b.convert, *b.learn]), b.columns) for b in self.blocks()]
        return ColumnTransformer(parts, sparse_threshold=0)

    def _picker(self) -> ColumnTransformer:
        """Each run of columns of one type is a block, named like "numbers_0"."""
        blocks = {name: block.name for block in self.blocks() for name in block.columns}
        runs = enumerate(groupby(self.raw_columns, blocks.__getitem__))
        parts = [(f"{block}_{place}", "passthrough", list(names)) for place, (block, names) in runs]
        return ColumnTransformer(parts, verbose_feature_names_out=False).set_output(transform="pandas")

    def _fill_and_scale(self) -> list[Step]:
        if self.layout:
            return []
        fill = ("fill", SimpleImputer(strategy="median", keep_empty_features=True))
        return [fill, ("scale", StandardScaler())] if self.standardize else [fill]

    def _read(self, columns: list[str]) -> list[Step]:
        converters = {name: self.converters[name] for name in columns if name in self.converters}
        return [("read", columnwise(by_column(converters)))] if converters else []


def columns_in(pipeline: Pipeline, *blocks: str) -> list[str]:
    """The table's columns that a pipeline takes in the named blocks."""
    return [
        name
        for block, _, columns in pipeline["prepare"].transformers
        if block.partition("_")[0] in blocks
        for name in columns
    ]


def first_steps(pipeline: Pipeline) -> Pipeline:
    """The steps up to the matrix that all models share."""
    return pipeline[: list(pipeline.named_steps).index("prepare") + 1]


def feature_names(fitted: Pipeline) -> list[str]:
    """The names of the columns that a fitted pipeline's model sees."""
    names: list[str] = []
    for block, steps, columns in fitted["prepare"].transformers_:
        if block in ("numbers", "marks", "texts") or "_" in block:
            names += columns
        elif block == "categories":
            names += list(steps["encode"].get_feature_names_out(columns))
        elif block == "dates":
            names += [f"{column} ({part})" for part in DATE_PARTS for column in columns]
    return names


def _calling(method: str, *args: Any, **kwargs: Any) -> FunctionTransformer:
    return columnwise(methodcaller(method, *args, **kwargs))


def _column_major() -> Step:
    """A step that makes the array column-major. Layout affects how a column's mean rounds, and so how ties break."""
    return ("layout", columnwise(np.asfortranarray))


def _to_finite_numbers() -> list[Step]:
    to_missing = {"nan": np.nan, "posinf": np.nan, "neginf": np.nan}
    limits = {"a_min": -LARGEST_NUMBER, "a_max": LARGEST_NUMBER}
    return [
        # NumPy's dtypes take any replacement, which a categorical one does not.
        ("plain", _calling("apply", np.asarray)),
        ("words", _calling("replace", list(WORDS_FOR_NUMBERS), list(WORDS_FOR_NUMBERS.values()))),
        # Unlike `to_numpy`, this refuses dates and durations.
        ("numbers", _calling("astype", "float64")),
        ("array", _calling("to_numpy")),
        ("finite", columnwise(np.nan_to_num, kw_args=to_missing)),
        ("clip", columnwise(np.clip, kw_args=limits)),
        _column_major(),
    ]


def _to_text() -> list[Step]:
    return [("text", _calling("astype", "str")), ("array", _calling("to_numpy", dtype=object, na_value=""))]


def _to_levels(columns: Sized) -> Step:
    return ("levels", columnwise(to_levels(len(columns), BLANK_LEVEL)))


def _to_ticks(marks: Mapping[str, str]) -> list[Step]:
    # A file's 1 may be another program's True.
    spellings = [[level, *(TRUE if level in TRUE else ())] for level in marks.values()]
    is_ticked = methodcaller("isin", dict(enumerate(spellings)))
    return [
        _to_levels(marks),
        ("ticked", columnwise(chain(pd.DataFrame, is_ticked, methodcaller("to_numpy", dtype=float)))),
    ]


def _to_date_parts() -> list[Step]:
    since_1970 = ("since_1970", _calling("sub", pd.Timestamp("1970-01-01").as_unit("us")))
    days = Pipeline([since_1970, ("days", _calling("div", pd.Timedelta(days=1)))])
    calendar = [(part, _calling("apply", attrgetter(f"dt.{part}"))) for part in DATE_PARTS[1:]]
    return [("parts", FeatureUnion([(DATE_PARTS[0], days), *calendar])), _column_major()]
