"""Stray quotes, which merge rows into one cell without leaving a row too long or too short."""

import re

import numpy as np
import pyarrow.compute as pc

from bayesoptuna.data.io.cells import Cells


def swallowed_rows(columns: list[Cells], separator: str) -> str | None:
    """A cell that holds the rest of its row, any whole rows, and the start of another up to its column."""
    last = len(columns) - 1
    for at, cells in enumerate(columns):
        for chunk in cells.chunks:
            # The lowest byte rules out line ends far faster than a search of each cell.
            if np.frombuffer(chunk.buffers()[2] or b"", np.uint8).min(initial=255) > ord("\r"):
                continue
            for cell in chunk.filter(pc.match_substring_regex(chunk, r"[\r\n]")).to_pylist():
                counts = [line.count(separator) for line in re.split(r"[\r\n]+", cell)]
                if counts == [last - at, *[last] * (len(counts) - 2), at]:
                    return str(cell)
    return None


def open_quote(last_column: Cells, data: bytes, quote: str) -> int | None:
    """The byte at which a last cell starts that runs over several lines to the end of the file."""
    cell = (last_column[-1].as_py() or "").encode() if len(last_column) else b""
    is_open = re.search(rb"[\r\n].", cell.strip()) and not data[-1000:].rstrip().endswith(quote.encode())
    return data.rfind(cell) if is_open and cell in data else None
