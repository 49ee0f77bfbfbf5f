"""Tune a model on a table, from a Python program or a notebook."""

# `inspect.signature` would otherwise evaluate the names that are imported only for type checks.
from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from bayesoptuna.common.errors import InputError, SearchFailedError
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.parsing import is_address
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.steering import Steer
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.execution.factory import start_workers

if TYPE_CHECKING:
    import pandas as pd

    from bayesoptuna.api.callers_run import Folder
    from bayesoptuna.automl.result import SearchResult
    from bayesoptuna.core.events import Progress


def run_automl_search(
    table: pd.DataFrame,
    config: AutoMLConfig,
    on_trial: Callable[[Trial], object] | None = None,
    *,
    estimator: Any = None,
    on_notice: Callable[[Notice], object] | None = None,
    on_progress: Callable[[Progress], object] | None = None,
    on_start: Callable[[AutoMLConfig], object] | None = None,
    workspace: Folder | None = None,
    name: str | None = None,
    resume: str | SearchResult | None = None,
    replay: Sequence[Trial] = (),
    steering: Sequence[Steer] = (),
) -> SearchResult:
    """Tune a model on a table.

    Test rows are held out, and each trial is scored by cross-validation on the other rows. Ctrl-C ends
    the search early and returns the result so far.

    Parameters
    ----------
    table : pandas.DataFrame
        The features and the target, for example from `read_table`.
    config : AutoMLConfig
        The target's name and the other settings.
    on_trial : callable, default=None
        Called with each finished `Trial`.
    estimator : scikit-learn classifier or regressor, default=None
        Your own estimator, to tune over `config.space`. It receives the preprocessed matrix.
    on_notice : callable, default=None
        Called with each `Notice`.
    on_progress : callable, default=None
        Called about once a second during a long fit. Its argument has `trial` (the number, or None for
        the final fit), `share` (from 0 to 1) and `elapsed` (the search's seconds so far).
    on_start : callable, default=None
        Called once before the first trial, with the config in which every default is filled in.
    workspace : str or path-like, default=None
        A workspace folder. The run is recorded there and shown live in its dashboard. With a server's
        address instead, the table is uploaded and the server carries out the search.
    name : str, default=None
        The run's name in the workspace. By default, "<target> with <model>".
    resume : SearchResult or str, default=None
        An earlier result, or the ID of a run in `workspace`, to continue. Give the same settings as
        before. The budget may be larger, and counts the earlier trials too.
    replay : sequence of Trial, default=()
        An earlier run's trials, from `load_trials`. The search then stops and times out at the same
        trials as that run, however long they take now. Repro scripts use this.
    steering : sequence of Steer, default=()
        That run's steering actions, from `load_steering`, to repeat. It requires `replay`.

    Returns
    -------
    SearchResult
        The trials, the scores and the fitted best pipeline.

    Raises
    ------
    InputError
        If there is a mistake in the table or the settings.
    SearchFailedError
        If the search ends without a complete trial.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, run_automl_search
    >>> table = load_wine(as_frame=True).frame
    >>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
    >>> result = run_automl_search(table, config)
    >>> len(result.trials), result.metric_used
    (3, 'accuracy')
    >>> result.test_score > 0.8
    True
    >>> longer = run_automl_search(table, config.replace(n_trials=5), resume=result)
    >>> len(longer.trials)
    5
    """
    if steering and not replay:
        raise InputError("To repeat `steering`, also pass the trials of the same run as `replay`.", "replay")
    if is_address(workspace):
        from bayesoptuna.api.remote_search import search_on_server

        for setting, value in (("estimator", estimator is not None), ("resume", resume), ("replay", replay)):
            if value:
                raise InputError(f"A search that a server carries out cannot take `{setting}`.", setting)
        return search_on_server(
            str(workspace), table, config, name, on_start, on_trial, on_notice, on_progress
        )
    started = time.monotonic()
    start_workers(config.n_jobs, config.scheduler)
    from bayesoptuna.api.callers_run import callers_run, earlier_history
    from bayesoptuna.automl.pipeline_search import PipelineSearch
    from bayesoptuna.automl.prepare import prepare
    from bayesoptuna.search.resume import resumed_config
    from bayesoptuna.workspace.store import Workspace

    if earlier := earlier_history(resume, workspace):
        config = resumed_config(config, earlier)
    problem = prepare(table, config, estimator, Workspace(workspace).meta_records() if workspace else ())
    if on_start:
        on_start(problem.config)
    resumed = None if isinstance(resume, str) or workspace else resume
    opening = [*problem.opening_events(), *steering]
    with callers_run(opening, workspace, name or problem.default_name(), resume, table) as context:
        context.journal.subscribe(on_trial, on_notice, on_progress)
        search = PipelineSearch(
            problem.begun_at(started), context, watched=workspace is not None, resumed=resumed
        )
        search.run(replay)
    if search.result is None:
        raise SearchFailedError("The search was stopped before any trial was complete.")
    return search.result
