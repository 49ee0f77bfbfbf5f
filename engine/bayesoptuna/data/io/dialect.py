"""How a text file separates and quotes its cells."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bayesoptuna.data.io.grid import Row

SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 8_000
# The CSV readers' default limits are too small for some free text. Setting them affects the whole process.
LONGEST_CELL = 2**31 - 1

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# Not a backslash before a doubled quote within a cell, as in JSON text.
_ESCAPED_QUOTE = re.compile(r"""\\["'](?!"[^,;\t|\r\n])""")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    escape: str | None

    def rows(self, data: bytes, start: int = 0) -> Iterator[tuple[Row, int]]:
        """Each row from byte `start` on, without spaces that pad it, and the byte at which it ends."""
        end = start

        def lines() -> Iterator[str]:
            nonlocal end
            for line in _LINE.finditer(data, start):
                end = line.end()
                text = line[0].decode(errors="replace")
                yield text.rstrip(" \r\n") + "\n" if self.separator == " " else text

        csv.field_size_limit(LONGEST_CELL)
        for row in csv.reader(
            lines(),
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        ):
            yield row, end


def find_dialect(data: bytes, file: Path, separator: str | None) -> Dialect:
    """Of the dialects that the file may have, the first in which CleverCSV finds it most consistent."""
    # Importing takes a quarter of a second, which processes that read no text file should not pay.
    from clevercsv import field_size_limit
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    # At least three lines, however long they are, without the NULs that CleverCSV refuses.
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace")
    sample = "".join([*islice(text, 3), *text.readlines(SAMPLE_CHARACTERS)][:SAMPLE_LINES]).replace("\0", "")
    # Spaces, apostrophes and backslashes are common within cells, so they are not candidates in every file.
    usual = ",;\t| " if {".txt", ".dat"} & {suffix.lower() for suffix in file.suffixes} else ",;\t|"
    candidates = [
        SimpleDialect(mark, quote, escape)
        for quote in ("'\"" if sample.startswith("'") else '"')
        for escape in (("\\", "") if _ESCAPED_QUOTE.search(sample) else ("",))
        for mark in separator or usual
    ]
    field_size_limit(LONGEST_CELL)
    scores = ConsistencyDetector().compute_consistency_scores(sample, candidates)
    best = max(candidates, key=lambda dialect: scores[dialect].Q or 0)
    return Dialect(str(best.delimiter), str(best.quotechar), best.escapechar or None)
