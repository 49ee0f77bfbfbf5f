"""From bytes in any encoding to UTF-8."""

import codecs
import io

import chardet

from bayesoptuna.common.errors import InputError
from bayesoptuna.data.io.read_log import Report

NOT_A_TABLE = "The file is not a table in a known format (CSV, TSV, TXT, xlsx, xls, ods or Parquet)."


def to_utf8(data: bytes, given: str | None, report: Report) -> bytes:
    encoding = given or _detect(data)
    report.understood["encoding"] = encoding
    if not given and not encoding.startswith("utf"):
        report.say("encoding_guessed", encoding=encoding)
    # Most files are UTF-8 already, and a copy of a large one costs as much as parsing it.
    is_utf8 = encoding in {"utf-8", "utf-8-sig"} and (not given or data.isascii())
    return (data if is_utf8 else _transcode(data, encoding)).removeprefix(codecs.BOM_UTF8)


def _detect(data: bytes) -> str:
    # DOS, Mac and mainframe code pages are left out: on tables they win by chance more often than by right.
    encoding = chardet.detect(
        data, max_bytes=len(data), encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False
    )["encoding"]
    if encoding is None:
        raise InputError(NOT_A_TABLE)
    return "utf-8" if encoding == "ascii" else encoding


def _transcode(data: bytes, encoding: str) -> bytes:
    utf8 = io.BytesIO()
    try:
        with io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as text:
            while block := text.read(1 << 20):
                utf8.write(block.encode())
    except UnicodeError:
        raise InputError(f"The file is not {encoding} text; set another encoding.", "encoding") from None
    except LookupError, ValueError:
        message = f"There is no encoding called '{encoding}'; try utf-8, gb18030, cp1252 or utf-16."
        raise InputError(message, "encoding") from None
    return utf8.getvalue()
