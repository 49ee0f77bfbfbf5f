"""New results are written in a hidden subfolder, and then take the place of the earlier ones."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from bayesoptuna.automl.result import MODEL_FILE
from bayesoptuna.common.errors import ExportError
from bayesoptuna.common.signals import ctrl_c_deferred, ctrl_c_resisted
from bayesoptuna.models.prediction_intervals import INTERVALS_FILE
from bayesoptuna.results.export.failures import Failures, reason_for
from bayesoptuna.results.export.optional import EXTRAS
from bayesoptuna.results.export.plots import COMPARISON_PLOTS, RUN_PLOTS
from bayesoptuna.results.export.repro import SCRIPT_NAME
from bayesoptuna.results.export.xlsx import workbooks_in
from bayesoptuna.results.model_signature import SIGNATURE_FILE
from bayesoptuna.results.paths import INPUTS, unused_path

PLOTS = "plots"
# With the workbooks, all that is ever written. Anything else in a folder is the user's.
OUR_FILES = (
    *(MODEL_FILE, INTERVALS_FILE, SIGNATURE_FILE, SCRIPT_NAME, INPUTS),
    *(extra.file_name for extra in EXTRAS.values()),
    *(f"{PLOTS}/{name}" for name in (*RUN_PLOTS, *COMPARISON_PLOTS)),
)


class Staging:
    """The temporary folder that results are written in, and the exports that failed there."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failures = Failures()

    @contextmanager
    def export(self, name: str) -> Iterator[None]:
        """Run one export. If the block fails, that is recorded and whatever it wrote is deleted."""
        before = set(self.path.iterdir())
        with self.failures.caught(name):
            try:
                yield
            except Exception:
                for path in set(self.path.iterdir()) - before:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
                raise

    def write_plots(self, plots: Mapping[str, bytes]) -> None:
        (self.path / PLOTS).mkdir()
        for name, content in plots.items():
            (self.path / PLOTS / name).write_bytes(content)


@contextmanager
def staged(folder: Path) -> Iterator[Staging]:
    """Yield a staging folder, and move its files to `folder` at the end.

    Then any failures are raised, as one `ExportError`.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        staging = Staging(Path(tempfile.mkdtemp(prefix=".unfinished", dir=folder)))
    except OSError as error:
        raise ExportError([f"The results cannot be written to {folder}: {reason_for(error)}."]) from error
    with ctrl_c_resisted("Saving the results"):
        try:
            yield staging
        except BaseException:
            shutil.rmtree(staging.path, ignore_errors=True)
            raise
        with ctrl_c_deferred():
            ending = _deliver(staging, folder)
    staging.failures.raise_if_any(ending)


def _deliver(staging: Staging, folder: Path) -> str:
    """Move earlier results aside and the new ones into `folder`. Returns a sentence that says where they are."""
    # Plots move one by one, since `plots` may be a folder of the user's own.
    written = [*staging.path.glob(f"{PLOTS}/*"), *staging.path.iterdir()]
    new = [path.relative_to(staging.path) for path in written if path.name != PLOTS]
    if not new:
        shutil.rmtree(staging.path, ignore_errors=True)
        return f"Nothing in {folder} was changed."
    earlier, workbooks = unused_path(folder, "earlier"), workbooks_in(folder)
    moves = [(folder / name, earlier / name) for name in OUR_FILES if (folder / name).exists()]
    moves += [(staging.path / name, folder / name) for name in new]
    if not _move_all_or_none(moves, staging.failures):
        place = staging.path
        with suppress(OSError):
            place = place.rename(unused_path(folder, "new"))
        _remove_if_empty(earlier)
        return f"So the new results are in {place}."
    for workbook in workbooks:
        # One that is open in Excel can stay, since its name has its time and no other file depends on it.
        with suppress(OSError):
            _move(workbook, earlier / workbook.name)
    _remove_if_empty(earlier)
    shutil.rmtree(staging.path, ignore_errors=True)
    return f"Everything else is saved in {folder}."


def _move_all_or_none(moves: list[tuple[Path, Path]], failures: Failures) -> bool:
    """Make the moves in order, and undo them in reverse if one fails.

    Returns whether all were made. Earlier files go out before new ones come in, so the two are never side by side.
    """
    for done, (source, destination) in enumerate(moves):
        try:
            _move(source, destination)
        except OSError as error:
            failures.add(f"{source} cannot be moved, and may be open elsewhere: {reason_for(error)}.", error)
            _move_back(moves[:done], failures)
            return False
    return True


def _move_back(moves: list[tuple[Path, Path]], failures: Failures) -> None:
    for source, destination in reversed(moves):
        try:
            destination.rename(source)
        except OSError as error:
            failures.add(f"{destination} cannot be moved back: {reason_for(error)}.", error)
            return


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.rename(destination)


def _remove_if_empty(folder: Path) -> None:
    for path in (folder / PLOTS, folder):
        with suppress(OSError):
            path.rmdir()
