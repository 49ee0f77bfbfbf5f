"""Connects a function's search to a server: its events go there, and steering comes back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import Event
from bayesoptuna.search.context import RunContext, StopFlag
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.steer import apply_steering
from bayesoptuna.workspace.remote.messages import RunStore
from bayesoptuna.workspace.remote.sender import EventSender


class _SentJournal(Journal):
    def __init__(self, events: Sequence[Event], sender: EventSender) -> None:
        super().__init__(events)
        self._sender = sender

    def store(self, event: Event) -> None:
        self._sender.add(event)

    def deliver(self, at_trial: int) -> None:
        for request, author in self._sender.take_steering():
            apply_steering(self, request, at_trial, author)


@contextmanager
def remote_context(
    store: RunStore, run_id: str, name: str, events: Sequence[Event], is_new: bool
) -> Iterator[RunContext]:
    """Yield the context of a run that has these `events` so far. Those of a new run are sent too."""
    sender = EventSender(store, run_id, name)
    for event in events if is_new else ():
        sender.add(event)
    journal = _SentJournal(events, sender)
    try:
        yield RunContext(journal, StopFlag(lambda: sender.is_stop_requested), journal, run_id=run_id)
    finally:
        if not sender.close():
            message = f"{store.place} does not have all of this search's results yet."
            advice = f"The next search that uses this address sends them, as does `bayesoptuna send {store.place}`."
            journal.record(Notice("not_sent", message, advice, "warning"))
