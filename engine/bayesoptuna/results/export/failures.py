"""Exports are tried one by one, so that one that fails costs no other."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bayesoptuna.common.errors import ExportError, InputError
from bayesoptuna.results.export.xlsx import Sheet, write_xlsx

LONGEST_REASON = 300

# Each sheet's name, and what makes it. None stands for a sheet that has nothing to show.
SheetMakers = Mapping[str, Callable[[], Sheet | None]]


def reason_for(error: Exception) -> str:
    """The error's cause on one line, without a full stop."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.rstrip(".")
    reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return textwrap.shorten(reason, LONGEST_REASON, placeholder=" …").rstrip(".:")


class Failures:
    """Collects a sentence for each export that failed."""

    def __init__(self) -> None:
        self.sentences: list[str] = []
        self._errors: list[Exception] = []

    def add(self, sentence: str, error: Exception) -> None:
        self.sentences.append(sentence)
        self._errors.append(error)

    @contextmanager
    def caught(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.add(f"{name} could not be saved: {reason_for(error)}.", error)

    def raise_if_any(self, ending: str) -> None:
        if self.sentences:
            raise ExportError(self.sentences, ending) from self._errors[0]


def write_sheets(makers: SheetMakers, path: Path, failures: Failures) -> None:
    """Write the workbook. A sheet that cannot be made holds the reason instead, and is added to `failures`."""
    sheets: list[Sheet | None] = []
    for name, make in makers.items():
        try:
            sheets.append(make())
        except Exception as error:
            sentence = f"The workbook's sheet {name} could not be saved: {reason_for(error)}."
            failures.add(sentence, error)
            sheets.append(Sheet(name, note=sentence))
    try:
        write_xlsx([sheet for sheet in sheets if sheet], path)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def save_sheets(makers: SheetMakers, path: Path) -> Path:
    """Save a workbook on its own, and raise `ExportError` if any part of it failed."""
    failures = Failures()
    with failures.caught(path.name):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_sheets(makers, path, failures)
    failures.raise_if_any(f"The other sheets are saved in {path}." if path.exists() else "")
    return path
