"""Runs the jobs that follow a search's last trial, when the loop no longer watches for stops and lost workers."""

from collections.abc import Callable
from threading import Event

from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.execution.base import Executor, Job


class FinalFitExecutor[PayloadT]:
    """Shows the run as paused while `executor` has no workers, and fails it if it is stopped then."""

    def __init__(
        self, executor: Executor[PayloadT], context: RunContext, on_wait: Callable[[], None] = lambda: None
    ) -> None:
        self._executor, self._context, self._on_wait = executor, context, on_wait

    def submit(self, job: Job[PayloadT]) -> None:
        self._executor.submit(job)

    def wait(self, done: Event, seconds: float) -> None:
        self._executor.wait(done, seconds)
        self._on_wait()
        reason, lifecycle = self._executor.blocked_reason(), self._context.journal.lifecycle
        if not reason:
            return lifecycle.begin_finishing()
        if self._context.stop.is_set():
            raise SearchFailedError(
                f"The trials are kept, but no model was fitted. Add one more trial to fit it. {reason}"
            )
        return lifecycle.pause(reason)
