"""The matrices that the pipeline's preprocessing would give in each fold, without its per-column overhead."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from bayesoptuna.data.split import Fold
from bayesoptuna.models.preprocessing import Block, Preprocessing
from bayesoptuna.space import Floats


class FoldMatrices:
    """Preprocesses each fold of a table.

    The stateless steps run once, on all rows. Categories are held as their indices in sorted order.
    """

    def __init__(self, features: pd.DataFrame, preprocessing: Preprocessing) -> None:
        self._preprocessing = preprocessing
        self._raw = features if preprocessing.raw_columns else None
        blocks = preprocessing.blocks() if self._raw is None else []
        self._blocks = [
            (block, np.asfortranarray(_converted(block, features[block.columns]))) for block in blocks
        ]

    def of(self, fold: Fold) -> tuple[Floats, Floats]:
        """The matrices of the fitted rows and the scored rows, with preprocessing learned from the fitted rows only."""
        if self._raw is not None:
            return self._raw.iloc[fold[0]], self._raw.iloc[fold[1]]
        parts = [
            self._learn(block, *(values.T.take(rows, axis=1).T for rows in fold))
            for block, values in self._blocks
        ]
        x_fit, x_score = (np.hstack(side) if side[1:] else side[0] for side in zip(*parts, strict=True))
        return x_fit, x_score

    def _learn(self, block: Block, fit: Floats, score: Floats) -> tuple[Floats, Floats]:
        steps = dict(block.learn)
        if not steps:
            return fit, score
        if self._preprocessing.layout:
            return _ordinal(fit, score)
        if block.name == "categories":
            if fit.max() + 1 < self._preprocessing.max_levels:
                return _one_hot(fit, score)
        elif not np.isnan(fit).all(axis=0).any():
            return _filled_and_scaled(fit, score, steps.get("scale"))
        learned = clone(Pipeline(block.learn))
        return learned.fit_transform(fit), learned.transform(score)


def _converted(block: Block, columns: pd.DataFrame) -> Floats:
    values: Any = columns
    for _, step in block.convert:
        values = step.fit_transform(values)
    if block.name == "categories":
        return np.column_stack([pd.factorize(levels, sort=True)[0] for levels in values.T]).astype(float)
    return np.asarray(values)


def _filled_and_scaled(fit: Floats, score: Floats, scaler: Any) -> tuple[Floats, Floats]:
    for column in np.flatnonzero(np.isnan(fit).any(axis=0) | np.isnan(score).any(axis=0)):
        median = np.median(fit[~np.isnan(fit[:, column]), column])
        for side in (fit, score):
            side[np.isnan(side[:, column]), column] = median
    if scaler is None:
        return fit, score
    scaler.fit(fit)
    return (fit - scaler.mean_) / scaler.scale_, (score - scaler.mean_) / scaler.scale_


def _one_hot(fit: Floats, score: Floats) -> tuple[Floats, Floats]:
    """One-hot encode every column, leaving out the levels that the fitted rows lack."""
    width = int(max(fit.max(), score.max())) + 1
    offsets = width * np.arange(fit.shape[1])
    counts = np.bincount((fit + offsets).astype(int).ravel(), minlength=width * len(offsets))
    # Unseen levels go to one spare column, which is then cut off.
    seen = np.count_nonzero(counts)
    place = np.where(counts > 0, np.cumsum(counts > 0) - 1, seen)
    sides = []
    for codes in (fit, score):
        matrix = np.zeros((len(codes), seen + 1))
        np.put_along_axis(matrix, place[codes.astype(int) + offsets], 1.0, axis=1)
        sides.append(matrix[:, :seen])
    return sides[0], sides[1]


def _ordinal(fit: Floats, score: Floats) -> tuple[Floats, Floats]:
    """As `OrdinalEncoder`: each level's place among those of the fitted rows, and NaN for any other."""
    for column in range(fit.shape[1]):
        codes = [side[:, column].astype(int) for side in (fit, score)]
        is_seen = np.bincount(codes[0], minlength=codes[1].max() + 1) > 0
        places = np.where(is_seen, np.cumsum(is_seen) - 1, np.nan)
        fit[:, column], score[:, column] = places[codes[0]], places[codes[1]]
    return fit, score
