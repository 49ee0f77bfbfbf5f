"""A search of a user's function."""

from collections.abc import Callable
from contextlib import closing, suppress
from pickle import PicklingError
from typing import Any

import cloudpickle

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.events import Event
from bayesoptuna.core.lifecycle import Ending
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.deadline import Deadline
from bayesoptuna.search.execution.base import Executor
from bayesoptuna.search.execution.factory import open_executor
from bayesoptuna.search.execution.inline import InlineExecutor
from bayesoptuna.search.function_objective import FunctionObjective
from bayesoptuna.search.loop import SearchLoop
from bayesoptuna.search.reevaluation import FRESH_SEEDS
from bayesoptuna.search.run import SearchRun


class FunctionSearch(SearchRun[FunctionObjective]):
    def __init__(self, function: Callable[..., Any], settings: SearchSettings, context: RunContext) -> None:
        super().__init__(context)
        self._function, self._settings = function, settings

    def objective(self) -> FunctionObjective:
        return FunctionObjective(self._function, [self._settings.seed], self.journal.history.plan.goal)

    def fresh_objective(self) -> FunctionObjective:
        first = self._settings.seed + 1
        return FunctionObjective(
            self._function, range(first, first + FRESH_SEEDS), self.journal.history.plan.goal
        )

    def open_executor[PayloadT](self, payload: PayloadT) -> closing[Executor[PayloadT]]:
        settings = worker_settings(self._settings)
        return open_executor(payload, settings) if settings else closing(InlineExecutor(payload))

    def search(self, executor: Executor[FunctionObjective], loop: SearchLoop) -> Ending:
        with self.journal.subscribed(self._say_which_value_counts):
            return loop.run()

    def _say_which_value_counts(self, event: Event) -> None:
        if isinstance(event, Trial) and len(event.values) > 1 and not self.journal.history.plan.objectives:
            name = next(iter(event.values))
            message = f"The objective returns several values, and the search optimises the first, '{name}'."
            advice = f"To choose, give `direction` as a dict, such as `{{{name!r}: 'minimize'}}`."
            self.journal.record(Notice("first_value_optimised", message, advice))

    def finish(self, executor: Executor[FunctionObjective], ending: Ending, deadline: Deadline) -> None:
        if ending == "complete":
            # Ctrl-C here gives up the confirmation, not the trials.
            with suppress(KeyboardInterrupt):
                self.confirm(self._settings.confirm_top)


def worker_settings(settings: SearchSettings) -> SearchSettings | None:
    """The settings with a number of workers, or None if the function can run in the caller's process."""
    if settings.scheduler:
        return settings
    needs_a_worker = settings.n_jobs or settings.trial_timeout or settings.memory_limit
    return settings.replace(n_jobs=settings.n_jobs or 1) if needs_a_worker else None


def check_can_be_sent(function: Callable[..., Any]) -> None:
    try:
        cloudpickle.dumps(function)
    except (PicklingError, TypeError) as error:
        raise InputError(
            f"The objective cannot be sent to a worker process ({error}); leave the settings that need one unset.",
            "objective",
        ) from error
