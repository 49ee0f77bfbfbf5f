"""Tune any Python function."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pickle import PicklingError
from typing import Any, get_args

from bayesoptuna.automl.result import Result
from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import Direction, SearchSettings
from bayesoptuna.core.events import Event, RunSpec, StateChange
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.registry import resolve_settings
from bayesoptuna.search.execution.base import Executor
from bayesoptuna.search.execution.factory import open_executor, start_workers
from bayesoptuna.search.function_objective import FunctionObjective, InlineExecutor
from bayesoptuna.search.loop import SearchLoop
from bayesoptuna.search.reevaluation import FRESH_SEEDS, confirm, unconfirmed
from bayesoptuna.space import ParamSpec
from bayesoptuna.workspace.stored_journal import Folder, callers_journal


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
    with (
        _executor(FunctionObjective(objective, [config.seed]), config) as executor,
        callers_journal(opening, workspace, name, resume) as journal,
    ):
        journal.subscribe(on_trial, on_notice)
        with journal.running():
            ending = SearchLoop(journal, executor, 1, ObjectiveHints()).run()
            if ending == "complete" and (trials := unconfirmed(journal.history, config.confirm_top)):
                seeds = range(config.seed + 1, config.seed + 1 + FRESH_SEEDS)
                with _executor(FunctionObjective(objective, seeds), config) as fresh:
                    confirm(journal, fresh, FRESH_SEEDS, trials)
        journal.record(StateChange(ending))
    return Result(journal.history, run_id=journal.run_id)


def _executor(objective: FunctionObjective, config: SearchSettings) -> closing[Executor]:
    if not (config.n_jobs or config.trial_timeout or config.memory_limit or config.scheduler):
        return closing(InlineExecutor(objective))
    if not config.scheduler:
        config = config.replace(n_jobs=config.n_jobs or 1)
    start_workers(config.n_jobs, config.scheduler)
    try:
        return open_executor(objective, config)
    except (PicklingError, TypeError) as error:
        raise InputError(
            f"The objective cannot be sent to a worker process ({error}); leave the settings that need one unset.",
            "objective",
        ) from error
