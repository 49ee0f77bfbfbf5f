"""Detects target leakage: columns that give the target away."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_selection import SelectKBest
from sklearn.tree import DecisionTreeClassifier

from bayesoptuna.data.linear_leakage import FEW_COLUMNS, MIN_ROWS, exact_weights
from bayesoptuna.data.profiling import Profile
from bayesoptuna.data.split import Rows
from bayesoptuna.data.target import Target
from bayesoptuna.space import Floats

SAMPLE_ROWS = 2000
FORMULA_ROWS = 400
AGREEMENT = 0.99
NEAR_AGREEMENT = 0.95

# In a wider table, a rule is looked for among the columns that say most about the target.
RULE_COLUMNS = 500

Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Formula:
    """Columns that give the target exactly. An `identity` only adds, subtracts, multiplies or divides them."""

    columns: list[str]
    identity: bool


class LeakFinder:
    """Tests columns for target leakage, on an even sample of the training rows and never on the test rows."""

    def __init__(self, target: Target, train: Rows) -> None:
        rows = train[:: -(-len(train) // SAMPLE_ROWS)]
        if target.class_sizes and len(rows) < len(train):
            # An even sample could miss a rare class.
            rare = [label for label, size in target.class_sizes.items() if size * len(rows) < 20 * len(train)]
            rows = np.union1d(rows, train[np.isin(target.values[train], rare)][:SAMPLE_ROWS])
        self._rows = rows
        self._values = target.values[rows]
        self._codes: Codes = np.unique(self._values, return_inverse=True)[1]
        self._is_classification = bool(target.class_sizes)
        self._is_numeric = self._values.dtype.kind in "iuf"

    def is_copy(self, column: Profile) -> bool:
        """Whether the column is the target recoded or rescaled, allowing for a few typing errors."""
        codes = column.codes[self._rows]
        present = codes >= 0
        if present.sum() < min(MIN_ROWS, len(codes)):
            return False
        codes, target = codes[present], self._codes[present]
        if _is_recoding(codes, target):
            return True
        if not self._is_classification and _is_banding(codes, self._values[present]):
            return True
        if not (self._is_numeric and column.type == "number" and _is_rescaling(codes, target)):
            return False
        # In a few rows, a legitimate feature can also rise with the target without exception.
        return len(codes) >= 50 or _is_proportional(_numeric_levels(column)[codes], self._values[present])

    def nearly_gives_target(self, column: Profile) -> bool:
        """Whether predicting each level's commonest class gets nearly every row of every class right."""
        if not self._is_classification or len(column.levels) > len(self._rows) / 10:
            return False
        classes = self._codes.max() + 1
        cells = (column.codes[self._rows] + 1) * classes + self._codes
        counts = np.bincount(cells, minlength=(len(column.levels) + 1) * classes).reshape(-1, classes)
        right = np.bincount(counts.argmax(axis=1), counts.max(axis=1), minlength=classes)
        return bool(np.mean(right / counts.sum(axis=0)) >= NEAR_AGREEMENT)

    def formula(self, columns: Sequence[Profile]) -> Formula | None:
        """A few of `columns` that give the target exactly, by arithmetic or by thresholds, if there are any."""
        if len(self._rows) < MIN_ROWS or not columns:
            return None
        found = None
        numeric = [column for column in columns if column.type in ("number", "date")]
        if self._is_numeric and numeric and self._codes.max() > 1:
            found = self._arithmetic(numeric)
        return found or (self._rule(columns) if self._is_classification else None)

    def _arithmetic(self, columns: Sequence[Profile]) -> Formula | None:
        step = -(-len(self._rows) // FORMULA_ROWS)
        levels, target = [_numeric_levels(column) for column in columns], self._values[::step].astype(float)
        rows = self._rows[::step]
        codes = [column.codes[rows] for column in columns]
        values = [found[places] for found, places in zip(levels, codes, strict=True)]
        matrix = np.column_stack(values)
        slack = np.broadcast_to([_half_step(found) for found in levels], matrix.shape)
        target_slack = np.full(len(target), _half_step(np.unique(self._values).astype(float)))
        with np.errstate(all="ignore"):
            # In logarithms, a product or a ratio is a sum too.
            weights = exact_weights(matrix, target, slack, target_slack) or exact_weights(
                np.log(matrix), np.log(target), slack / matrix, target_slack / target
            )
        identity = all(abs(abs(weight) - 1) < 0.01 for weight in weights.values())
        return Formula([columns[place].name for place in sorted(weights)], identity) if weights else None

    def _rule(self, columns: Sequence[Profile]) -> Formula | None:
        """A handful of thresholds that classify every row correctly."""
        classes = int(self._codes.max()) + 1
        leaves = min(classes + FEW_COLUMNS, len(self._rows) // 15)
        if leaves < classes:
            return None
        matrix = np.column_stack([self._ordered_codes(column) for column in columns])
        if len(columns) > RULE_COLUMNS:
            with warnings.catch_warnings(action="ignore"):
                strongest = SelectKBest(k=RULE_COLUMNS).fit(matrix, self._codes).get_support(indices=True)
            matrix, columns = matrix[:, strongest], [columns[place] for place in strongest]
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, min_samples_leaf=5, random_state=0)
        nodes = tree.fit(matrix, self._codes).tree_
        used = np.unique(nodes.feature[nodes.feature >= 0])
        if nodes.impurity[nodes.feature < 0].max() > 0 or len(used) > FEW_COLUMNS:
            return None
        return Formula([columns[position].name for position in used], identity=False)

    def _ordered_codes(self, column: Profile) -> Floats:
        """The column's codes, with categories ordered by mean class so that one threshold can separate any set."""
        codes = column.codes[self._rows] + 1
        if column.type != "category" or len(column.levels) > len(codes) / 5:
            return np.asarray(codes, dtype=float)
        return np.asarray((np.bincount(codes, self._codes) / np.maximum(np.bincount(codes), 1))[codes])


def _is_recoding(codes: Codes, target: Codes) -> bool:
    """Whether the values pair off one to one, judged so that a rare class counts as much as a common one."""
    levels, classes = np.count_nonzero(np.bincount(codes)), np.count_nonzero(np.bincount(target))
    if classes < 2 or not classes <= levels <= classes + 2 or len(codes) < 3 * classes:
        return False
    codes, target = np.unique(codes, return_inverse=True)[1], np.unique(target, return_inverse=True)[1]
    counts = np.zeros((classes, levels))
    np.add.at(counts, (target, codes), 1)
    paired = len(set(counts.argmax(axis=1))) == classes
    return paired and bool(np.mean(counts.max(axis=1) / counts.sum(axis=1)) >= AGREEMENT)


def _is_rescaling(codes: Codes, target: Codes) -> bool:
    """Whether both rise together without exception. That holds through units, logarithms and rounding."""
    if min(np.count_nonzero(np.bincount(codes)), np.count_nonzero(np.bincount(target))) < 10:
        return False
    correlation = np.corrcoef(codes, target)[0, 1]
    if abs(correlation) < 0.95:
        return False
    rising = target if correlation > 0 else -target
    falls = np.count_nonzero(np.diff(rising[np.lexsort((rising, codes))]) < 0)
    return bool(falls <= (1 - AGREEMENT) * np.count_nonzero(np.bincount(codes)))


def _is_banding(codes: Codes, values: Floats) -> bool:
    """Whether the levels cut the target into ranges that touch.

    A real cause strong enough to separate the target's values completely leaves gaps between them.
    """
    levels = np.count_nonzero(np.bincount(codes))
    if not 2 <= levels <= len(codes) / 10:
        return False
    order = np.argsort(values)
    steps, borders = np.diff(values[order]), np.diff(codes[order]) != 0
    if np.count_nonzero(borders) != levels - 1 or np.count_nonzero(steps) < 3 * levels:
        return False
    return bool(np.median(steps[borders]) <= 10 * np.median(steps[steps > 0]))


def _numeric_levels(column: Profile) -> Floats:
    """The column's levels as numbers, with dates in days, and then NaN, for the missing values' code -1."""
    levels = column.levels
    if column.type == "date":
        levels = (levels - levels[0]) / np.timedelta64(1, "D")
    return np.append(np.asarray(levels, dtype=float), np.nan)


def _half_step(ascending: Floats) -> float:
    """How far rounding can have moved values that come in steps."""
    steps = np.diff(ascending[np.isfinite(ascending)][:1000])
    return float(steps.min() / 2) if len(steps) else 0.0


def _is_proportional(values: Floats, target: Floats) -> bool:
    with np.errstate(all="ignore"):
        pairs = ((values, target), (values, np.log(target)), (np.log(values), target))
        return any(abs(np.corrcoef(*pair)[0, 1]) > 0.9999 for pair in pairs)
