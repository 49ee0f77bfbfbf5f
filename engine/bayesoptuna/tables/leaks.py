"""Columns that give the target away."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from bayesoptuna.space import Floats
from bayesoptuna.tables.columns import Profile
from bayesoptuna.tables.split import Rows
from bayesoptuna.tables.target import Target

SAMPLE_ROWS = 2000
MIN_ROWS = 20
AGREEMENT = 0.99
FEW_COLUMNS = 6
# Of the target's deviation: what rounding leaves behind, and no real measurement reaches.
EXACT = 1e-3

Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Formula:
    """Columns that give the target exactly. An `identity` only adds, subtracts, multiplies or divides them."""

    columns: list[str]
    identity: bool


class LeakFinder:
    """Looks at an even sample of the training rows, never at the test rows."""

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
        return self._is_numeric and column.type == "number" and _is_rescaling(codes, target)

    def formula(self, columns: Sequence[Profile]) -> Formula | None:
        if len(self._rows) < MIN_ROWS or not columns:
            return None
        found = None
        numbers = [column for column in columns if column.type == "number"]
        if self._is_numeric and numbers and self._codes.max() > 1:
            found = self._arithmetic(numbers)
        return found or (self._rule(columns) if self._is_classification else None)

    def _arithmetic(self, columns: Sequence[Profile]) -> Formula | None:
        matrix = np.column_stack(
            [np.append(np.asarray(c.levels, dtype=float), np.nan)[c.codes[self._rows]] for c in columns]
        )
        target = self._values.astype(float)
        with np.errstate(all="ignore"):
            # In logarithms, a product or a ratio is a sum too.
            for inputs, output in ((matrix, target), (np.log(matrix), np.log(target))):
                if weights := _exact_weights(inputs, output):
                    identity = all(abs(abs(weight) - 1) < 10 * EXACT for weight in weights.values())
                    return Formula([columns[position].name for position in sorted(weights)], identity)
        return None

    def _rule(self, columns: Sequence[Profile]) -> Formula | None:
        """A handful of thresholds that classify every row correctly."""
        leaves = len(np.unique(self._codes)) + FEW_COLUMNS
        if len(self._rows) < MIN_ROWS * leaves / 2:
            return None
        matrix = np.column_stack([self._ordered_codes(column) for column in columns])
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, min_samples_leaf=5, random_state=0)
        nodes = tree.fit(matrix, self._codes).tree_
        used = np.unique(nodes.feature[nodes.feature >= 0])
        if nodes.impurity[nodes.feature < 0].max() > 0 or len(used) > FEW_COLUMNS:
            return None
        return Formula([columns[position].name for position in used], identity=False)

    def _ordered_codes(self, column: Profile) -> Floats:
        """Categories are ordered by their mean class, so that one threshold can separate any set of them."""
        codes = column.codes[self._rows] + 1
        if column.type != "category" or len(column.levels) > len(codes) / 10:
            return codes.astype(float)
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


def _exact_weights(matrix: Floats, target: Floats) -> dict[int, float]:
    """The few columns, and their weights, whose weighted sum is the target; empty if there are none."""
    usable = np.flatnonzero(np.isfinite(matrix).mean(axis=0) >= 0.8)
    rows = np.isfinite(target) & np.isfinite(matrix[:, usable]).all(axis=1)
    if rows.sum() < MIN_ROWS or not len(usable) or not target[rows].std():
        return {}
    inputs, output = matrix[rows][:, usable], target[rows] - target[rows].mean()
    inputs = inputs - inputs.mean(axis=0)
    chosen = _forward_selection(inputs, output)
    if not chosen:
        return {}
    weights = np.linalg.lstsq(inputs[:, chosen], output)[0]
    needed = np.abs(weights) * inputs[:, chosen].std(axis=0) > EXACT * output.std()
    found = {int(usable[c]): float(w) for c, w, keep in zip(chosen, weights, needed, strict=True) if keep}
    return found if len(found) <= FEW_COLUMNS else {}


def _forward_selection(inputs: Floats, output: Floats) -> list[int]:
    """Add the column that explains most of what is left, until nothing is; empty if that never happens."""
    norms = np.linalg.norm(inputs, axis=0)
    left = np.nan_to_num(inputs / np.where(norms > 0, norms, 1))
    residual = output / np.linalg.norm(output)
    chosen = []
    for _ in range(min(2 * FEW_COLUMNS, inputs.shape[1], len(output) // 4)):
        sizes = np.einsum("ij,ij->j", left, left)
        best = int(np.argmax(np.where(sizes > 1e-12, (residual @ left) ** 2 / sizes, 0)))
        direction = left[:, best] / np.sqrt(sizes[best])
        chosen.append(best)
        residual = residual - direction * (direction @ residual)
        if np.linalg.norm(residual) < EXACT:
            return chosen
        left = left - np.outer(direction, direction @ left)
    return []
