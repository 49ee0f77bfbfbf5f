"""Where the table starts among a file's first rows, and which row names its columns."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest
from statistics import median, median_high

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import pluralize
from bayesoptuna.data.io.cells import ALWAYS_MISSING, SPACES, USUALLY_MISSING
from bayesoptuna.data.io.column_type import looks_like_value
from bayesoptuna.data.io.grid import NO_ROWS, Row, Searched, check_width
from bayesoptuna.data.io.numbers import looks_like_number
from bayesoptuna.data.io.read_log import Report, quoted
from bayesoptuna.data.source import ReadOptions

ROWS_SEARCHED = 200
ROWS_COMPARED = 15
COLUMNS_AT_EACH_END = 40


@dataclass(frozen=True)
class Layout:
    """A file's header row, if it has one, and the index of its first row of data."""

    header: Row | None
    first_data_row: int


def rows_needed(options: ReadOptions) -> int:
    return (options.header_row or 0) + ROWS_SEARCHED


def clean_name(name: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", name.strip(SPACES)))


def are_values(seen: Row) -> bool:
    return 2 * sum(map(looks_like_value, seen)) > len(seen)


def find_layout(rows: list[Row], options: ReadOptions, report: Report, searched: Searched | None) -> Layout:
    """Find the header and the start of the data among a file's first `rows`."""
    check_width(max(map(len, rows), default=0))
    top = _Top(rows, options.missing)
    if options.header_row is None:
        header = _header_of_new_rows(rows, top, searched) if searched else top.header()
    elif options.header_row > len(rows) or (options.header_row and options.header_row - 1 not in top.filled):
        raise InputError(f"Row {options.header_row:,} is empty, so it cannot be the header.", "header_row")
    else:
        header = options.header_row - 1 if options.header_row else None
    start = header if header is not None else top.first_whole_row() if searched else top.first_table_row()
    report.understood["header_row"] = 0 if header is None else header + 1
    if start > top.filled[0] and not options.header_row:
        report.say("title_rows", rows=pluralize(start, "row"))
    if header is None:
        if options.header_row is None:
            report.say("no_header")
        return Layout(None, start)
    has_units = not (options.keep_all_rows or searched) and top.is_units(header + 1)
    if has_units:
        report.say("units_row", cells=quoted(filter(None, top.rows[header + 1])))
    return Layout(rows[header], header + 1 + has_units)


def _header_of_new_rows(rows: list[Row], top: _Top, searched: Searched) -> int | None:
    """The row with the most of the searched table's names. If that had none, a header must be beyond doubt."""
    if searched.has_header:
        names = {clean_name(name).casefold() for name in searched.names}
        counts = [len(names & {clean_name(cell).casefold() for cell in row}) for row in rows]
        return counts.index(max(counts)) if max(counts) else top.header()
    header = top.header()
    if header is None:
        return None
    words, values = top.count(header)
    are_positions = (
        len(rows[header]) > 2
        and set(rows[header]) <= set(searched.names)
        and values == len(set(rows[header]))
    )
    return header if are_positions or (words > 1 and not values) else None


class _Top:
    """The first rows of a file, judged against the last of them, which are taken to be data."""

    def __init__(self, rows: list[Row], marks: tuple[str, ...]) -> None:
        width = max(map(len, rows), default=0)
        used = [at for at, cells in enumerate(zip_longest(*rows, fillvalue="")) if any(cells)]
        shown = sorted({*used[:COLUMNS_AT_EACH_END], *used[-COLUMNS_AT_EACH_END:]})
        padded = (row + [""] * (width - len(row)) for row in rows)
        self.rows = [[row[at].strip(SPACES) for at in shown] for row in padded]
        self.filled = [at for at, row in enumerate(self.rows) if any(row)]
        if not self.filled:
            raise InputError(NO_ROWS)
        self.missing_marks = {"", *ALWAYS_MISSING, *USUALLY_MISSING, *marks}
        data = [self.rows[at] for at in self.filled[len(self.filled) // 2 :][-ROWS_COMPARED:]]
        self.usual_count = median(sum(map(bool, row)) for row in data)
        self.value_columns = [
            at for at, cells in enumerate(zip(*data, strict=True)) if self._are_values(cells)
        ]
        self.number_columns = {
            at
            for at in self.value_columns
            if all(row[at] in self.missing_marks or looks_like_number(row[at]) for row in data)
        }
        self.lengths = list(map(len, rows))
        self.uncommented = self.filled[self._comment_rows() :]

    def _comment_rows(self) -> int:
        """How many of the first filled rows are '# comments'. The header itself may be written as one."""
        marked = list(takewhile(lambda at: re.match(r"#[#\s]", self.rows[at][0]), self.filled))
        if len(marked) == len(self.filled):
            return 0
        following = self.filled[len(marked)]
        words, values = self.count(following)
        if words > values and all(self.rows[following]):
            return len(marked)
        return max((place for place, at in enumerate(marked, 1) if not self._is_wide(at)), default=0)

    def _are_values(self, cells: tuple[str, ...]) -> bool:
        present = [cell for cell in cells if cell not in self.missing_marks]
        return bool(present) and 2 * sum(map(looks_like_value, present)) >= len(present)

    def count(self, at: int) -> tuple[int, int]:
        """How many words and values the row has in the columns of values. Above numbers, 'Q1 2024' is a word."""
        fitting = [
            looks_like_number(cell) if column in self.number_columns else looks_like_value(cell)
            for column in self.value_columns
            if (cell := self.rows[at][column]) not in self.missing_marks
        ]
        return len(fitting) - sum(fitting), sum(fitting)

    def _is_wide(self, at: int) -> bool:
        # The first column often has no name.
        return 2 * (1 + sum(map(bool, self.rows[at][1:]))) > self.usual_count

    def _is_data(self, at: int) -> bool:
        words, values = self.count(at)
        return self._is_wide(at) and words <= values and (values > 0 or not self.value_columns)

    def first_table_row(self) -> int:
        return next(
            (at for at in self.uncommented if self._is_wide(at) or self.count(at)[1]), self.uncommented[0]
        )

    def first_whole_row(self) -> int:
        """The first row with as many cells as the table, however few are filled."""
        usual = median_high(self.lengths[at] for at in self.filled)
        return next(at for at, length in enumerate(self.lengths) if length >= usual)

    def header(self) -> int | None:
        """The most varied row of words above the data; else the table's first row, if it stands out."""
        above: list[int] = []
        for place, at in enumerate(self.uncommented):
            if all(map(self._is_data, self.uncommented[place : place + 3])):
                break
            if above and self.rows[at] == self.rows[above[0]]:
                break
            if self.count(at)[1] and self._is_data(at) and above and self._variety(above[-1]) > 2:
                break
            if self._is_wide(at) and not self._is_data(at):
                # Details of an export, set off by an empty row or a lone title, are not the header.
                is_set_off = at - 1 not in self.filled or self.lengths[at - 1] == 1 < self.lengths[at]
                above = [at] if is_set_off else [*above, at]
        if above and self.count(best := max(above, key=self._variety))[0]:
            return best
        first = self.first_table_row()
        return first if self._stands_out(first) else None

    def _variety(self, at: int) -> int:
        return len({*self.rows[at][1:]} - {""}) + 1

    def _stands_out(self, at: int) -> bool:
        """Whether a row is the header although it has words over words, and numbers over numbers."""
        below = [self.rows[later] for later in self.filled if later > at]
        if not below:
            return not self.count(at)[1] or self._is_series(self.rows[at])
        if self.count(at)[0]:
            return True
        if not self.count(at)[1]:
            # A header that is repeated further down must not count against itself.
            below[1:] = [row for row in below[1:] if row != self.rows[at]]
        columns = list(zip(*below, strict=True))
        words = [
            (cell, columns[column])
            for column, cell in enumerate(self.rows[at])
            if column not in self.value_columns and cell
        ]
        recurring = sum(cell in cells for cell, cells in words)
        if not self.count(at)[1]:
            return 2 * recurring <= len(words) and bool(words)
        names_levels = not recurring and any(0 < 5 * len({*cells} - {""}) <= len(cells) for _, cells in words)
        return names_levels or (self._is_series(self.rows[at]) and not self._is_series(below[0]))

    def _is_series(self, row: Row) -> bool:
        """Whether the row's numbers rise evenly, as column names such as years, wavelengths or 0, 1, 2 do."""
        names = [int(row[at]) for at in self.value_columns if row[at].isdecimal() and len(row[at]) < 9]
        steps = {after - before for before, after in pairwise(names[: COLUMNS_AT_EACH_END // 2])}
        if len(steps) != 1 or len(names) < len(self.value_columns) - 1:
            return False
        return (
            min(steps) > 0 if len(names) > 3 else steps == {1} and (names[0] == 0 or 1900 < names[0] < 2100)
        )

    def is_units(self, at: int) -> bool:
        """Whether the row holds units: words where every other row has values.

        One word beside filled text does not count, since it may be a typo in the data.
        """
        if at not in self.filled[:-1]:
            return False
        if set(self.rows[at]) <= {"", "-"}:
            return True
        words, values = self.count(at)
        is_alone = sum(cell not in self.missing_marks for cell in self.rows[at]) == 1 < len(self.rows[at])
        following = self.filled[self.filled.index(at) + 1]
        return not values and (words > 1 or (words == 1 and is_alone)) and self._is_data(following)
