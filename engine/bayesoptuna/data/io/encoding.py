"""From bytes in any encoding to UTF-8."""

import codecs
import io
from collections import deque
from collections.abc import Iterator

import chardet

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.io.read_log import Report

NOT_A_TABLE = "The file is not a table in a known format (CSV, TSV, TXT, xlsx, xls, ods or Parquet)."


def to_utf8(data: bytes, given: str | None, report: Report) -> bytes:
    encoding = given or _detect(data)
    report.understood["encoding"] = encoding
    if not given and not encoding.startswith("utf"):
        report.say("encoding_guessed", encoding=encoding)
    if encoding not in {"utf-8", "utf-8-sig"}:
        data = b"".join(_utf8_blocks(data, encoding))
    elif not data.isascii():
        # It is only checked, since a copy of a large file costs as much as parsing it.
        deque(_utf8_blocks(data, encoding), maxlen=0)
    return data.removeprefix(codecs.BOM_UTF8)


def _detect(data: bytes) -> str:
    # DOS, Mac and mainframe code pages are left out: on tables they win by chance more often than by right.
    encoding = chardet.detect(
        data, max_bytes=len(data), encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False
    )["encoding"]
    if encoding is None:
        raise InputError(NOT_A_TABLE)
    return "utf-8" if encoding == "ascii" else encoding


def _utf8_blocks(data: bytes, encoding: str) -> Iterator[bytes]:
    try:
        with io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as text:
            while block := text.read(1 << 20):
                yield block.encode()
    except UnicodeError:
        message = f"The file is not {encoding} text, or is cut short. If it is whole, set another encoding."
        raise InputError(message, "encoding") from None
    except LookupError, ValueError:
        message = f"There is no encoding called '{encoding}'; try utf-8, gb18030, cp1252 or utf-16."
        raise InputError(message, "encoding") from None
