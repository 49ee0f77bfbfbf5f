"""Tune any Python function."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

from bayesoptuna.api.callers_run import Folder, callers_run
from bayesoptuna.automl.result import Result
from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import Direction, SearchSettings
from bayesoptuna.core.events import Event, RunSpec
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.registry import resolve_settings
from bayesoptuna.search.execution.factory import start_workers
from bayesoptuna.search.function_search import FunctionSearch, check_can_be_sent, worker_settings
from bayesoptuna.space import ParamSpec


def optimize(
    objective: Callable[..., Any],
    space: Sequence[ParamSpec],
    *,
    direction: Direction = "maximize",
    on_trial: Callable[[Trial], object] | None = None,
    on_notice: Callable[[Notice], object] | None = None,
    workspace: Folder | None = None,
    name: str | None = None,
    resume: str | Result | None = None,
    **settings: Any,
) -> Result:
    """Search `space` for the dict of parameters at which `objective` is best.

    `settings` are those of `SearchSettings`: `engine`, `n_trials`, `seed` and so on. The function runs in
    this process unless `n_jobs`, `trial_timeout`, `memory_limit` or `scheduler` is set. With `workspace`,
    the run shows live in that workspace's dashboard. `resume` is an earlier result, or the id
    of a run there, to carry on with.
    """
    if not callable(objective):
        raise InputError("The objective must be a function that takes a dict of parameters.", "objective")
    if direction not in get_args(Direction):
        raise unknown_name("direction", direction, get_args(Direction), "direction")
    config, notices = resolve_settings(SearchSettings(space=list(space), **settings))
    opening: list[Event] = [RunSpec(config, "objective", direction, own_code=True), *notices]
    name = name or getattr(objective, "__name__", "objective")
    if workers := worker_settings(config):
        start_workers(workers.n_jobs, workers.scheduler)
        check_can_be_sent(objective)
    with callers_run(opening, workspace, name, resume) as context:
        context.journal.subscribe(on_trial, on_notice)
        FunctionSearch(objective, config, context).run()
    return Result(context.journal.history, run_id=context.run_id)
