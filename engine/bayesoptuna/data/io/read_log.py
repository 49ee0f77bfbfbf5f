"""What was understood while a file was read, and the wording of every notice about it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.notice import Notice

_AS_TEXT = "Set the column to 'category' in column_types to keep it as it is written."
_WORDING = [
    Notice("encoding_guessed", "The text was read as {encoding}.", "If letters look wrong, set encoding."),
    Notice("other_sheets", "Read the sheet '{sheet}', not {others}.", "Set sheet to read another."),
    Notice("title_rows", "Skipped {rows} above the table.", "Set header_row to start elsewhere."),
    Notice(
        "no_header",
        "The first row looks like data, so the columns are named by position, from 0.",
        "Set header_row if a row holds the names.",
    ),
    Notice("units_row", "Skipped a row of units: {cells}.", "Set keep_all_rows to read it as data."),
    Notice(
        "footer_rows",
        "Left out totals or notes below the table: {cells}.",
        "Set keep_all_rows to read them as data.",
    ),
    Notice(
        "repeated_headers", "Left out {rows} repeating the header.", "Set keep_all_rows to read them as data."
    ),
    Notice(
        "swallowed_rows",
        "A quoted cell holds what look like other rows: {cell}.",
        "If they are rows, remove the stray quotes from the file.",
        "warning",
    ),
    Notice("empty_rows", "Left out {rows}.", "Set keep_all_rows to keep them."),
    Notice("empty_columns", "Left out empty columns: {columns}.", "Name one in column_types to keep it."),
    Notice(
        "unusable_columns",
        "Left out {columns}: a row index, lists, records or raw bytes.",
        "Store what you need as plain columns of numbers, text or dates.",
    ),
    Notice(
        "renamed_columns",
        "Columns with a blank or repeated name are now called {columns}.",
        "Set header_row if another row holds the names.",
    ),
    Notice("spaces_trimmed", "Removed spaces around the values of {columns}."),
    Notice("missing_marks", "Read {examples} as missing in {columns}.", _AS_TEXT),
    Notice(
        "marked_missing",
        "Read {examples} as missing in {columns}.",
        "Blanks, '?', spreadsheet errors and the marks listed in missing are always read as missing.",
    ),
    Notice("units_removed", "Removed {examples} from the numbers in {columns}.", _AS_TEXT),
    Notice(
        "bare_zeros",
        "In {columns}, the zeros lack the {examples} of the other numbers.",
        "List 0 in missing if it stands for no value.",
        "warning",
    ),
    Notice(
        "shares_as_fractions",
        "Only some numbers in {columns} have {examples}; those were read as fractions, such as 0.03 for 3%.",
        "If the others are on the same scale, write the sign in all cells or none.",
        "warning",
    ),
    Notice(
        "none_kept",
        "Kept {columns} as text: beside a few whole numbers, {examples} may be a category.",
        "List it in missing if it stands for no value.",
    ),
    Notice(
        "ratios_kept",
        "Kept {columns} as text: cells such as {examples} look like ratios.",
        "Set the column to 'number' in column_types if they are hours and minutes.",
    ),
    Notice(
        "short_years",
        "Read the two-digit years in {columns} as {examples}.",
        "Write the years in full if the century is wrong.",
    ),
    Notice(
        "decimal_comma",
        "Read {columns} with a decimal comma.",
        "Set decimal to '.' if the commas separate thousands, or the column to 'category' in column_types.",
    ),
    Notice(
        "thousands_separators",
        "Removed thousands separators from {columns}.",
        "Set decimal if they are decimal marks, or the column to 'category' in column_types.",
    ),
    Notice(
        "codes_kept",
        "Kept {columns} as text: codes such as {examples} would lose digits as numbers.",
        "Set the column to 'number' in column_types if it holds quantities.",
    ),
    Notice(
        "date_order",
        "Read the dates in {columns} in the order {examples}.",
        "Set day_first or year_first to choose for dates that fit several orders.",
    ),
    Notice("time_zones", "Read the times in {columns} as local times of the zone {examples}.", _AS_TEXT),
    Notice(
        "mixed_time_zones",
        "No one time zone fits the times in {columns}, so each is read as the clock time that is written.",
        "Write them all in one zone if their order across zones matters.",
    ),
    Notice("times_as_hours", "Read the times or durations in {columns} as numbers of hours.", _AS_TEXT),
    Notice(
        "unreadable_cells",
        "Cells of {columns} that are not numbers or dates, such as {examples}, were read as missing.",
        _AS_TEXT,
        "warning",
    ),
    Notice(
        "mixed_columns",
        "Kept {columns} as text: most cells are numbers or dates, but not {examples}.",
        "List such words in missing, or set the column's type in column_types.",
        "warning",
    ),
    Notice(
        "sentinels_removed",
        "Read {examples} as missing in {columns}: it is frequent and far from the other values.",
        "Set keep_sentinels if it is a real value.",
    ),
    Notice(
        "possible_sentinels",
        "In {columns}, {examples} is far from the other values and may stand for a missing one.",
        "If so, list it in missing; if not, set keep_sentinels.",
        "warning",
    ),
]
_BY_CODE = {notice.code: notice for notice in _WORDING}


@dataclass
class Report:
    """Collects the options that were detected, and the notices, while a file is read."""

    understood: dict[str, object] = field(default_factory=dict)
    sheets: tuple[str, ...] = ()
    _details: dict[str, dict[str, str]] = field(default_factory=dict)
    _columns: dict[str, dict[str, Iterable[str]]] = field(default_factory=dict)
    _footer: list[str] = field(default_factory=list)

    def add_footer(self, labels: list[str]) -> None:
        """Record footer rows that were left out. They are taken off from the end, so each call's go in front."""
        self._footer[:0] = labels
        self.say("footer_rows", cells=quoted(self._footer))

    def say(self, code: str, **details: str) -> None:
        """Record a notice about the whole file."""
        self._details[code] = details

    def remark(self, code: str, column: str, examples: Iterable[str] = ()) -> None:
        """Record a notice about one column. All the columns with the same code share one notice."""
        self._columns.setdefault(code, {})[column] = examples

    def remarks(self, *codes: str) -> dict[str, dict[str, Iterable[str]]]:
        return {code: self._columns[code] for code in codes if code in self._columns}

    def notices(self) -> tuple[Notice, ...]:
        details = dict(self._details)
        for code, columns in self._columns.items():
            examples = dict.fromkeys(example for found in columns.values() for example in found)
            details[code] = {"columns": format_list(columns), "examples": quoted(examples)}
        return tuple(_worded(_BY_CODE[code], values) for code, values in details.items())


def _worded(wording: Notice, values: dict[str, str]) -> Notice:
    hidden = dict.fromkeys(("cell", "cells", "examples"), "'…'")
    message, discreet = (wording.message.format(**given) for given in (values, values | hidden))
    return replace(wording, message=message, discreet="" if discreet == message else discreet)


def quoted(cells: Iterable[str]) -> str:
    return format_list((cell if len(cell) <= 40 else f"{cell[:39]}…" for cell in cells), 4)
