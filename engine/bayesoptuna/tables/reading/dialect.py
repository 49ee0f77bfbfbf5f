"""How a text file separates and quotes its cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bayesoptuna.errors import InputError
from bayesoptuna.tables.reading.grid import Row

SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 8_000

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SEP_LINE = re.compile(rb'(?i)"?sep=([\t -~])"?[,;\t]*(?=[\r\n])')


@dataclass(frozen=True)
class Dialect:
    """`is_padded`: spaces after a separator belong to it, in a way that trimming the cells cannot undo."""

    separator: str
    quote: str = '"'
    escape: str | None = None
    is_padded: bool = False

    def rows(self, data: bytes, start: int = 0) -> Iterator[tuple[Row, int]]:
        """Each row from byte `start` on, with the byte at which it ends. A 'sep=' line is an empty row."""
        end = start

        def lines() -> Iterator[str]:
            nonlocal end
            for line in _LINE.finditer(data, start):
                end = line.end()
                text = "" if line.start() == 0 and _SEP_LINE.match(data) else line[0].decode(errors="replace")
                yield re.sub(r" +(?=[\r\n]*$)", "", text) if self.separator == " " else text

        # The limit is the whole process's, and by default less than some cells of free text.
        csv.field_size_limit(2**31 - 1)
        for row in csv.reader(
            lines(),
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.is_padded,
        ):
            yield row, end


def find_dialect(data: bytes, file: Path, separator: str | None) -> Dialect:
    # Importing takes a quarter of a second, which processes that read no text file should not pay.
    import clevercsv

    declared = _SEP_LINE.match(data)
    separator = separator or (declared[1].decode() if declared else None)
    sample = _sample(data, declared.end() if declared else 0)
    # Spaces are common within cells, so they may separate only where the file's name allows it.
    usual = ",;\t| " if {".txt", ".dat"} & {suffix.lower() for suffix in file.suffixes} else ",;\t|"
    candidates = [separator] if separator else [mark for mark in usual if mark in sample] or [","]
    may_have_single_quotes = sample.startswith("'")
    # The sniffer gives no answer when it cannot decide whether apostrophes or tildes are quotes.
    found = clevercsv.Sniffer().sniff(
        re.sub("~" if may_have_single_quotes else "[~']", "_", sample), candidates
    )
    if found is None and len(candidates) > 1:
        raise InputError("It is not clear what separates the columns; set separator.", "separator")
    separator = separator or (found.delimiter if found else candidates[0]) or ","
    quote = "'" if found and found.quotechar == "'" else '"'
    escape = "\\" if found and found.escapechar == "\\" and f"\\{quote}" in sample else None
    is_padded = (
        separator == " " or re.search(f"{re.escape(separator)} +{quote}[^{quote}]", sample) is not None
    )
    return Dialect(separator, quote, escape, is_padded)


def _sample(data: bytes, start: int) -> str:
    """Whole lines, and at least three."""
    lines = islice(_LINE.finditer(data, start), SAMPLE_LINES)
    kept = []
    for line in lines:
        kept.append(line[0].rstrip(b"\r\n").decode(errors="replace").replace("\0", ""))
        if len(kept) >= 3 and line.end() > SAMPLE_CHARACTERS:
            break
    return "\n".join(line for line in kept if line.strip())
