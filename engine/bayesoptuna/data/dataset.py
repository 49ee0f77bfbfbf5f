"""A table made ready for a search: its target, its usable columns and its split, with every change noted."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list, pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import TableSettings, TaskType
from bayesoptuna.data.choose_split import FoundSplit, explained, find_split, make_split, split_notice
from bayesoptuna.data.dependence.repeats import row_patterns
from bayesoptuna.data.dtypes import column_type, find_column
from bayesoptuna.data.fold_count import with_fewer_folds
from bayesoptuna.data.leakage import LeakFinder
from bayesoptuna.data.profiling import Flaw, Profile, profile
from bayesoptuna.data.split import Split
from bayesoptuna.data.target import Target, read_target
from bayesoptuna.data.typed_table import TypedTable

TO_KEEP = "To use a column anyway, set it to Use or list it in `keep`."
TO_USE_TEXT = "To use it, let the search choose the model."
UNLESS_UNKNOWN = "If that would not be known when predicting, set it to Leave out or list it in `drop`."
FLAWS: dict[Flaw, str] = {
    "empty": "empty",
    "constant": "the same in every row",
    "row_number": "a row number",
    "identifier": "an ID, or text with mostly unique values",
    "free_text": "free text",
}


@dataclass(frozen=True)
class Dataset:
    """A table's target, usable columns and split.

    `split` and the profiles index into `target.rows`. `left_out` gives each unused column's reason.
    """

    target: Target
    features: list[Profile]
    left_out: dict[str, str]
    split: Split
    notices: list[Notice]
    # The columns of free text, which only a search of all models can use. A kept one is among the `features` too.
    texts: list[Profile]

    @cached_property
    def has_repeats(self) -> bool:
        """Whether two training rows agree in every used column and yet differ in their target."""
        rows = self.split.train
        patterns = row_patterns((column.codes[rows] for column in self.features), len(rows))
        return bool(patterns.max() + 1 < len(rows)) and bool(
            row_patterns([patterns, pd.factorize(self.target.values[rows])[0]], len(rows)).max()
            > patterns.max()
        )


def build_dataset(
    table: TypedTable,
    config: TableSettings,
    model_task: TaskType | None,
    affordable_fits: Callable[[int, int, int], float] = lambda *_size: math.inf,
) -> Dataset:
    """Read the target, leave out unusable and leaking columns, and split the rows.

    `affordable_fits(rows, columns, classes)` says how many fits on all training rows one trial may take.
    """
    config = with_exact_names(table.typed, config)
    notices: list[Notice] = []
    rows = _placeable_rows(table.typed, config, notices)
    target = read_target(replace(table, typed=rows), config, model_task)
    if len(target.rows) < len(rows):
        rows = rows.loc[target.rows]
    columns = _Columns(rows, config, [*notices, *target.notices])
    columns.leave_out_flawed()
    found, split = _split(columns, target, config)
    candidates = len(columns.used)
    columns.leave_out_leaks(LeakFinder(target, split.train), target.name)
    if len(columns.used) < candidates and config.split_rule.is_shuffled:
        # A column that gives the target away also hides how the rows depend on each other.
        found, split = _split(columns, target, config)
    if config.cv is None:
        fits = affordable_fits(len(split.train), len(columns.used), len(target.class_sizes))
        split, why = with_fewer_folds(split, fits)
        columns.notices += why
    if found.rule.reason and not found.rule.is_shuffled:
        columns.notices.append(split_notice(found.rule, split))
    if found.id_column and config.split == "auto":
        columns.leave_out_group_column(found.id_column)
    columns.check_some_are_used()
    return Dataset(
        target, list(columns.used.values()), columns.left_out, split, columns.notices, columns.texts
    )


def _split(columns: _Columns, target: Target, config: TableSettings) -> tuple[FoundSplit, Split]:
    """The split that the table calls for, and the one that is made, which the settings may overrule."""
    columns.check_some_are_used()
    rule, features = config.split_rule, list(columns.used.values()) or columns.texts
    found = find_split(columns.profiles, features, target) if rule.is_shuffled else FoundSplit(rule)
    if config.split == "auto":
        rule = found.rule
    try:
        return found, make_split(rule, columns.profiles, features, target, config)
    except InputError as error:
        raise explained(error, rule) from None


def nothing_left(target: str, left_out: dict[str, str], advice: str = "") -> InputError:
    reasons = "; ".join(f"'{name}' is {why}" for name, why in list(left_out.items())[:6])
    return InputError(f"No column is left to predict '{target}' from: {reasons}. {advice}".strip(), "keep")


def with_exact_names[ConfigT: TableSettings](table: pd.DataFrame, config: ConfigT) -> ConfigT:
    """The config with its columns named as the table spells them. Raises `InputError` if their roles conflict."""
    target = find_column(table, config.target, "target")
    roles = {
        field: find_column(table, name, field)
        for field in ("group_column", "time_column", "weight_column")
        if (name := getattr(config, field)) is not None
    }
    lists = {
        field: [find_column(table, n, field) for n in getattr(config, field)] for field in ("keep", "drop")
    }
    for field, name in (*roles.items(), *(("keep", name) for name in lists["keep"])):
        if name == target:
            raise InputError(f"'{target}' is the target, so it cannot have another use as well.", field)
    if both := set(lists["keep"]) & set(lists["drop"]):
        raise InputError(f"{format_list(sorted(both))} cannot be both kept and dropped.", "keep")
    if config.time_column and (config.group_column or config.group_repeats):
        raise InputError("Rows can be split by group or by time, but not by both.", "time_column")
    return config.replace(target=target, **roles, **{field: names for field, names in lists.items() if names})


def _placeable_rows(table: pd.DataFrame, config: TableSettings, notices: list[Notice]) -> pd.DataFrame:
    """The rows that have a group or a time, since any other could belong on either side of a split."""
    name = config.group_column or config.time_column
    if config.time_column and column_type(table[name]) == "category":
        raise InputError(f"The time column '{name}' must hold dates or numbers.", "time_column")
    if name is None or not table[name].hasnans:
        return table
    placeable = table[table[name].notna()]
    message = f"Left out {pluralize(len(table) - len(placeable), 'row')} with no value in '{name}', which the split needs."
    notices.append(Notice("split_value_missing", message, f"Fill in '{name}' to use them."))
    return placeable


class _Columns:
    """Sorts the columns into used and left out."""

    def __init__(self, table: pd.DataFrame, config: TableSettings, notices: list[Notice]) -> None:
        self.notices = notices
        self.left_out = dict.fromkeys(config.drop, "left out as asked") | {config.target: "the target"}
        for name, role in ((config.group_column, "group"), (config.weight_column, "weight")):
            if name and name not in config.keep:
                self.left_out[name] = f"the {role} column"
        self.profiles = {name: profile(column) for name, column in table.items() if name != config.target}
        self.used = {name: found for name, found in self.profiles.items() if name not in self.left_out}
        self.texts = [column for column in self.used.values() if column.flaw == "free_text"]
        self._config = config

    def check_some_are_used(self) -> None:
        if not (self.used or self.texts):
            raise nothing_left(self._config.target, self.left_out)

    def leave_out_group_column(self, name: str) -> None:
        if name in self.used:
            self._leave_out([self.used[name]], "the group column", "column_group", TO_KEEP)

    def leave_out_flawed(self) -> None:
        for flaw, reason in FLAWS.items():
            flawed = [column for column in self.used.values() if column.flaw == flaw]
            self._leave_out(flawed, reason, f"column_{flaw}", TO_USE_TEXT if flaw == "free_text" else TO_KEEP)
        if not self._config.one_hot:
            categories = [name for name, column in self.used.items() if column.type == "category"]
            self._remove(
                categories,
                "categorical, and one-hot encoding is off",
                "categories_dropped",
                "Turn on one_hot to use them.",
            )

    def leave_out_leaks(self, finder: LeakFinder, target: str) -> None:
        copies = [column for column in self.used.values() if finder.is_copy(column)]
        self._leave_out(copies, f"the target '{target}' recoded or rescaled", "target_copy", TO_KEEP)
        kept = [column.name for column in copies if column.name in self.used]
        while not kept and (formula := finder.formula(list(self.used.values()))):
            parts = [self.used[name] for name in formula.columns]
            if formula.identity and len(parts) < len(self.used):
                self._leave_out(
                    parts, f"part of a formula that gives '{target}' exactly", "target_formula", TO_KEEP
                )
            if all(name in self.used for name in formula.columns):
                kept = formula.columns
        if kept:
            message = f"The target '{target}' follows exactly from {format_list(kept)}, so the score may be too good."
            self.notices.append(Notice("target_determined", message, UNLESS_UNKNOWN, "warning"))
        elif close := [name for name, column in self.used.items() if finder.nearly_gives_target(column)]:
            message = f"{format_list(close)} alone nearly gives the target '{target}', so the score may be too good."
            self.notices.append(Notice("target_nearly_given", message, UNLESS_UNKNOWN, "warning"))

    def _leave_out(self, columns: Iterable[Profile], reason: str, code: str, advice: str) -> None:
        self._remove([c.name for c in columns if c.name not in self._config.keep], reason, code, advice)

    def _remove(self, names: Sequence[str], reason: str, code: str, advice: str) -> None:
        for name in names:
            del self.used[name]
            self.left_out[name] = reason
        if names:
            subject = "it is" if len(names) == 1 else "each is"
            self.notices.append(
                Notice(code, f"Left out {format_list(names, 30)}: {subject} {reason}.", advice)
            )
