"""Whatever the user can mend is one clear `InputError`."""

import gzip
import random

import pytest

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.io import read_table
from bayesoptuna.data.source import MAX_COLUMNS

CLEAN = "a,b,c\n1,2,3\n4,5,6\n7,8,9\n"
REFUSED = {
    "empty": ("", {}, "empty", None),
    "blank": ("\n \n", {}, "no rows", None),
    "header only": ("a,b\n", {}, "header but no rows", None),
    "header and empty rows": ("a,b\n,\n,\n", {}, "header but no rows", None),
    "binary": (random.Random(0).randbytes(2_000), {}, "not a table", None),
    "web page": ("<html><table><tr><td>1</td></tr>\n</table></html>", {}, "not a table", None),
    "json": ('[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', {}, "not a table", None),
    "cut gzip": (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {}, "cut short", None),
    "long row": (CLEAN + "1,2,3,4\n1,2,3\n", {}, "Line 5 has 4 cells", "separator"),
    "short row": ('a,b,c\n1,"x\ny",3\n\n4,5\n7,8,9\n', {}, "Line 5 has 2 cells", "separator"),
    "words in the middle": (CLEAN + "see below\n1,2,3\n", {}, "Line 5 has 1 cell", "separator"),
    "cut last row": (CLEAN + "1,2", {}, "Line 5", "separator"),
    "many long rows": (CLEAN + "1,2,3,4\n" * 50, {"header_row": 1}, "Line 5", "separator"),
    "open quote": (CLEAN + '1,2,"x\n1,2,3\n4,5,6\n', {}, "Line 5 opens a quote", None),
    "unknown encoding": (CLEAN, {"encoding": "klingon"}, "'klingon'", "encoding"),
    "not an encoding of text": (CLEAN, {"encoding": "hex"}, "'hex'", "encoding"),
    "wrong encoding": ("a\né\n".encode("cp1252"), {"encoding": "utf-8"}, "not utf-8", "encoding"),
    "unknown column": (CLEAN, {"column_types": {"A": "date"}}, "did you mean 'a'", "column_types"),
    "unknown option": (CLEAN, {"delimiter": ";"}, "'delimiter'", "delimiter"),
    "long separator": (CLEAN, {"separator": "::"}, "one character", "separator"),
    "header past the end": (CLEAN, {"header_row": 9}, "Row 9", "header_row"),
    "too large": (CLEAN, {"max_bytes": 10}, "10 bytes", "max_bytes"),
    "too large unpacked": (
        gzip.compress(b"1,2\n" * 999, mtime=0),
        {"max_bytes": 999},
        "unpacked",
        "max_bytes",
    ),
    "too wide": ("1," * MAX_COLUMNS + "1\n", {}, "10,001 columns", None),
}


@pytest.mark.parametrize(("content", "options", "words", "field"), REFUSED.values(), ids=REFUSED)
def test_refusal_names_the_cause_and_the_option(refusal, content, options, words, field):
    error = refusal(content, **options)
    assert words in str(error)
    assert error.field == field


def test_no_file(tmp_path):
    with pytest.raises(InputError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)
