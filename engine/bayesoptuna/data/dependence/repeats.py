"""Rows that repeat one another, and whether they are copies or agree by chance."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bayesoptuna.data.profiling import Profile
from bayesoptuna.data.split import Rows
from bayesoptuna.data.target import Target

# Fewer copies than these shares of the table, or of one class, cannot move a score much.
SHARE_OF_TABLE, SHARE_OF_CLASS = 0.05, 0.2
FEWEST_COPIES = 5
LARGEST_MULTIPLE = 20


def row_patterns(columns: Iterable[Rows], rows: int) -> Rows:
    """A number for each row, shared by exactly the rows that agree in every column."""
    patterns, size = np.zeros(rows, dtype=np.intp), 1
    for codes in columns:
        # Numbering the patterns is slow, so it waits until one more column would overflow.
        if size * (levels := int(codes.max()) + 2) >= 2**62:
            patterns = _numbered(patterns)
            if (size := int(patterns.max()) + 1) == rows:
                return patterns
        patterns, size = patterns * levels + codes + 1, size * levels
    return _numbered(patterns)


def _numbered(values: Rows) -> Rows:
    """The values numbered in the order in which they first occur. Sorting is much quicker than hashing."""
    return np.arange(len(values)) if np.diff(np.sort(values)).all() else np.asarray(pd.factorize(values)[0])


def has_copies(features: Sequence[Profile], patterns: Rows, target: Target) -> bool:
    """Whether more rows repeat than coarse columns would give by chance, in the table or in one class."""
    if len(patterns) - patterns.max() - 1 < FEWEST_COPIES:
        return False
    rng, codes = np.random.default_rng(0), [column.codes for column in features]
    outcomes = pd.factorize(target.values, sort=True)[0]
    originals = _isolated_originals(codes)
    is_copy, by_chance = originals >= 0, _isolated_originals([rng.permutation(each) for each in codes]) >= 0
    parts = [(np.ones(len(patterns), bool), SHARE_OF_TABLE)]
    parts += [(outcomes == label, SHARE_OF_CLASS) for label in range(len(target.class_sizes))]
    for rows, share in parts:
        if is_copy[rows].sum() - 3 * by_chance[rows].sum() >= max(FEWEST_COPIES, share * rows.sum()):
            copies = np.flatnonzero(is_copy & rows)
            differences = (
                outcomes[copies] - outcomes[others]
                for others in (originals[copies], rng.choice(len(outcomes), len(copies)))
            )
            within, between = (
                np.count_nonzero(each) if target.class_sizes else np.abs(each).sum() for each in differences
            )
            # Rows that agree in everything but the target tell a model nothing about each other.
            if within <= between / 2:
                return True
    return _has_common_multiple(row_patterns([patterns, outcomes], len(patterns)))


def _isolated_originals(columns: Sequence[Rows]) -> Rows:
    """The earlier row that each row repeats, or -1. Also -1 if a third row differs from both in one coarse column only.

    Where rows agree by chance, such near misses are commoner than exact repeats. Copies have none.
    """
    weights = np.random.default_rng(0).integers(1, 2**63, len(columns), dtype=np.uint64)
    hashes = np.zeros(len(columns[0]), np.uint64)
    for codes, weight in zip(columns, weights, strict=True):
        hashes += codes.astype(np.uint64) * weight
    _, first, pattern = np.unique(hashes, return_index=True, return_inverse=True)
    is_isolated = np.ones(len(first), bool)
    for codes, weight in zip(columns, weights, strict=True):
        if codes.max() < len(first) / 2:
            without_column = hashes[first] - codes[first].astype(np.uint64) * weight
            is_isolated &= ~pd.Index(without_column).duplicated(keep=False)
    originals = first[pattern]
    return np.where(is_isolated[pattern] & (originals != np.arange(len(hashes))), originals, -1)


def _has_common_multiple(patterns: Rows) -> bool:
    """Whether too many patterns occur exactly k times, as when a table of coarse columns was pasted in twice.

    If rows are drawn independently, from any distribution, the number n(k) of such patterns is at most
    √((k + 1) / k · n(k - 1) · n(k + 1)), apart from noise.
    """
    counts = np.bincount(np.bincount(patterns), minlength=LARGEST_MULTIPLE + 2)
    for k in range(2, LARGEST_MULTIPLE + 1):
        limit = math.sqrt((k + 1) / k * (counts[k - 1] + 1) * (counts[k + 1] + 1))
        excess = counts[k] - limit
        if excess > 3 * math.sqrt(counts[k] + limit) and excess * (k - 1) >= SHARE_OF_TABLE * len(patterns):
            return True
    return False
