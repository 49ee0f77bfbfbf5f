"""Searches for Python programs and notebooks. They run in the caller's process, on its pool of workers."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike

import pandas as pd

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import SearchFailedError
from bayesoptuna.events import Event
from bayesoptuna.journal import Journal
from bayesoptuna.notice import Notice
from bayesoptuna.problem import prepare
from bayesoptuna.result import SearchResult
from bayesoptuna.trial import Trial
from bayesoptuna.tuning import Tuning
from bayesoptuna.workspace.recording import StoredJournal
from bayesoptuna.workspace.store import Workspace


def run_automl_search(
    table: pd.DataFrame,
    config: AutoMLConfig,
    on_trial: Callable[[Trial], object] | None = None,
    *,
    on_notice: Callable[[Notice], object] | None = None,
    workspace: str | PathLike[str] | None = None,
    name: str | None = None,
    replay: Sequence[Trial] = (),
) -> SearchResult:
    """Tune a model on `table`. Ctrl-C ends the search early and returns what it has found.

    With `workspace`, the run is recorded there under `name` and shows live in that workspace's dashboard.
    `replay` takes an earlier run's trials, and repeats its stop and its time-outs instead of watching the clock.
    """
    problem = prepare(table, config)
    opening = problem.opening_events()
    listen = partial(_pass_on, on_trial, on_notice)
    for event in opening:
        listen(event)

    run_id = None
    if workspace is None:
        journal = Journal(opening)
        journal.listeners.append(listen)
        model = Tuning(problem, journal).run(replay=replay)
    else:
        store = Workspace(workspace)
        stored, options = store.tables.add_frame(table)
        run_id = store.create_run(name or problem.default_name(), opening, "caller", stored.id, options)
        journal = StoredJournal(store, run_id)
        journal.listeners.append(listen)
        with journal.heartbeat():
            model = Tuning(problem, journal, watched=True).run(partial(journal.keep_model, problem), replay)
    if model is None:
        raise SearchFailedError("The search was stopped before any trial was complete.")
    rows, split = problem.dataset.target.rows, problem.dataset.split
    return SearchResult(
        journal.history,
        table.copy(deep=False),
        model,
        rows[split.train],
        rows[split.test],
        split.folds,
        run_id=run_id,
    )


def _pass_on(
    on_trial: Callable[[Trial], object] | None, on_notice: Callable[[Notice], object] | None, event: Event
) -> None:
    if on_trial and isinstance(event, Trial):
        on_trial(event)
    if on_notice and isinstance(event, Notice):
        on_notice(event)
