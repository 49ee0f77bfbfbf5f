"""Which kind of split a table needs, so that no model is scored on rows that it has in effect seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import SplitRule, TableSettings
from bayesoptuna.data.dependence.groups import find_group_column, merge_groups
from bayesoptuna.data.dependence.repeats import has_copies, row_patterns
from bayesoptuna.data.dependence.time_order import find_time_column
from bayesoptuna.data.profiling import Profile
from bayesoptuna.data.split import Rows, Split, grouped_split, shuffled_split, timed_split
from bayesoptuna.data.target import Target

# A group is placed in time as a whole if its rows span less than this share of the table's, on average.
SHORT_SPAN = 0.1
TO_SHUFFLE = "If the rows are independent after all, set the split to 'shuffle'."
NO_REASON = "No groups of related rows and no dependence on time were found."


@dataclass(frozen=True)
class FoundSplit:
    """The split rule that a table needs. `id_column` is the group column, if it is of no use to a model."""

    rule: SplitRule
    id_column: str | None = None


def find_split(columns: Mapping[str, Profile], features: Sequence[Profile], target: Target) -> FoundSplit:
    """Detect repeated rows, groups and time order, and choose a split rule that respects them.

    `columns` are all but the target, since one that is left out still ties its rows together.

    It looks at all rows and takes no seed, so that every search of a table has the same kind of split.
    """
    rows, candidates, reasons = np.arange(len(target.values)), list(columns.values()), []
    patterns = row_patterns((column.codes for column in features), len(rows))
    if repeats := has_copies(features, patterns, target):
        copies = len(rows) - patterns.max() - 1
        reasons.append(
            f"{copies:,} of {len(rows):,} rows repeat another, which is more than chance would give."
        )
        rows = np.unique(patterns, return_index=True)[1]
    group = find_group_column(candidates, features, target, rows)
    rule = SplitRule(group_column=group.column.name if group else None, group_repeats=repeats)
    id_column = group.column.name if group and group.is_id else None
    groups = _groups(rule, columns, features, len(patterns))
    time = find_time_column(candidates, [each for each in features if each.name != id_column], target, groups)
    if group and time and (group.column is time.column or not _is_short(time.column.codes, groups)):
        # Groups that span the whole period cannot be kept whole in time order, so the larger bias decides.
        if group.column is time.column or time.optimistic_bias > 1 - group.changes:
            group, id_column, rule = None, None, replace(rule, group_column=None)
        else:
            time = None
    if group:
        reasons.append(group.reason)
    if time:
        rule = replace(rule, time_column=time.column.name)
        reasons.append(
            f"Rows close in '{time.column.name}' are alike, so shuffled folds would give optimistic scores."
        )
    return FoundSplit(replace(rule, reason=" ".join(reasons) or NO_REASON), id_column)


def make_split(
    rule: SplitRule,
    columns: Mapping[str, Profile],
    features: Sequence[Profile],
    target: Target,
    config: TableSettings,
) -> Split:
    """Split the rows as `rule` says: shuffled, by group or by time."""
    if rule.is_shuffled:
        return shuffled_split(target, rule, config)
    groups = _groups(rule, columns, features, len(target.values))
    if rule.time_column is None:
        return grouped_split(target, groups, rule, config)
    # A group's time is that of its first row. A row with no time counts as the earliest, and is never scored.
    moments = np.full(groups.max() + 1, np.iinfo(np.intp).max)
    np.minimum.at(moments, groups, columns[rule.time_column].codes)
    return timed_split(target, moments[groups], rule, config)


def split_notice(found: SplitRule, used: Split) -> Notice:
    """The notice that dependent rows were `found`, which is a warning if the `used` split ignores them."""
    if used.rule == found:
        message = f"{found.reason} So there {'are' if used.cv > 1 else 'is'} {used.description}."
        return Notice("split_chosen", message, TO_SHUFFLE)
    code = "shuffled_as_asked" if found.group_column or found.time_column else "repeated_rows"
    message = f"{found.reason} The rows are shuffled as asked, so the score may be too good."
    return Notice(code, message, "Set the split to 'auto' to allow for that.", "warning")


def explained(error: InputError, rule: SplitRule) -> InputError:
    """An error about a split, with the reason for that split if nobody asked for it."""
    if rule.is_shuffled or not rule.reason:
        return error
    return InputError(
        f"{rule.reason} A split that respects this could not be made. {error} {TO_SHUFFLE}", error.field
    )


def _groups(rule: SplitRule, columns: Mapping[str, Profile], features: Sequence[Profile], rows: int) -> Rows:
    groupings = [columns[rule.group_column].codes] if rule.group_column else []
    if rule.group_repeats:
        groupings.append(row_patterns((column.codes for column in features), rows))
    return merge_groups(*groupings) if groupings else np.arange(rows)


def _is_short(moments: Rows, groups: Rows) -> bool:
    first, last = np.full(groups.max() + 1, moments.max()), np.zeros(groups.max() + 1, np.intp)
    np.minimum.at(first, groups, moments)
    np.maximum.at(last, groups, moments)
    return bool((last - first)[groups].mean() < SHORT_SPAN * moments.max())
