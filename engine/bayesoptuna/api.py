"""Searches for Python programs and notebooks. They run in the caller's process, on its pool of workers."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import SearchFailedError
from bayesoptuna.notice import Notice
from bayesoptuna.problem import prepare
from bayesoptuna.result import SearchResult
from bayesoptuna.trial import Trial
from bayesoptuna.tuning import Tuning
from bayesoptuna.workspace.recording import Folder, callers_journal


def run_automl_search(
    table: pd.DataFrame,
    config: AutoMLConfig,
    on_trial: Callable[[Trial], object] | None = None,
    *,
    estimator: Any = None,
    on_notice: Callable[[Notice], object] | None = None,
    workspace: Folder | None = None,
    name: str | None = None,
    resume: str | None = None,
    replay: Sequence[Trial] = (),
) -> SearchResult:
    """Tune a model on `table`. Ctrl-C ends the search early and returns what it has found.

    `estimator` is a scikit-learn estimator of your own to tune over `config.space`.
    With `workspace`, the run is recorded there under `name` and shows live in that workspace's dashboard;
    `resume` is the id of a run there to continue.
    `replay` takes an earlier run's trials, and repeats its stop and its time-outs instead of watching the clock.
    """
    problem = prepare(table, config, estimator)
    with callers_journal(
        problem.opening_events(), workspace, name or problem.default_name(), resume, table
    ) as journal:
        journal.tell(on_trial, on_notice)
        result = Tuning(problem, journal, watched=workspace is not None).run(replay)
    if result is None:
        raise SearchFailedError("The search was stopped before any trial was complete.")
    return result
