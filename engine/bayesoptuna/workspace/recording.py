"""Writing a running search to a workspace, and loading its result again."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
from sklearn.pipeline import Pipeline

from bayesoptuna.errors import InputError
from bayesoptuna.events import Event
from bayesoptuna.journal import Journal
from bayesoptuna.problem import Problem
from bayesoptuna.result import SearchResult
from bayesoptuna.workspace.store import Run, Workspace

HEARTBEAT_SECONDS = 2.0


class StoredJournal(Journal):
    def __init__(self, workspace: Workspace, run_id: str) -> None:
        self.workspace = workspace
        self.run = workspace.run(run_id)
        super().__init__(stored.event() for stored in workspace.events.of_run(run_id))

    def store(self, event: Event) -> None:
        self.workspace.record(self.run.id, event, is_best=event is self.history.best)

    def stop_requested(self) -> bool:
        return self.workspace.stop_requested(self.run.id)

    def keep_model(self, problem: Problem, model: Pipeline) -> None:
        """The split is kept too, so that a later release's checks cannot change a finished run's rows."""
        folder = self.workspace.folder_of(self.run)
        folder.mkdir(parents=True, exist_ok=True)
        joblib.dump(model, model_path(self.workspace, self.run))
        rows, split = problem.dataset.target.rows, problem.dataset.split
        fold_sides = [side for fold in split.folds for side in fold]
        np.savez(folder / "split.npz", rows[split.train], rows[split.test], *fold_sides)

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        """Show that the run's owner is alive, even in the middle of a long trial."""
        done = threading.Event()

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
                self.workspace.beat(self.run.id)

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def model_path(workspace: Workspace, run: Run) -> Path:
    return workspace.folder_of(run) / "model.joblib"


def load_result(workspace: Workspace, run_id: str) -> SearchResult:
    run = workspace.run(run_id)
    if not run.has_ended or not model_path(workspace, run).exists():
        raise InputError("There is nothing to download until the search ends with a complete trial.")
    with np.load(workspace.folder_of(run) / "split.npz") as arrays:
        train, test, *sides = arrays.values()
    model = joblib.load(model_path(workspace, run))
    folds = list(zip(sides[::2], sides[1::2], strict=True))
    return SearchResult(
        workspace.history(run_id), workspace.table_of(run), model, train, test, folds, run_id=run_id
    )
