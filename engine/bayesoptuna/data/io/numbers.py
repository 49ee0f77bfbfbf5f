"""Numbers as people write them: 1.5, 1,5, 1,234.5, 1 234,5, (12), 12 %, $5, $(5)."""

import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayesoptuna.data.io.cells import (
    NOTHING,
    AmbiguousError,
    Cells,
    Typed,
    anywhere,
    cast_or_none,
    everywhere,
    examples,
    matches,
    sample,
)

LARGEST_EXACT = 2**53

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_WITH_DECIMAL = {
    ".": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d\d)*(?:[, '’]\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}",
    ",": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[. '’]\d{{3}})+)(?:,\d+)?|,\d+){_EXPONENT}",
}
_THOUSANDS = {".": "[, '’]", ",": "[. '’]"}
_PARTS = {"%": 100, "‰": 1000}
_INFINITY = "[-+]?(?i:inf|infinity)"
_CURRENCY = r"(?:US|HK|NT|[ACR])?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CNY|RMB|JPY|CHF"
# A fixed list, since '1st' and '2Story' are categories. One letter needs a space: '5g' and '3m' are names.
_UNIT = (
    rf"{_CURRENCY}|[%‰元岁]|°[CF]?|[kmμ]g|[kcmμn]m|m[lLs]|lbs?|min|[kM]?(?:Wh|Pa|Hz)|[kM]W|ppm|km/h|m/s"
    "| [gmshlLVW]"
)
_SIGNED_UNIT = f"{_CURRENCY}|[%‰]"
# A sign or a bracket may stand on either side of a currency. '5,-' is a whole amount, and '$ -' is zero.
_NUMBER_WITH_UNIT = re.compile(
    rf"(?:[-+−–(] *){{0,2}}(?:(?P<before>{_CURRENCY}) *(?:[-+−–(] *){{0,2}})?"
    rf"(?:{_WITH_DECIMAL['.']}|{_WITH_DECIMAL[',']}|{_INFINITY})(?:[.,][-–]-?)?"
    rf"(?: *(?:\) *|- *(?={_SIGNED_UNIT}))?(?P<after>{_UNIT}))?(?:-| *\))?"
    rf"|(?P<before_zero>{_CURRENCY}) *[-–—]|[-–—] *(?P<after_zero>{_CURRENCY})"
)


def looks_like_number(cell: str) -> bool:
    return _match(cell) is not None


def _match(cell: str) -> re.Match[str] | None:
    return _NUMBER_WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell))


def plain_numbers(cells: Cells, decimal: str | None) -> Typed | None:
    """The fast path for a column of nothing but numbers as programs write them; None for any other."""
    if (whole := cast_or_none(cells, pa.int64())) is not None:
        # Arrow would also take 0x1F.
        is_hexadecimal = anywhere(pc.starts_with(cells, "0x")) or anywhere(pc.starts_with(cells, "0X"))
        return None if is_hexadecimal else Typed(to_numpy(whole))
    if (real := cast_or_none(cells, pa.float64())) is None:
        return None
    values = to_numpy(real)
    if np.count_nonzero(np.isnan(values)) > real.null_count:
        return None
    fits_comma = _WITH_DECIMAL[","]
    if all(re.fullmatch(fits_comma, cell) for cell in sample(cells)) and everywhere(
        matches(cells, fits_comma)
    ):
        return written_numbers(cells, decimal)
    return Typed(values, shows={"decimal": "."})


def written_numbers(cells: Cells, decimal: str | None, is_declared: bool = False) -> Typed:
    """Parse numbers in any spelling.

    A cell that is no number becomes NaN, and `decimal` decides where both marks fit.
    """
    cells = _in_ascii(cells)
    bare, unit = _without_unit(cells)
    bare = _with_minus_first(bare)
    remarks = {"units_removed": [unit]} if unit else {}
    fits = {mark: matches(bare, f"{pattern}|{_INFINITY}") for mark, pattern in _WITH_DECIMAL.items()}
    shown = _decimal_mark(bare, fits, decimal, unit)
    mark = shown or "."
    bare = pc.if_else(fits[mark], bare, NOTHING)
    if anywhere(pc.match_substring_regex(bare, _THOUSANDS[mark])):
        bare = pc.replace_substring_regex(bare, _THOUSANDS[mark], "")
        remarks["thousands_separators"] = []
    if anywhere(pc.match_substring(bare, ",")):
        bare = pc.replace_substring(bare, ",", ".")
        remarks["decimal_comma"] = []
    whole = cast_or_none(bare, pa.int64())
    values = to_numpy(bare.cast(pa.float64()) if whole is None else whole)
    typed = Typed(values, remarks, {"decimal": shown} if shown else {})
    if unit in _PARTS:
        _reconcile_shares(typed, cells, unit, is_declared)
    return typed


