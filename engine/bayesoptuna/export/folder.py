"""Everything that a search leaves behind, in one folder."""

import datetime
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from bayesoptuna.errors import InputError
from bayesoptuna.export.extras import find_extras
from bayesoptuna.export.plots import run_plots
from bayesoptuna.export.repro import write_repro
from bayesoptuna.export.workbook import save_workbook
from bayesoptuna.interrupts import ctrl_c_resisted
from bayesoptuna.model_card import CARD_FILE, ModelCard
from bayesoptuna.result import MODEL_FILE, Result, SearchResult


def save_results(
    result: Result, folder: str | PathLike[str], *, rows: bool = True, extras: Sequence[str] = ()
) -> Path:
    """Write the workbook, plots, model and repro script, and return the workbook's path.

    Results that the folder already holds are moved into a subfolder, never overwritten.
    Without `rows`, nothing holds a row of the table: so there is no model, since many kinds keep theirs.
    `extras` may be "report", "csv", "study" and "refit".
    """
    wanted = find_extras(extras, rows)
    with filling(Path(folder)) as staging:
        for extra in wanted:
            extra.save(result, staging, rows=rows)
        plots = run_plots(result.history)
        workbook = save_workbook(result, staging, plots, rows=rows)
        (staging / "plots").mkdir()
        for name, content in plots.items():
            (staging / "plots" / name).write_bytes(content)
        if isinstance(result, SearchResult):
            snapshot = write_repro(result, staging, rows)
            if rows:
                result.save_model(staging)
                ModelCard.of(result, table=snapshot.path.name, read=snapshot.options).save(staging)
    return Path(folder) / workbook.name


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """A place to write files, which reach `folder` only once they are all complete."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            ctrl_c_resisted("Saving the results"),
            tempfile.TemporaryDirectory(prefix=".unfinished", dir=folder) as staging,
        ):
            yield Path(staging)
            _move_in(Path(staging), folder)
    except OSError as error:
        raise InputError(f"The results cannot be written to {folder}: {error.strerror}.", "out") from error


def _move_in(staging: Path, folder: Path) -> None:
    # Plots move one by one, since `plots` may be a folder of the user's own.
    new = [
        path.relative_to(staging)
        for path in (*staging.glob("plots/*"), *staging.iterdir())
        if path.name != "plots"
    ]
    replaced = {path for path in new if (folder / path).exists()}
    if replaced:
        earlier = Path(
            tempfile.mkdtemp(prefix=f"earlier_{datetime.datetime.now():%Y%m%d_%H%M%S}_", dir=folder)
        )
        ours = (path for pattern in ("BayesOptuna_*", MODEL_FILE, CARD_FILE) for path in folder.glob(pattern))
        _move([*replaced | {Path(path.name) for path in ours}], folder, earlier)
    _move(new, staging, folder)


def _move(paths: list[Path], source: Path, destination: Path) -> None:
    for path in paths:
        (destination / path).parent.mkdir(exist_ok=True)
        (source / path).rename(destination / path)
