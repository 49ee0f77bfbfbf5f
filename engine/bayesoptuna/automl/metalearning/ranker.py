"""A random forest that predicts how each pipeline will rank on a table."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from bayesoptuna.automl.metalearning.knowledge_base import METRICS, Knowledge, knowledge_folder, knowledge_for
from bayesoptuna.automl.metalearning.meta_features import FEATURES, MetaFeatures
from bayesoptuna.automl.metalearning.portfolio import stored_errors
from bayesoptuna.common.formatting import format_number
from bayesoptuna.models.pipeline_space import split_pipeline_name
from bayesoptuna.space import Floats

TREES = 24
ROWS_PER_TREE = 2500
DRIVERS = 3
THREADS = 4


class Ranker:
    """Predicts a pipeline's rank from a table's meta-features and the past ranks of the pipeline, its step and
    model.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        ranks, pipeline_names = knowledge.ranks.to_numpy(), list(knowledge.ranks.columns)
        steps, models = zip(*map(split_pipeline_name, pipeline_names), strict=True)
        self._past = [_summaries(ranks, names) for names in (pipeline_names, steps, models)]
        tables, columns = np.nonzero(~np.isnan(ranks))
        x = np.hstack(
            [knowledge.features.to_numpy(float)[tables], self._pipeline_features(pipeline_names)[columns]]
        )
        self._forest = RandomForestRegressor(
            TREES,
            min_samples_leaf=3,
            max_features=0.3,
            max_samples=min(len(x), ROWS_PER_TREE),
            random_state=0,
            n_jobs=THREADS,
        )
        # Only the top of a table's ranking matters, so cubing stretches that end.
        self._forest.fit(x, ranks[tables, columns] ** 3)

    def by_tree(self, features: MetaFeatures, pipeline_names: Sequence[str]) -> Floats:
        """Each tree's predicted rank for each pipeline, with shape (trees, pipelines)."""
        return self._predict(_row(features)[None], self._pipeline_features(pipeline_names))[:, 0]

    def drivers(self, features: MetaFeatures, pipeline_names: Sequence[str]) -> list[str]:
        """A sentence for each of the meta-features that most affect the pipelines' predicted order.

        A meta-feature's effect is how much the predictions shift when it is set to the known tables' median.
        """
        row, pipeline_rows, typical = (
            _row(features),
            self._pipeline_features(pipeline_names),
            self._knowledge.features.median().to_numpy(),
        )
        places = np.flatnonzero(~np.isnan(row) & (row != typical))
        rows = np.array([row, *(np.where(np.arange(len(row)) == place, typical, row) for place in places)])
        predicted, *others = self._predict(rows, pipeline_rows).mean(axis=0)
        shifts = {
            place: predicted - other - (predicted - other).mean()
            for place, other in zip(places, others, strict=True)
        }
        words = [description for description, _ in FEATURES.values()]
        return [
            f"{words[place][0].upper()}{words[place][1:]}: {_format_value(row[place])} on this table, against "
            f"{_format_value(typical[place])} on a typical one. "
            f"That favours {pipeline_names[shifts[place].argmax()]}."
            for place in sorted(shifts, key=lambda place: -shifts[place].std())[:DRIVERS]
            if shifts[place].any()
        ]

    def _predict(self, rows: Floats, pipeline_rows: Floats) -> Floats:
        """Predicted ranks, with shape (trees, tables, pipelines)."""
        x = np.hstack(
            [np.repeat(rows, len(pipeline_rows), axis=0), np.tile(pipeline_rows, (len(rows), 1))]
        ).astype(np.float32)
        by_tree = [tree.predict(x, check_input=False) for tree in self._forest.estimators_]
        return np.asarray(np.cbrt(by_tree)).reshape(TREES, len(rows), len(pipeline_rows))

    def _pipeline_features(self, pipeline_names: Sequence[str]) -> Floats:
        """A row for each pipeline: summaries of its own past ranks, its step's and its model's."""
        unknown = np.full(5, np.nan)
        return np.array(
            [
                np.concatenate(
                    [
                        past.get(name, unknown)
                        for past, name in zip(
                            self._past, (pipeline_name, *split_pipeline_name(pipeline_name)), strict=True
                        )
                    ]
                )
                for pipeline_name in pipeline_names
            ]
        )


@lru_cache(maxsize=4)
def ranker_for(knowledge: Knowledge) -> Ranker:
    return Ranker(knowledge)


def warm_rankers() -> None:
    """Fit the rankers and read the portfolio's errors ahead of time, so that no search need wait for them."""
    # A broken knowledge base is reported by the search that needs it.
    with suppress(ValueError):
        for task_type in METRICS:
            ranker_for(knowledge_for(task_type))
        stored_errors(knowledge_folder())


def _summaries(ranks: Floats, names: Sequence[str]) -> dict[str, Floats]:
    """The mean, median, extremes and spread of the past ranks of all the columns that share a name."""
    found = {}
    for name, columns in pd.Series(names).groupby(list(names)).indices.items():
        past = ranks[:, columns]
        past = past[~np.isnan(past)]
        if len(past):
            found[name] = np.array([past.mean(), np.median(past), past.min(), past.max(), past.std()])
    return found


def _row(features: MetaFeatures) -> Floats:
    return np.array([features.get(name) for name in FEATURES], dtype=float)


def _format_value(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 else format_number(float(value))
