"""The steering inbox of a search that the runner carries out."""

from bayesoptuna.search.context import RunContext
from bayesoptuna.search.scheduler import Scheduler


class RequeueingInbox:
    """Delivers a context's requests. A paused run gave up its place, so one that is resumed waits for its turn."""

    def __init__(self, context: RunContext, scheduler: Scheduler) -> None:
        self._context, self._scheduler = context, scheduler

    def deliver(self, at_trial: int) -> None:
        context, steering = self._context, self._context.journal.history.steering
        assert context.inbox and context.run_id
        was_paused = steering.is_paused
        context.inbox.deliver(at_trial)
        if was_paused and not steering.is_paused:
            self._scheduler.requeue(context.run_id, context.journal.lifecycle.queue, context.stop)
