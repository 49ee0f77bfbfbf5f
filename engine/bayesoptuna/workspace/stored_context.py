"""Connects a running search to its workspace: the journal, people's commands, the disk and the run's folder."""

from functools import partial

from bayesoptuna.core.events import RunSpec
from bayesoptuna.search.context import RunContext, StopFlag
from bayesoptuna.search.steer import apply_steering
from bayesoptuna.workspace.commands import Commands
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_journal import StoredJournal


class StoredInbox:
    """The steering requests that wait in a workspace for one run."""

    def __init__(self, commands: Commands, journal: StoredJournal) -> None:
        self._commands, self._journal = commands, journal

    def deliver(self, at_trial: int) -> None:
        for command_id, request, author in self._commands.steering(self._journal.run_id):
            # A crash must neither lose a request nor apply it twice.
            with self._journal.atomic(partial(self._commands.remove, command_id)):
                apply_steering(self._journal, request, at_trial, author)


def stored_context(workspace: Workspace, run_id: str, plan: RunSpec | None = None) -> RunContext:
    """The context of a stored run. `plan` stands in for the stored one, as for `StoredJournal`."""
    journal = StoredJournal(workspace, run_id, plan)
    return RunContext(
        journal,
        StopFlag(partial(workspace.commands.is_waiting, run_id, "stop")),
        StoredInbox(workspace.commands, journal),
        workspace.ballast,
        lambda write: journal.retry_on_full_disk(partial(workspace.keep_files, run_id, write)),
        run_id,
        workspace.folder_of(run_id),
    )
