"""A file's bytes, within the limit on size, and its format."""

import gzip
import io
import zlib
from pathlib import Path
from typing import Literal

from bayesoptuna.common.errors import InputError

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
OLE = b"\xd0\xcf\x11\xe0"
PARQUET = b"PAR1"


def read_bytes(file: Path, max_bytes: int) -> bytes:
    try:
        if file.is_dir():
            raise InputError(f"'{file}' is a folder, not a file.")
        if not file.is_file():
            raise InputError(f"There is no file at '{file}'.")
        check_size(file.stat().st_size, max_bytes, "The file")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"'{file}' cannot be opened: {error.strerror}.") from None


def check_size(size: int, max_bytes: int, what: str = "Once unpacked, the file") -> None:
    if size > max_bytes:
        limit = f"{max_bytes / 1e6:,g} MB" if max_bytes >= 1e6 else f"{max_bytes:,} bytes"
        raise InputError(f"{what} is larger than the limit of {limit}; raise max_bytes.", "max_bytes")


def unpacked(data: bytes, max_bytes: int) -> bytes:
    if not data.startswith(GZIP):
        return data
    content = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as packed:
            while block := packed.read(1 << 20):
                content.write(block)
                check_size(content.tell(), max_bytes)
    except OSError, EOFError, zlib.error:
        raise InputError("The gzip file is damaged or cut short; copy or pack it again.") from None
    return content.getvalue()


def format_of(data: bytes, file: Path) -> Literal["workbook", "parquet", "text"]:
    """The file's format, judged by its content first, since instruments name tab-separated text '.xls'."""
    if not data:
        raise InputError("The file is empty.")
    suffix = file.suffix.lower()
    if data.startswith((ZIP, OLE)):
        return "workbook"
    # A text file's first column may be called PAR1, too.
    if (data.startswith(PARQUET) and data.endswith(PARQUET)) or suffix == ".parquet":
        return "parquet"
    return "workbook" if suffix in {".xlsx", ".ods"} else "text"
