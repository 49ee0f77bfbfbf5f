"""Reads back the files of a results folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from sklearn.pipeline import Pipeline

from bayesoptuna.automl.result import MODEL_FILE
from bayesoptuna.common.errors import InputError
from bayesoptuna.data.snapshot import Snapshot
from bayesoptuna.models.stored_model import StaleModelError, load_model
from bayesoptuna.results.model_signature import ModelSignature, fit_again
from bayesoptuna.results.paths import INPUTS


def searched_table(folder: Path, signature: ModelSignature) -> pd.DataFrame:
    """The table, read with the options that were detected at the time, since a later release might detect others."""
    return Snapshot(folder / INPUTS / signature.table, signature.read and signature.expected.reading).load()


def saved_model(folder: Path, signature: ModelSignature) -> Pipeline:
    try:
        return load_model(folder / MODEL_FILE)
    except StaleModelError as stale:
        return fit_again(stale, searched_table(folder, signature), signature.settings, None)


@contextmanager
def reading_results(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"A saved file in {folder} is missing or cannot be read: {error}.") from error
