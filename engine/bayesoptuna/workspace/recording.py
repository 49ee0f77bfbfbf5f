"""Writing a running search to a workspace, and loading its result again."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayesoptuna.errors import InputError
from bayesoptuna.events import Event, Plan, StateChange
from bayesoptuna.journal import Journal
from bayesoptuna.result import Result, SearchResult
from bayesoptuna.resuming import carry_on, resumable_plan
from bayesoptuna.space import PIPELINE
from bayesoptuna.trial import Trial
from bayesoptuna.workspace.people import user_name
from bayesoptuna.workspace.reserve import FULL_DISK, is_full_disk
from bayesoptuna.workspace.store import Workspace, new_id

Folder = str | PathLike[str]
RETRY_SECONDS = 1.0
LEARNED = {"pipelines", "reserves", "start_order"}


class StoredJournal(Journal):
    run_id: str

    def __init__(self, workspace: Workspace, run_id: str, plan: Plan | None = None) -> None:
        """`plan` stands in for the stored one, in which a caller's Python objects are only names."""
        events = [stored.event() for stored in workspace.events.of_run(run_id)]
        super().__init__([plan, *(_with_own_values(event, plan) for event in events[1:])] if plan else events)
        self.run_id = run_id
        self._workspace = workspace
        # What a command leads to is stored together with its removal.
        self._gathered: list[Event] | None = None

    def store(self, event: Event) -> None:
        if self._gathered is not None:
            self._gathered.append(event)
        else:
            self._patiently(partial(self._workspace.record, self.run_id, event, event is self.history.best))

    def stop_requested(self) -> bool:
        return super().stop_requested() or self._workspace.commands.is_waiting(self.run_id, "stop")

    def hindrance(self) -> str:
        return "" if self._workspace.reserve.is_in_place() else FULL_DISK

    def take_steering(self, at_trial: int) -> None:
        for command_id, request, author in self._workspace.commands.steering(self.run_id):
            self._gathered = []
            self.steer(request, at_trial, author)
            events, self._gathered = self._gathered, None
            self._patiently(partial(self._exchange, command_id, events))

    def keep_files(self, write: Callable[[Path], None]) -> None:
        self._patiently(lambda: self._workspace.keep_files(self.run_id, write))

    def _exchange(self, command_id: int, events: Sequence[Event]) -> None:
        with self._workspace.database.transaction():
            self._workspace.commands.remove(command_id)
            for event in events:
                self._workspace.record(self.run_id, event)

    def _patiently(self, write: Callable[[], None]) -> None:
        """On a full disk it takes the reserve, and if that is not enough it waits for room."""
        if self._workspace.database.is_in_transaction():
            return write()
        if _fits(write) or (self._workspace.reserve.give_up() and _fits(write)):
            return None
        _fits(partial(self._workspace.record, self.run_id, StateChange("paused", FULL_DISK)))
        while not _fits(write):
            time.sleep(RETRY_SECONDS)
        return self._patiently(partial(self._workspace.record, self.run_id, self.history.status))


def _fits(write: Callable[[], None]) -> bool:
    try:
        write()
    except (OSError, sqlite3.Error) as error:
        if not is_full_disk(error):
            raise
        return False
    return True


def _with_own_values(event: Event, plan: Plan) -> Event:
    if not isinstance(event, Trial):
        return event
    # A widening adds pipelines, whose values are all plain.
    specs = {spec.name: spec for spec in plan.config.space or [] if spec.name != PIPELINE}
    params, proposed = (
        {n: specs[n].own(v) if n in specs else v for n, v in found.items()}
        for found in (event.params, event.proposed)
    )
    return replace(event, params=params, proposed=proposed)


@contextmanager
def callers_journal(
    opening: Sequence[Event],
    folder: Folder | None,
    name: str,
    resume: str | Result | None,
    table: pd.DataFrame | None = None,
) -> Iterator[Journal]:
    """The journal of a run that this process carries out: in memory, or in the workspace at `folder`."""
    plan = opening[0]
    assert isinstance(plan, Plan)
    if not isinstance(resume, str | Result | None):
        raise InputError("`resume` takes an earlier result, or the id of a run.", "resume")
    if folder is None:
        if isinstance(resume, str):
            raise InputError("To resume a run, also give the workspace that holds it.", "workspace")
        if resume:
            opening = [resumable_plan(resume.history.plan, plan), *resume.history.events[1:]]
        yield carry_on(Journal(opening), plan, user_name())
        return
    workspace = Workspace(folder)
    run_id = (resume.run_id if isinstance(resume, Result) else resume) if resume else new_id()
    if run_id is None:
        raise InputError("That result was not recorded in a workspace; resume it without one.", "workspace")
    if resume and workspace.run(run_id).owner != "caller":
        raise InputError(f"Run {run_id} belongs to the dashboard; give it more trials there.", "resume")
    first_plan = resumable_plan(workspace.outline(run_id).plan, plan) if resume else plan
    with workspace.owning(run_id):
        if not resume:
            stored, options = workspace.tables.add_frame(table) if table is not None else (None, None)
            workspace.create_run(name, opening, "caller", stored.id if stored else None, options, run_id)
        yield carry_on(StoredJournal(workspace, run_id, first_plan), plan, user_name())


def learned_settings(resume: str | Result, folder: Folder | None) -> dict[str, Any]:
    """The settings that a resumed search keeps, whatever has been learned since."""
    if isinstance(resume, Result):
        return resume.history.plan.config.model_dump(include=LEARNED)
    return Workspace(folder).outline(resume).plan.config.model_dump(include=LEARNED) if folder else {}


def load_result(workspace: Workspace, run_id: str) -> Result:
    """Just the trials for a run of a user's own code, whose model only the caller may load."""
    run, history = workspace.run(run_id), workspace.history(run_id)
    if not run.has_result:
        raise InputError("There is nothing to download until the search ends with a complete trial.")
    if history.plan.own_code:
        return Result(history, run_id=run_id)
    return SearchResult.load_fitted(workspace.folder_of(run_id), history, workspace.table_of(run), run_id)
