"""Puts Optuna studies on the dashboard, as they run or from their storage."""

import hashlib
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial

from bayesoptuna.api.callers_run import Folder
from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.core.config import StudySettings
from bayesoptuna.core.events import RunSpec, SpaceExpansion, StateChange
from bayesoptuna.search.from_optuna import ENDED, goal_of, space_of, trial_of
from bayesoptuna.space import ParamSpec
from bayesoptuna.workspace.remote.messages import RunStore
from bayesoptuna.workspace.remote.outbox import open_store
from bayesoptuna.workspace.remote.sender import EventSender


class OptunaCallback:
    """A callback for `study.optimize` that shows the study live on the dashboard.

    Each trial appears when it ends, with its learning curve. Stop on the page ends `optimize`. Several
    processes of one study share one run, as do later calls of `optimize`.

    Parameters
    ----------
    workspace : str or path-like, default="~/.bayesoptuna"
        A workspace folder, or a server's address.
    name : str, default=None
        The run's name in the workspace. By default, the study's name.

    Raises
    ------
    InputError
        If the workspace cannot be used. A server that goes away later does not disturb the study.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import optuna
    >>> from bayesoptuna import OptunaCallback
    >>> study = optuna.create_study()
    >>> with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    ...     callback = OptunaCallback(workspace=folder)
    ...     study.optimize(lambda trial: trial.suggest_int("n", 1, 9), n_trials=3, callbacks=[callback])
    ...     callback.close()
    >>> len(callback.run_id)
    10
    """

    def __init__(self, workspace: Folder = "~/.bayesoptuna", name: str | None = None) -> None:
        self._store, self._name, self._lock = open_store(workspace), name, threading.Lock()
        self._copies: dict[str, _StudyCopy] = {}
        self.run_id: str | None = None
        # Optuna tells a callback nothing when the last trial has ended.
        weakref.finalize(self, _close, self._copies)

    def __reduce__(self) -> tuple[Any, ...]:
        return OptunaCallback, (self._store.place, self._name)

    def __call__(self, study: optuna.Study, trial: FrozenTrial) -> None:
        with self._lock:
            if study.study_name not in self._copies:
                sampler = type(study.sampler).__name__
                self._copies[study.study_name] = _StudyCopy(self._store, study, self._name, sampler)
            copy = self._copies[study.study_name]
            copy.update(study.get_trials(deepcopy=False, states=ENDED))
            self.run_id = copy.run_id
            if copy.sender.is_stop_requested:
                study.stop()
                copy.close()
                del self._copies[study.study_name]

    def close(self) -> None:
        """Send what is left, and show the run as complete. That also happens when nothing refers to the callback."""
        with self._lock:
            _close(self._copies)


class _StudyCopy:
    """Sends one study's trials to the run that stands for it."""

    def __init__(self, store: RunStore, study: optuna.Study, name: str | None, sampler: str) -> None:
        self._first, self._goal, self._sampler = study.get_trials(deepcopy=False)[0], goal_of(study), sampler
        # The same study gives the same id in every process, and another study of that name does not.
        began = self._first.datetime_start
        identity = f"optuna {study.study_name} {began and began.timestamp()}"
        self.run_id = hashlib.sha256(identity.encode()).hexdigest()[:10]
        self.sender = EventSender(store, self.run_id, name or study.study_name)
        self.sent: set[int] = set()
        self._space: list[ParamSpec] = []

    def update(self, ended: Sequence[FrozenTrial]) -> None:
        if not (space := space_of(ended)):
            return
        if not self._space:
            config = StudySettings(engine="optuna", space=space, driver="optuna", sampler=self._sampler)
            self.sender.add(RunSpec.of_function(config, self._goal))
        if space != self._space:
            self.sender.add(SpaceExpansion(len(self.sent), [], space))
            self._space = space
        new = (trial_of(each, self._goal, self._first) for each in ended if each.number not in self.sent)
        for trial in sorted(new, key=lambda trial: trial.elapsed):
            self.sender.add(trial)
            self.sent.add(trial.number)

    def close(self) -> bool:
        if self._space:
            self.sender.add(StateChange("stopped" if self.sender.is_stop_requested else "complete"))
        return self.sender.close()


def _close(copies: dict[str, _StudyCopy]) -> None:
    while copies:
        copies.popitem()[1].close()


def import_studies(
    storage: str, names: Sequence[str], workspace: Folder
) -> list[tuple[str, str | None, int]]:
    """Copy the named studies, or all, from a file or a database. Gives each one's name, run id and count of trials."""
    opened, known = _open_storage(storage)
    for name in set(names) - set(known):
        raise unknown_name("study", name, known, "study")
    store, found = open_store(workspace), list[tuple[str, str | None, int]]()
    for name in names or known:
        study = optuna.load_study(study_name=name, storage=opened)
        ended = study.get_trials(deepcopy=False, states=ENDED)
        if not any(trial.params for trial in ended):
            found.append((name, None, 0))
            continue
        copy = _StudyCopy(store, study, None, "")
        copy.update(ended)
        if not copy.close():
            raise InputError(f"The study '{name}' could not be imported whole.", "workspace")
        found.append((name, copy.run_id, len(ended)))
    return found


def _open_storage(storage: str) -> tuple[optuna.storages.BaseStorage, list[str]]:
    """A storage and its studies' names. It is given as a database's URL, or as an SQLite or journal file."""
    path = Path(storage.removeprefix("sqlite:///")).expanduser()
    is_file = storage.startswith("sqlite:///") or "://" not in storage
    if is_file and not path.is_file():
        raise InputError(f"There is no file {path}.", "storage")
    try:
        opened: optuna.storages.BaseStorage
        if is_file and not _is_sqlite(path):
            opened = optuna.storages.JournalStorage(JournalFileBackend(str(path)))
        else:
            opened = optuna.storages.RDBStorage(
                f"sqlite:///{path}" if is_file else storage, skip_table_creation=True
            )
        names = optuna.get_all_study_names(opened)
    except Exception as error:
        raise InputError(f"That is not a storage that Optuna can read: {error}", "storage") from error
    if not names:
        raise InputError("That storage holds no study.", "storage")
    return opened, names


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == b"SQLite"
