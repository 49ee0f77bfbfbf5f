"""From a table's columns to a matrix, with steps that load wherever scikit-learn and pandas do."""

from dataclasses import dataclass
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

# Trees work in float32 and add up whole columns, so this stays well below its 3.4e38.
LARGEST_NUMBER = 1e30
DATE_PARTS = ("days", "month", "day", "day_of_week", "hour")

Step = tuple[str, Any]


@dataclass(frozen=True)
class Block:
    """`convert` learns nothing, so it may run once on all rows; `learn` is fitted in each training fold."""

    name: str
    columns: list[str]
    convert: list[Step]
    learn: list[Step]


@dataclass(frozen=True)
class Preprocessing:
    numbers: list[str]
    categories: list[str]
    dates: list[str]
    marks: list[str]
    standardize: bool
    max_levels: int
    # True if the caller's table has column labels that are not strings.
    name_columns: bool = False

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.categories, *self.dates, *self.marks]

    def blocks(self) -> list[Block]:
        blocks = (
            Block("numbers", self.numbers, _to_finite_numbers(), self._fill_and_scale()),
            Block("categories", self.categories, _to_text(), self._fill_and_encode()),
            Block("dates", self.dates, _to_date_parts(), self._fill_and_scale()),
            Block(
                "marks",
                self.marks,
                [("marked", _calling("notna")), ("array", _calling("to_numpy", dtype=float))],
                [],
            ),
        )
        return [block for block in blocks if block.columns]

    def steps(self) -> list[Step]:
        parts = [(b.name, Pipeline([*b.convert, *b.learn]), b.columns) for b in self.blocks()]
        prepare = ("prepare", ColumnTransformer(parts, sparse_threshold=0))
        return [("name", _calling("rename", columns=str)), prepare] if self.name_columns else [prepare]

    def _fill_and_scale(self) -> list[Step]:
        fill = ("fill", SimpleImputer(strategy="median", keep_empty_features=True))
        return [fill, ("scale", StandardScaler())] if self.standardize else [fill]

    def _fill_and_encode(self) -> list[Step]:
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=self.max_levels)
        return [
            ("fill", SimpleImputer(strategy="most_frequent", keep_empty_features=True)),
            ("encode", encoder),
        ]


def feature_names(fitted: Pipeline) -> list[str]:
    """The names of the columns that a fitted pipeline's model sees."""
    names: list[str] = []
    for block, steps, columns in fitted["prepare"].transformers_:
        if block in ("numbers", "marks"):
            names += columns
        elif block == "categories":
            names += list(steps["encode"].get_feature_names_out(columns))
        elif block == "dates":
            names += [f"{column} ({part})" for part in DATE_PARTS for column in columns]
    return names


def _calling(method: str, *args: Any, **kwargs: Any) -> FunctionTransformer:
    return FunctionTransformer(methodcaller(method, *args, **kwargs))


def _by_columns() -> Step:
    """The layout in memory decides how a column's mean is rounded, and so how tied distances fall."""
    return ("layout", FunctionTransformer(np.asfortranarray))


def _to_finite_numbers() -> list[Step]:
    gaps = {"nan": np.nan, "posinf": np.nan, "neginf": np.nan}
    limits = {"a_min": -LARGEST_NUMBER, "a_max": LARGEST_NUMBER}
    return [
        ("gaps", _calling("fillna", np.nan)),
        ("numbers", _calling("to_numpy", dtype="float64", na_value=np.nan)),
        ("finite", FunctionTransformer(np.nan_to_num, kw_args=gaps)),
        ("clip", FunctionTransformer(np.clip, kw_args=limits)),
        _by_columns(),
    ]


def _to_text() -> list[Step]:
    return [("text", _calling("astype", "str")), ("array", _calling("to_numpy", dtype=object))]


def _to_date_parts() -> list[Step]:
    since_1970 = ("since_1970", _calling("sub", pd.Timestamp("1970-01-01", tz="UTC")))
    days = Pipeline([since_1970, ("days", _calling("div", pd.Timedelta(days=1)))])
    calendar = [_calling("apply", attrgetter(f"dt.{part}")) for part in DATE_PARTS[1:]]
    return [
        ("dates", _calling("apply", pd.to_datetime, utc=True)),
        ("parts", make_union(days, *calendar)),
        _by_columns(),
    ]
