"""A knowledge base: how pipelines scored on other tables, stored in two CSV files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from bayesoptuna.automl.metalearning.meta_features import FEATURES
from bayesoptuna.common.errors import InputError
from bayesoptuna.core.config import TaskType
from bayesoptuna.core.events import MetaRecord

TABLES_FILE, SCORES_FILE = "tables.csv", "scores.csv"
CREDITS = ["family", "source", "licence", "credit"]
SCORE_COLUMNS = ["table", "pipeline", "settings", "state", "score", "seconds"]
METRICS: dict[TaskType, str] = {"classification": "f1_weighted", "regression": "r2"}
SHIPPED = Path(__file__).parent / "data"
# This environment variable names a folder filled by `meta build`, to use in place of the shipped one.
VARIABLE = "BAYESOPTUNA_KNOWLEDGE"


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The known tables of one task type: their meta-features, and how each pipeline ranked on them.

    `ranks` has a row for each table and a column for each pipeline. 1 is the table's best, and NaN is unmeasured.
    """

    features: pd.DataFrame
    ranks: pd.DataFrame

    def with_meta_records(self, meta_records: Sequence[MetaRecord]) -> Knowledge:
        """This knowledge with one more table for each earlier search."""
        if not meta_records:
            return self
        names = [f"search {place}" for place in range(len(meta_records))]
        return Knowledge(
            pd.concat(
                [
                    self.features,
                    pd.DataFrame(
                        [meta_record.meta_features for meta_record in meta_records], names, dtype=float
                    ),
                ]
            ),
            pd.concat([self.ranks, pd.DataFrame([meta_record.ranks for meta_record in meta_records], names)]),
        )


def knowledge_folder() -> Path:
    return Path(os.environ.get(VARIABLE) or SHIPPED)


def knowledge_for(task_type: TaskType) -> Knowledge:
    return _load(knowledge_folder(), task_type)


@cache
def _load(folder: Path, task_type: TaskType) -> Knowledge:
    try:
        tables = pd.read_csv(folder / TABLES_FILE, dtype={"name": str}).set_index("name")
        scores = pd.read_csv(folder / SCORES_FILE, dtype={"table": str})
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} holds no knowledge base: {error}.") from error
    # A pipeline that failed or timed out ranks last. A model without a feature step gets its best setting's score.
    best = scores.fillna({"score": -np.inf}).groupby(["table", "pipeline"])["score"].max().unstack()
    tables = tables[(tables["task"] == task_type) & tables.index.isin(best.index)]
    if tables.empty:
        raise InputError(f"The knowledge base in {folder} has no {task_type} table.")
    ranks = best.loc[tables.index].dropna(axis=1, how="all").rank(axis=1, pct=True)
    return Knowledge(tables.reindex(columns=list(FEATURES)), ranks)
