"""Names in a results folder that both its writers and its readers need."""

import datetime
from itertools import count
from pathlib import Path

INPUTS = "repro_inputs"


def unused_path(folder: Path, prefix: str, suffix: str = "") -> Path:
    stem = f"{prefix}_{datetime.datetime.now():%Y%m%d_%H%M%S}"
    paths = (folder / f"{stem}{f'_{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists())
