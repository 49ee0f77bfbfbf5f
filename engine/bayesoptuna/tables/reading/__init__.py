"""From a file to a typed table."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayesoptuna.errors import InputError
from bayesoptuna.tables.source import ReadOptions, Source, file_checksum


def read_table(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    given = ReadOptions(**options)
    file = Path(path).absolute()
    if not file.is_file():
        raise InputError(f"There is no file at '{path}'.")
    if file.suffix.lower() in {".xlsx", ".xls", ".ods"}:
        table = pd.read_excel(file, sheet_name=given.sheet or 0, engine="calamine")
    else:
        table = pd.read_csv(file, sep=given.separator or ",", float_precision="round_trip")
    table.columns = [str(name).strip() for name in table.columns]
    source = Source(path=file, sha256=file_checksum(file), options=given, understood=given)
    table.attrs["source"] = source.model_dump(mode="json")
    return table