def _reconcile_shares(typed: Typed, cells: Cells, sign: str, is_declared: bool) -> None:
    """Handle a column in which only some numbers have a % or ‰ sign.

    Beside 3%, a bare 0.02 may be 2% or 0.02%. Only 0 is the same either way.
    """
    is_number = np.isfinite(typed.values)
    has_sign = is_number & to_numpy(pc.match_substring(cells, sign).fill_null(False))
    is_bare = is_number & ~has_sign
    if not (has_sign.any() and is_bare.any()):
        return
    is_ambiguous = is_bare & (typed.values != 0)
    if not is_ambiguous.any():
        typed.remarks["bare_zeros"] = [sign]
    elif is_declared:
        typed.values = np.where(has_sign, typed.values / _PARTS[sign], typed.values)
        typed.remarks["shares_as_fractions"] = typed.remarks.pop("units_removed")
    else:
        signed, bare = int(has_sign.argmax()), int(is_ambiguous.argmax())
        raise AmbiguousError(
            f"data row {signed + 1:,} has '{cells[signed]}' but row {bare + 1:,} has '{cells[bare]}';"
            f" write {sign} in all cells or none, or set the column in column_types to 'category',"
            f" or to 'number' to read 3{sign} as {3 / _PARTS[sign]}.",
            "column_types",
        )


def _in_ascii(cells: Cells) -> Cells:
    """The cells with full-width digits and typographic minus signs replaced by ASCII ones."""
    if not everywhere(pc.string_is_ascii(cells)):
        # Normalising alone would turn 10² into 102.
        cells = pc.utf8_normalize(pc.replace_substring_regex(cells, "[⁰¹²³⁴⁵⁶⁷⁸⁹]", "^"), "NFKC")
        cells = pc.replace_substring_regex(cells, "[−–—]", "-")
    return cells


def _with_minus_first(cells: Cells) -> Cells:
    """Rewrite accountants' (12) and 12- as -12. The dash of 12,- and 12.- stands for no cents."""
    if anywhere(pc.match_substring(cells, "(")):
        cells = pc.replace_substring_regex(cells, r"^-?\( *-?(.*?) *\)$", r"-\1")
    if anywhere(pc.ends_with(cells, "-")):
        cells = pc.replace_substring_regex(cells, r"(\d)[.,]--?$", r"\1")
        cells = pc.replace_substring_regex(cells, "^(.+)-$", r"-\1")
    if anywhere(pc.match_substring(cells, " ")):
        cells = pc.replace_substring_regex(cells, "^([-+]) +", r"\1")
    return cells


def _without_unit(cells: Cells) -> tuple[Cells, str]:
    """The cells without their commonest unit, and that unit.

    Others stay, so that 5 kg and 300 g never become 5 and 300.
    """
    units = Counter(
        found[found.lastgroup] for found in map(_match, sample(cells)) if found and found.lastgroup
    )
    if not units and anywhere(matches(cells.filter(pc.ends_with(cells, "%")), r"[-+\d., ]+%")):
        units["%"] = 1  # too rare for the sample, but it casts doubt on every other cell
    if not units:
        return cells, ""
    unit = units.most_common(1)[0][0].strip()
    pattern = re.escape(unit)
    if re.fullmatch(_CURRENCY, unit):
        cells = pc.replace_substring_regex(cells, f"^(?:{pattern} *-|- *{pattern})$", "0")
    # The dash of '10-min' is no sign.
    before = "" if re.fullmatch(_SIGNED_UNIT, unit) else "[^-]"
    around = rf"^([-+( ]*){pattern} *|({before}) *{pattern}( *\)|-)?$"
    return pc.utf8_rtrim(pc.replace_substring_regex(cells, around, r"\1\2\3"), " "), unit


def _decimal_mark(cells: Cells, fits: dict[str, Cells], decimal: str | None, unit: str) -> str | None:
    """The mark that fits more cells; None if no number has a point or a comma."""
    points, commas = (pc.sum(fits[mark], min_count=0).as_py() for mark in ".,")
    if points != commas:
        return "." if points > commas else ","
    marked = examples(cells, pc.and_(fits["."], pc.match_substring_regex(cells, "[.,]")))
    if not marked:
        return None
    if decimal:
        return decimal
    message = f"'{marked[0]}' may have a decimal mark or a thousands separator; set decimal to '.' or ','."
    is_grouped = "," in marked[0] and unit in {"$", "£", "¥"}
    usual = "." if is_grouped or "," not in marked[0] else None
    raise AmbiguousError(message, "decimal", usual, usual_anywhere=is_grouped)


def codes_among(cells: Cells, values: NDArray[Any]) -> list[str]:
    """Cells that would lose a leading zero or their last digits, if the column is digits throughout."""
    if not is_whole(values[~np.isnan(values)] if cells.null_count else values):
        return []
    at_risk = pc.and_(pc.starts_with(cells, "0"), pc.not_equal(cells, "0"))
    if values.dtype.kind == "f":
        at_risk = pc.or_(at_risk, pa.array(np.abs(values) >= LARGEST_EXACT))
    if anywhere(at_risk) and everywhere(matches(cells, r"[-+]?\d+")):
        return examples(cells, at_risk)[:1]
    return []


def is_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "i" or all((part == np.trunc(part)).all() for part in (values[:64], values))


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """The values as integers, if all are whole and none is missing.

    A workbook cannot tell 1 from 1.0, so no format does.
    """
    if values.dtype.kind == "f" and is_whole(values) and np.abs(values).max() < LARGEST_EXACT:
        return values.astype(np.int64)
    return values


def to_numpy(cells: Cells) -> NDArray[Any]:
    """The cells as an array, with NaN or NaT for missing values.

    It is a copy, since Arrow's memory is read-only and users edit their tables.
    """
    return np.concatenate(
        [chunk.to_numpy(zero_copy_only=False) for chunk in cells.chunks or [cells.combine_chunks()]]
    )
