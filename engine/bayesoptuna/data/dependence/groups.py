"""A column whose values say which rows belong together, such as the ID of a patient with several visits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bayesoptuna.data.profiling import ID_NAME, Profile, name_words
from bayesoptuna.data.split import Rows
from bayesoptuna.data.target import Target

# The fewest distinct values, and the least share of rows that repeat one: for a clear ID, and for other columns.
CLEAR_ID_LIMITS, OTHER_LIMITS = (10, 0.05), (20, 0.15)
FEWEST_PAIRS = 15
LARGEST_SHARE = 0.25
MOST_PAIRS = 3000
# Each column is compared with so many others. In a very wide table, that is limited to so many comparisons in all.
FEWEST_COMPARED, MOST_COMPARED, MOST_COMPARISONS = 6, 30, 15_000
# Of the columns that do not look like IDs, only so many are judged: those with the fewest values, as groups have.
MOST_MEASUREMENTS = 500
# Thresholds on the mean difference within groups, as a share of the mean difference between groups.
CONSTANT = 0.05
HARDLY_CHANGES = {"regression": 0.15, "classification": 0.3}
NEAR_COPIES = 0.35
ALIKE = 0.8
# A numbering with at most this many values may be an hour or a day of the month.
LONGEST_CYCLE = 31

PERSON_NAME = re.compile(
    r"^(patient|subject|participant|respondent|person|individual|customer|client|user|member|account|student|"
    r"employee|household|family|animal|speaker|player|device|患者|病人|客户|用户|学生|受试者)"
    r"( ?(no|nr|num|number|code|key|name|ref))?$"
)
# New rows will have the same places and times, so a model may learn what is usual there.
PREDICTOR_NAME = re.compile(
    r"\b(zip|zipcode|post|postal|postcode|plz|city|town|county|district|region|state|country|area|"
    r"neighbou?rhood|minute|hour|day|week|month|year|age)\b|邮编|城市|地区"
)


@dataclass(frozen=True)
class GroupColumn:
    """A column that groups the rows, with the `reason` as a sentence.

    If it `is_id`, it only names its rows, so a model can learn nothing from it. `changes` is how much rows
    differ within a group, as a share of how much they differ between groups.
    """

    column: Profile
    reason: str
    is_id: bool
    changes: float


def find_group_column(
    columns: Sequence[Profile], features: Sequence[Profile], target: Target, rows: Rows
) -> GroupColumn | None:
    """The one of `columns`, if any, that ties `rows` together. `features` are the columns that a model would see."""
    rng = np.random.default_rng(0)
    count = int(np.clip(MOST_COMPARISONS // len(columns), FEWEST_COMPARED, MOST_COMPARED))
    compared = [features[int(place)] for place in rng.permutation(len(features))[:count]]
    evidence = _Evidence(compared, target, rng.permutation(rows))
    found = sorted(filter(None, map(evidence.judge, evidence.candidates(columns))), key=attrgetter("changes"))
    if not found:
        return None
    # Keeping a patient's rows together keeps each of their visits' rows together too.
    containing = [group for group in found if _contains(group.column, found[0].column)]
    return min(containing, key=lambda group: (len(group.column.levels), not group.is_id))


def merge_groups(*groupings: Rows) -> Rows:
    """Group codes in which rows share a group if they do in any of `groupings`. The code -1 means no group."""
    rows, links = np.arange(len(groupings[0])), []
    for codes in groupings:
        _, first, group = np.unique(codes, return_index=True, return_inverse=True)
        links.append(np.where(codes < 0, rows, first[group]))
    ends = (np.tile(rows, len(links)), np.concatenate(links))
    graph = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.intp)


def _contains(outer: Profile, inner: Profile) -> bool:
    return bool(merge_groups(outer.codes, inner.codes).max() == merge_groups(outer.codes).max())


class _Evidence:
    """Compares pairs of rows that have the same value in a column with pairs that do not."""

    def __init__(self, features: Sequence[Profile], target: Target, shuffled_rows: Rows) -> None:
        self._features, self._target, self._rows = features, target, shuffled_rows
        self._is_used = np.bincount(shuffled_rows, minlength=len(target.values)) > 0
        self._sorted_outcomes = np.sort(target.codes)

    def candidates(self, columns: Sequence[Profile]) -> list[Profile]:
        """The columns whose values repeat enough to be groups."""
        repeating = [
            column
            for column in columns
            if len(column.levels) >= CLEAR_ID_LIMITS[0]
            and _has_groups(column, self._sizes(column), len(self._rows))
        ]
        measurements = sorted((c for c in repeating if not _may_be_an_id(c)), key=lambda c: len(c.levels))
        skipped = {column.name for column in measurements[MOST_MEASUREMENTS:]}
        return [column for column in repeating if column.name not in skipped]

    def judge(self, column: Profile) -> GroupColumn | None:
        pairs, others = self._pairs(column), [other for other in self._features if other is not column]
        target = _change(self._outcomes(pairs), bool(self._target.class_sizes)) if others else 1.0
        is_named, is_id = _is_named(column), _may_be_an_id(column)
        if target > ALIKE and not is_id:
            return None
        changes = [_change(other.codes[pairs], other.type == "category") for other in others] or [1.0]
        steadiest, typical = np.quantile(changes, [0.25, 0.5])
        is_predictor = not is_named and bool(PREDICTOR_NAME.search(name_words(column.name)))
        if target <= (CONSTANT if is_predictor else HARDLY_CHANGES[self._target.task_type]):
            reason = f"Rows with the same '{column.name}' have nearly always the same '{self._target.name}'."
        elif is_predictor:
            return None
        elif typical <= NEAR_COPIES and (is_id or target <= ALIKE):
            reason = f"Rows with the same '{column.name}' are near copies of each other."
        elif is_named or (
            _may_be_codes(column)
            and min(target, typical) <= ALIKE
            and (steadiest <= CONSTANT or _is_by_design(column, self._sizes(column)))
        ):
            reason = f"'{column.name}' is an ID that repeats."
        else:
            return None
        return GroupColumn(column, reason, is_id, float(min(target, typical)))

    def _outcomes(self, rows: Rows) -> Rows:
        """Twice the rank of the target in these rows. Ranking all rows of a long table would take a second."""
        ordered, values = self._sorted_outcomes, self._target.codes[rows]
        return np.asarray(ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right"))

    def _sizes(self, column: Profile) -> Rows:
        return np.bincount(column.codes[self._is_used] + 1)[1:]

    def _pairs(self, column: Profile) -> Rows:
        """Sampled rows, each with a row that has the same value and a row that has a different one.

        For numbers, the different value is the next one up: close measurements have similar rows, but close IDs do not.
        """
        rows = self._rows[: 20_000 + 10 * len(column.levels)]
        rows = rows[column.codes[rows] >= 0]
        rows = rows[np.argsort(column.codes[rows], kind="stable")]
        codes, rng = column.codes[rows], np.random.default_rng(0)
        places = rng.permutation(np.flatnonzero(codes[1:] == codes[:-1]))[:MOST_PAIRS]
        if column.type == "category":
            others = rng.integers(len(rows), size=len(places))
        else:
            others = (places + np.bincount(codes)[codes[places]]) % len(rows)
        return np.array([rows[places], rows[places + 1], rows[others]])


def _change(values: NDArray[Any], are_levels: bool) -> float:
    """How much the `values` of `_pairs` differ within a group, as a share of how much they do between groups.

    It is the upper end of a rough confidence interval, so that a few pairs cannot make it small by chance.
    """
    first, same, other = values
    within, between = ((first != each) if are_levels else np.abs(first - each) for each in (same, other))
    if np.count_nonzero(between) < FEWEST_PAIRS:
        return 1.0
    # Where neighbouring values are alike anyway, the column measures something, and the few differences say little.
    apart = (first != np.roll(other, 1)) if are_levels else np.abs(first - np.roll(other, 1))
    if between.mean() < apart.mean() / 2:
        return 1.0
    ratio = within.mean() / between.mean()
    error = np.std(within - ratio * between) / between.mean() / np.sqrt(len(first))
    return float(ratio + 2 * error)


def _has_groups(column: Profile, sizes: Rows, rows: int) -> bool:
    """Whether the column has many values, enough of which repeat, and none too often."""
    is_clear = _is_named(column) or (
        column.type == "category" and _may_be_codes(column) and _is_by_design(column, sizes)
    )
    fewest_groups, fewest_repeating = CLEAR_ID_LIMITS if is_clear else OTHER_LIMITS
    return bool(
        len(column.levels) >= fewest_groups
        and sizes[sizes > 1].sum() >= fewest_repeating * rows
        and sizes.max() <= LARGEST_SHARE * rows
    )


def _is_named(column: Profile) -> bool:
    words = name_words(column.name)
    return bool(ID_NAME.search(words) or PERSON_NAME.match(words))


def _may_be_an_id(column: Profile) -> bool:
    return _is_named(column) or column.type == "category" or _is_numbering(column)


def _may_be_codes(column: Profile) -> bool:
    """Whether the column is text with a digit in each value, such as P017, or a long numbering."""
    if column.type == "category":
        return all(re.search(r"\d", level) for level in column.levels[:100])
    return len(column.levels) > LONGEST_CYCLE and _is_numbering(column)


def _is_numbering(column: Profile) -> bool:
    """Whether the column holds whole numbers that fill most of their range."""
    if column.type != "number":
        return False
    levels = np.asarray(column.levels, dtype=float)
    return bool(np.isfinite(levels).all() and not (levels % 1).any() and 2 * len(levels) > np.ptp(levels))


def _is_by_design(column: Profile, sizes: Rows) -> bool:
    """Whether each value's rows lie together in the file, or nearly all values have equally many."""
    present = column.codes[column.codes >= 0]
    runs = np.count_nonzero(np.diff(present)) + 1
    return bool(runs == len(column.levels) or np.bincount(sizes)[2:].max(initial=0) >= 0.9 * len(sizes))
