"""How many folds a table gets when the user has not said, and how many rows in each."""

from dataclasses import replace

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import DEFAULT_FOLDS
from bayesoptuna.data.split import Split

# For 3 folds and for one validation split: the training rows or groups from which on more folds add little, and the
# fewest with which a short budget may call for them.
NEEDLESS_FROM = {3: 10_000, 1: 20_000}
POSSIBLE_FROM = {3: 0, 1: 2000}
# Rows of the largest class tell little apart, so the rows of all other classes count too, this many times each.
MINORITY_WEIGHT = 10


def with_fewer_folds(split: Split, affordable_fits: float) -> tuple[Split, list[Notice]]:
    """The split with as few folds as its noise needs, or as one trial can afford. A fit on all rows counts as 1."""
    target, units = split.target, float(split.units)
    if target.class_sizes:
        units *= min(1, MINORITY_WEIGHT * (1 - max(target.class_sizes.values()) / len(target.rows)))
    cv, reason = DEFAULT_FOLDS, ""
    # Three folds would have kept smaller classes, so a repro with `cv=3` would have other rows.
    for fewer in (1,) if target.lost_small_classes else (3, 1):
        if units >= NEEDLESS_FROM[fewer]:
            cv, reason = fewer, "The table has so many rows that more folds would add little"
        # k folds fit on all rows k - 1 times in all.
        elif units >= POSSIBLE_FROM[fewer] and cv - 1 > affordable_fits:
            cv, reason = fewer, "More folds would leave time for too few trials"
    if not reason:
        return split, []
    split = replace(split, cv=cv)
    message = f"{reason}, so trials are scored on {split.description}."
    return split, [Notice("fewer_folds", message, "Set the number of folds to overrule this.")]


def with_trial_rows(split: Split, rows: int, is_asked_for: bool) -> tuple[Split, list[Notice]]:
    """The split in which a trial is fitted on at most so many rows in each fold."""
    if rows >= max(len(fitted) for fitted, _ in split.folds):
        return split, []
    sampled = split.sampled(rows)
    message = (
        f"{'As asked' if is_asked_for else 'To keep to the time budget'}, trials are fitted on a sample of {rows:,} "
        f"of the {len(split.train):,} training rows."
    )
    if len(sampled.test) < len(split.test):
        message += f" The test rows are a sample of {len(sampled.test):,} of the {len(split.test):,} that are held out."
    advice = "" if is_asked_for else "To use more rows, raise the time budget."
    return sampled, [Notice("rows_sampled", message, advice)]
