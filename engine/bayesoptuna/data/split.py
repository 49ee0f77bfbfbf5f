"""Which rows are held out, and how the rest are folded."""

import hashlib
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import model_selection

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.config import DEFAULT_FOLDS, SplitRule, TableSettings
from bayesoptuna.data.target import Target

Rows = NDArray[np.intp]
Fold = tuple[Rows, Rows]


# From this many rows or groups on, one validation split is an eighth of them instead of a fifth.
MANY_UNITS, EIGHTH = 40_000, 8
# Where trials are fitted on a sample: the limits on a fold's scored rows, and on the test rows.
FEWEST_SCORED, MOST_SCORED = 5000, 100_000
FEWEST_OF_A_CLASS = 3


@dataclass(frozen=True)
class Split:
    """The hold-out split and the cross-validation folds.

    `train` and `test` are in file order. Folds are positions among the training rows, as `cv=` takes them.
    `cut(train, count, round_number)` makes them. `units` counts the training rows, or their groups. With
    `trial_rows`, each fold is cut down to a sample.
    """

    train: Rows
    test: Rows
    cut: Callable[[Rows, int, int], Iterable[Fold]]
    cv: int
    rule: SplitRule
    target: Target
    units: int
    seed: int
    trial_rows: int | None = None

    @cached_property
    def folds(self) -> list[Fold]:
        return self.folding(0)

    def folding(self, round_number: int) -> list[Fold]:
        """Round 0 gives the search's folds, and each later round a fresh set. One split is too few for a fresh set."""
        folds = self._whole_folds(round_number)
        if not self.trial_rows:
            return folds
        scored_rows = rows_to_score(self.trial_rows // 4)
        return [
            (self.sample(fitted, self.trial_rows), self.sample(scored, scored_rows))
            for fitted, scored in folds
        ]

    def nested(self, count: int) -> list[Split]:
        """For each of so many folds, the split that holds out its scored rows and folds its fitted rows again."""
        return [
            replace(self, train=self.train[fitted], test=self.train[scored])
            for fitted, scored in self.cut(self.train, count, 0)
        ]

    def sample(self, positions: Rows, count: int) -> Rows:
        """At most `count` of these positions among the training rows."""
        return positions[self._drawn(self.train[positions], count)] if len(positions) > count else positions

    def is_only_fold(self, rows: int) -> bool:
        """Whether there is one validation split, in which trials are fitted on so many rows."""
        return self.cv == 1 and rows == len(self.folds[0][0])

    def sampled(self, trial_rows: int) -> Split:
        """The split in which a trial is fitted on so many rows. Scoring takes time too, so those rows are limited."""
        test_rows = rows_to_score(trial_rows)
        test = self.test[self._drawn(self.test, test_rows)] if len(self.test) > test_rows else self.test
        return replace(self, trial_rows=trial_rows, test=test)

    def _drawn(self, rows: Rows, count: int) -> Rows:
        return drawn_places(
            len(rows), count, self.seed, self.target.codes[rows] if self.target.class_sizes else None
        )

    def _whole_folds(self, round_number: int) -> list[Fold]:
        if self.cv > 1 or round_number:
            return list(self.cut(self.train, self.cv if self.cv > 1 else DEFAULT_FOLDS, round_number))
        rarest = (
            min(self.target.class_sizes.values(), default=math.inf) * len(self.train) / len(self.target.rows)
        )
        parts = EIGHTH if self.units >= MANY_UNITS and rarest > EIGHTH + 1 else DEFAULT_FOLDS
        # In a time split, the last fold has the latest rows.
        return list(deque(self.cut(self.train, parts, 0), maxlen=1))

    @property
    def description(self) -> str:
        sample = f", with trials fitted on a sample of {self.trial_rows:,} rows" if self.trial_rows else ""
        return self._kind + sample

    @property
    def _kind(self) -> str:
        rule, is_one = self.rule, self.cv == 1
        count, folds, keep = ("one", "validation split", "keeps") if is_one else (self.cv, "folds", "keep")
        if rule.is_shuffled:
            return f"{count} shuffled {'stratified ' * bool(self.target.class_sizes)}{folds}"
        together = f"that {keep} {unit} together" if (unit := _kept_together(rule)) else ""
        if not rule.time_column:
            return f"{count} {folds} {together}"
        order = f"{count} {folds} in the order of '{rule.time_column}', {'each ' * (not is_one)}scored on later rows"
        return ", ".join(filter(None, [order, together]))

    def checksum(self, table_rows: Rows) -> str:
        """A digest of the test rows and the folds. `table_rows` gives each split row's position in the table."""
        train = table_rows[self.train]
        # Two time columns may agree in these folds and not in fresh ones, which no seed decides.
        folds = [*self.folds, *(self.folding(1) if self.rule.time_column else ())]
        parts = [train, table_rows[self.test], *(train[scored] for _, scored in folds)]
        return hashlib.sha256(b"|".join(part.astype("<i8").tobytes() for part in parts)).hexdigest()


def drawn_places(total: int, count: int, seed: int, class_codes: Rows | None) -> Rows:
    """Random places among so many rows, in order. Each class keeps its share, and at least a few rows."""
    places = np.random.default_rng(seed).permutation(total)
    if class_codes is not None:
        classes = class_codes[places]
        ranks = pd.Series(classes).groupby(classes).cumcount().to_numpy()
        places = places[
            np.argsort((ranks - FEWEST_OF_A_CLASS) / np.bincount(classes)[classes], kind="stable")
        ]
    return np.sort(places[:count])


def rows_to_score(wanted: int) -> int:
    return min(max(wanted, FEWEST_SCORED), MOST_SCORED)


def _seed(config: TableSettings, round_number: int) -> int:
    # Far from the neighbouring seeds, which a comparison's other repeats use.
    return (config.seed + 1_000_003 * round_number) % 2**32


def shuffled_split(target: Target, rule: SplitRule, config: TableSettings) -> Split:
    rows = len(target.values)
    test_count = math.ceil(rows * config.test_size)
    if rows - test_count < 2 * config.full_folds:
        raise InputError(f"The table has {rows} usable rows, too few for {config.full_folds} folds.", "cv")
    train, test = np.arange(rows), np.arange(0)
    if test_count:
        stratify = target.codes if 0 < len(target.class_sizes) <= test_count else None
        train, test = model_selection.train_test_split(
            train, test_size=config.test_size, random_state=config.seed, stratify=stratify
        )
        train, test = np.sort(train), np.sort(test)
    kind = model_selection.StratifiedKFold if target.class_sizes else model_selection.KFold

    def cut(train: Rows, count: int, round_number: int) -> Iterable[Fold]:
        splitter = kind(count, shuffle=True, random_state=_seed(config, round_number))
        folds: Iterable[Fold] = splitter.split(train, target.codes[train])
        return folds

    return Split(train, test, cut, config.cv or DEFAULT_FOLDS, rule, target, len(train), config.seed)


def grouped_split(target: Target, groups: Rows, rule: SplitRule, config: TableSettings) -> Split:
    """A split in which no group is on both sides of the hold-out split or of any fold."""
    count, unit = len(np.unique(groups)), _kept_together(rule)
    if count - math.ceil(count * config.test_size) < config.full_folds:
        raise InputError(
            f"There are {count} groups ({unit}), too few for {config.full_folds} folds after the test rows are "
            "taken; use fewer folds or no test rows.",
            "group_column",
        )
    train, test = np.arange(len(groups)), np.arange(0)
    if config.test_size:
        train, test = _hold_out_groups(target, groups, config)
    cut = partial(_group_folds, target, groups, config)
    return Split(
        train, test, cut, config.cv or DEFAULT_FOLDS, rule, target, len(pd.unique(groups[train])), config.seed
    )


def _kept_together(rule: SplitRule) -> str:
    units = [f"rows with the same '{rule.group_column}'"] if rule.group_column else []
    return " and ".join(units + ["repeated rows"] * rule.group_repeats)


def _hold_out_groups(target: Target, groups: Rows, config: TableSettings) -> Fold:
    """Of a few random draws, the one whose test rows are nearest the wanted share of every class."""
    draws = model_selection.GroupShuffleSplit(20, test_size=config.test_size, random_state=config.seed)
    classes = target.codes if target.class_sizes else groups * 0
    sizes = np.bincount(classes)

    def misfit(draw: Fold) -> float:
        shares = np.bincount(classes[draw[1]], minlength=len(sizes)) / sizes
        return float(np.abs(shares - config.test_size).sum())

    best: Fold = min(draws.split(groups, groups=groups), key=misfit)
    return best


def _group_folds(
    target: Target, groups: Rows, config: TableSettings, train: Rows, count: int, round_number: int
) -> Iterable[Fold]:
    # StratifiedGroupKFold takes a millisecond a group, and that many groups even out by themselves.
    stratify = bool(target.class_sizes) and len(np.unique(groups)) <= 2000
    kind = model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold
    splitter = kind(count, shuffle=True, random_state=_seed(config, round_number))
    folds: Iterable[Fold] = splitter.split(train, target.codes[train], groups[train])
    return folds


def timed_split(target: Target, times: NDArray[Any], rule: SplitRule, config: TableSettings) -> Split:
    """A split that always fits on the past and scores on what follows. Rows of one moment stay on one side."""
    moments, moment_of = np.unique(times, return_inverse=True)
    training_moments = len(moments)
    if config.test_size:
        rows_until = np.cumsum(np.bincount(moment_of))
        training_moments = int(np.searchsorted(rows_until, len(times) * (1 - config.test_size), side="right"))
    if training_moments <= config.full_folds:
        raise InputError(
            f"The time column '{rule.time_column}' has {len(moments)} different values, "
            f"too few for {config.full_folds} folds.",
            "time_column",
        )
    train, test = np.flatnonzero(moment_of < training_moments), np.flatnonzero(moment_of >= training_moments)

    def cut(train: Rows, count: int, round_number: int) -> Iterator[Fold]:
        # Time cannot be shuffled, so fresh folds are cut at other moments.
        moment = moment_of[train]
        splitter = model_selection.TimeSeriesSplit(min(count + round_number, moment.max()))
        for _, later in splitter.split(np.arange(moment.max() + 1)):
            yield (
                np.flatnonzero(moment < later[0]),
                np.flatnonzero((moment >= later[0]) & (moment <= later[-1])),
            )

    # A group lies in one moment, so there are at least as many groups as moments.
    units = training_moments if rule.group_column else len(train)
    return Split(train, test, cut, config.cv or DEFAULT_FOLDS, rule, target, units, config.seed)
