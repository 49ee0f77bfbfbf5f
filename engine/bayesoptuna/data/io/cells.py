"""Small tools for columns of text, and the result of giving one a type."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayesoptuna.common.errors import InputError

type Cells = pa.ChunkedArray

_SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!"),
    *("#BLOCKED!", "#CONNECT!", "#BUSY!", "#PYTHON!", "#UNKNOWN!", "#GETTING_DATA", "#ERROR!"),
)
ALWAYS_MISSING = ("?", *_SPREADSHEET_ERRORS)
# Among words these may be categories, so they are missing only among numbers, dates and booleans.
_WORDS = ("NA", "N/A", "N.A.", "NaN", "-NaN", "NaT", "<NA>", "Null", "None", "Nil", "Missing", "\\N")
_SIGNS = ("-", "--", "---", "–", "—", ".", "..", "/", "无", "缺失")
USUALLY_MISSING = frozenset([*_SIGNS, *_WORDS, *map(str.lower, _WORDS), *map(str.upper, _WORDS)])

SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\x1a\u200b\ufeff"
NOTHING = pa.scalar(None, pa.string())


@dataclass
class Typed:
    """A typed column.

    `remarks` maps notice codes to example cells, and `shows` has the reading options that the values are
    evidence for.
    """

    values: NDArray[Any] | Any
    remarks: dict[str, list[str]] = field(default_factory=dict)
    shows: dict[str, object] = field(default_factory=dict)


class AmbiguousError(InputError):
    """A column can be read in two ways. `usual` is the option's value to assume, where one is far more common.

    With `usual_anywhere`, that holds whatever the file's separator is.
    """

    def __init__(
        self, message: str, field: str, usual: str | None = None, usual_anywhere: bool = False
    ) -> None:
        super().__init__(message, field)
        self.usual, self.usual_anywhere = usual, usual_anywhere


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def anywhere(mask: Cells) -> bool:
    return bool(pc.any(mask).as_py())


def everywhere(mask: Cells) -> bool:
    return bool(pc.all(mask).as_py())


def matches(cells: Cells, pattern: str) -> Cells:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def examples(cells: Cells, mask: Cells) -> list[str]:
    return list(pc.unique(cells.filter(mask))[:5].to_pylist())


def sample(cells: Cells, size: int = 40) -> Iterator[str]:
    """Filled cells from all over the column, to decide cheaply what is worth trying on the whole of it."""
    filled = cells.drop_null()
    return (filled[row].as_py() for row in range(0, len(filled), len(filled) // size + 1))


def trimmed(cells: Cells) -> Cells:
    return pc.utf8_trim(cells, SPACES)


def is_blank(cells: Cells) -> Cells:
    if is_text(cells):
        return pc.equal(trimmed(cells), "").fill_null(True)
    return pc.is_null(cells, nan_is_null=True)


def without(cells: Cells, marks: Iterable[str]) -> tuple[Cells, list[str]]:
    """The cells with each of `marks` made null, and the marks that were found, apart from blanks."""
    marked = pc.is_in(cells, pa.array(marks, pa.string()))
    if not anywhere(marked):
        return cells, []
    return pc.if_else(marked, NOTHING, cells), [mark for mark in examples(cells, marked) if mark]


def cast_or_none(cells: Cells, kind: pa.DataType) -> Cells | None:
    try:
        # Arrow reports a failure only after a whole chunk, slowly; the first few cells usually show it.
        cells[:16].cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None
