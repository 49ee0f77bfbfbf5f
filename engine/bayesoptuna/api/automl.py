"""Searches for Python programs and notebooks. They run in the caller's process, on its pool of workers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from bayesoptuna.common.errors import InputError, SearchFailedError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.steering import Steer
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.execution.factory import start_workers

if TYPE_CHECKING:
    import pandas as pd

    from bayesoptuna.api.callers_run import Folder
    from bayesoptuna.automl.result import SearchResult


def run_automl_search(
    table: pd.DataFrame,
    config: AutoMLConfig,
    on_trial: Callable[[Trial], object] | None = None,
    *,
    estimator: Any = None,
    on_notice: Callable[[Notice], object] | None = None,
    workspace: Folder | None = None,
    name: str | None = None,
    resume: str | SearchResult | None = None,
    replay: Sequence[Trial] = (),
    steering: Sequence[Steer] = (),
) -> SearchResult:
    """Tune a model on `table`. Ctrl-C ends the search early and returns what it has found.

    `estimator` is a scikit-learn estimator of your own to tune over `config.space`.
    With `workspace`, the run is recorded there under `name` and shows live in that workspace's dashboard.
    `resume` is an earlier result, or the id of a run in the workspace, to carry on with up to the budget of `config`.
    `replay` takes an earlier run's trials, and repeats its stop and its time-outs instead of watching the clock;
    `steering` repeats what people did to it.
    """
    if steering and not replay:
        raise InputError(
            "Steering can be repeated only with the trials that it steered, as `replay`.", "replay"
        )
    start_workers(config.n_jobs, config.scheduler)
    from bayesoptuna.api.callers_run import callers_run, earlier_history
    from bayesoptuna.automl.pipeline_search import PipelineSearch
    from bayesoptuna.automl.prepare import prepare
    from bayesoptuna.search.resume import resumed_config
    from bayesoptuna.workspace.store import Workspace

    if earlier := earlier_history(resume, workspace):
        config = resumed_config(config, earlier)
    problem = prepare(table, config, estimator, Workspace(workspace).meta_records() if workspace else ())
    opening = [*problem.opening_events(), *steering]
    with callers_run(opening, workspace, name or problem.default_name(), resume, table) as context:
        context.journal.subscribe(on_trial, on_notice)
        search = PipelineSearch(problem, context, watched=workspace is not None)
        search.run(replay)
    if search.result is None:
        raise SearchFailedError("The search was stopped before any trial was complete.")
    return search.result
