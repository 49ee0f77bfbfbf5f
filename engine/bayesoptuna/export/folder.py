"""Everything that a search leaves behind, in one folder."""

import datetime
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from bayesoptuna.errors import InputError
from bayesoptuna.export.plots import run_plots
from bayesoptuna.export.repro import write_repro
from bayesoptuna.export.workbook import save_workbook
from bayesoptuna.result import Result, SearchResult


def save_results(result: Result, folder: str | PathLike[str]) -> Path:
    """Write the workbook, plots, model and repro script, and return the workbook's path.

    Results that the folder already holds are moved into a subfolder, never overwritten.
    """
    with filling(Path(folder)) as staging:
        plots = run_plots(result.history)
        workbook = save_workbook(result, staging, plots)
        (staging / "plots").mkdir()
        for name, content in plots.items():
            (staging / "plots" / name).write_bytes(content)
        if isinstance(result, SearchResult):
            result.save_model(staging)
            write_repro(result, staging)
    return Path(folder) / workbook.name


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """A place to write files, which reach `folder` only once they are all complete."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished", dir=folder) as staging:
            yield Path(staging)
            _move_in(list(Path(staging).iterdir()), folder)
    except OSError as error:
        raise InputError(f"The results cannot be written to {folder}: {error.strerror}.", "out") from error


def _move_in(new: list[Path], folder: Path) -> None:
    replaced = {folder / path.name for path in new if (folder / path.name).exists()}
    if replaced:
        earlier = Path(
            tempfile.mkdtemp(prefix=f"earlier_{datetime.datetime.now():%Y%m%d_%H%M%S}_", dir=folder)
        )
        for path in replaced | set(folder.glob("BayesOptuna_*.xlsx")):
            path.rename(earlier / path.name)
    for path in new:
        path.rename(folder / path.name)
