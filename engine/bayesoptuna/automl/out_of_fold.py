"""The out-of-fold predictions of a search's trials."""

from collections.abc import Container, Mapping
from pathlib import Path

import numpy as np

from bayesoptuna.search.context import RunContext
from bayesoptuna.space import Floats


class OutOfFold:
    """By trial number, the predictions or class probabilities for each fold's scored rows, one fold after another.

    A run in a workspace also stores them, so that a resumed run builds the same ensembles.
    """

    def __init__(self, context: RunContext, earlier: Mapping[int, Floats]) -> None:
        self._context, self.values = context, dict(earlier)
        self.values |= stored_predictions(context.folder) if context.folder else {}

    def add(self, number: int, values: Floats) -> None:
        self.values[number] = values
        if self._context.keep_files:
            self._context.keep_files(lambda folder: np.save(folder / file_name(number), values))

    def drop(self, numbers: Container[int]) -> None:
        for number in [number for number in self.values if number in numbers]:
            del self.values[number]
            if self._context.folder:
                Path(self._context.folder, file_name(number)).unlink(missing_ok=True)


def stored_predictions(folder: Path, number: int | str = "*") -> dict[int, Floats]:
    """The predictions of one trial, or by default of all, as far as the folder has them."""
    return {int(path.stem.rpartition("_")[2]): np.load(path) for path in folder.glob(file_name(number))}


def file_name(number: int | str) -> str:
    return f"out_of_fold_{number}.npy"
