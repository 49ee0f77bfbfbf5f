"""Writing a running search to a workspace, and loading its result again."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import cast

import pandas as pd

from bayesoptuna.automl.result import Result, SearchResult
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import Event, RunSpec, StateChange
from bayesoptuna.core.trial import Trial
from bayesoptuna.data.dtypes import frame_checksum, tidy
from bayesoptuna.models.preprocessing import columns_in
from bayesoptuna.search.journal import History, Journal
from bayesoptuna.search.linking import linked_id, linked_opening
from bayesoptuna.search.resume import check_same_split, continue_run, resumable_plan
from bayesoptuna.space import PIPELINE
from bayesoptuna.workspace.current_user import user_name
from bayesoptuna.workspace.disk_full import FULL_DISK, is_full_disk
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace, new_id

Folder = str | PathLike[str]
RETRY_SECONDS = 1.0


class StoredJournal(Journal):
    run_id: str

    def __init__(self, workspace: Workspace, run_id: str, plan: RunSpec | None = None) -> None:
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
            self._retry_on_full_disk(
                partial(self._workspace.record, self.run_id, event, event is self.history.best)
            )

    def stop_requested(self) -> bool:
        return super().stop_requested() or self._workspace.commands.is_waiting(self.run_id, "stop")

    def blocked_reason(self) -> str:
        return "" if self._workspace.ballast.is_in_place() else FULL_DISK

    def take_steering(self, at_trial: int) -> None:
        for command_id, request, author in self._workspace.commands.steering(self.run_id):
            self._gathered = []
            self.steer(request, at_trial, author)
            events, self._gathered = self._gathered, None
            self._retry_on_full_disk(partial(self._exchange, command_id, events))

    def keep_files(self, write: Callable[[Path], None]) -> None:
        self._retry_on_full_disk(lambda: self._workspace.keep_files(self.run_id, write))

    def _exchange(self, command_id: int, events: Sequence[Event]) -> None:
        with self._workspace.database.transaction():
            self._workspace.commands.remove(command_id)
            for event in events:
                self._workspace.record(self.run_id, event)

    def _retry_on_full_disk(self, write: Callable[[], None]) -> None:
        """On a full disk it takes the reserve, and if that is not enough it waits for room."""
        if self._workspace.database.is_in_transaction():
            return write()
        if _fits(write) or (self._workspace.ballast.give_up() and _fits(write)):
            return None
        _fits(partial(self._workspace.record, self.run_id, StateChange("paused", FULL_DISK)))
        while not _fits(write):
            time.sleep(RETRY_SECONDS)
        return self._retry_on_full_disk(partial(self._workspace.record, self.run_id, self.history.status))


def _fits(write: Callable[[], None]) -> bool:
    try:
        write()
    except (OSError, sqlite3.Error) as error:
        if not is_full_disk(error):
            raise
        return False
    return True


def _with_own_values(event: Event, plan: RunSpec) -> Event:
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
    assert isinstance(plan, RunSpec)
    earlier = earlier_history(resume, folder)
    is_linked = earlier is not None and not earlier.plan.is_of_this_release
    if earlier and is_linked:
        check_same_split(earlier.plan, plan)
        opening = linked_opening(continue_run(Journal(earlier.events), plan, user_name()).history, opening)
        plan = cast(RunSpec, opening[0])
    if folder is None:
        if earlier and not is_linked:
            opening = [resumable_plan(earlier.plan, plan), *earlier.events[1:]]
        yield continue_run(Journal(opening), plan, user_name())
        return
    workspace = Workspace(folder)
    given_id = (resume.run_id if isinstance(resume, Result) else resume) if resume else new_id()
    if given_id is None:
        raise InputError("That result was not recorded in a workspace; resume it without one.", "workspace")
    if resume and workspace.run(given_id).owner != "caller":
        raise InputError(f"Run {given_id} belongs to the dashboard; give it more trials there.", "resume")
    run_id = linked_id(given_id) if is_linked else given_id
    is_new = not workspace.has_run(run_id)
    first_plan = plan if is_new else resumable_plan(workspace.outline(run_id).plan, plan)
    with workspace.owning(run_id):
        if is_new:
            stored, options = workspace.tables.add_frame(table) if table is not None else (None, None)
            workspace.create_run(name, opening, "caller", stored.id if stored else None, options, run_id)
        if is_new and is_linked:
            record_link(workspace, given_id)
        yield continue_run(StoredJournal(workspace, run_id, first_plan), plan, user_name())


def earlier_history(resume: str | Result | None, folder: Folder | None) -> History | None:
    if not isinstance(resume, str | Result | None):
        raise InputError("`resume` takes an earlier result, or the id of a run.", "resume")
    if not isinstance(resume, str):
        return resume.history if resume else None
    if folder is None:
        raise InputError("To resume a run, also give the workspace that holds it.", "workspace")
    workspace = Workspace(folder)
    return workspace.history(workspace.run(resume).id)


def record_link(workspace: Workspace, run_id: str) -> None:
    """Say on an earlier release's run that a linked search goes on from it."""
    message = (
        f"An earlier release made this search, so it goes on as a linked search, run {linked_id(run_id)}."
    )
    is_finished = workspace.run(run_id).has_ended
    workspace.record(
        run_id, Notice("continued", message) if is_finished else StateChange("interrupted", message)
    )


def load_result(workspace: Workspace, run_id: str) -> Result:
    """Just the trials for a run of a user's own code, whose model only the caller may load."""
    run, history = workspace.run(run_id), workspace.history(run_id)
    if not run.has_result:
        raise InputError("There is nothing to download until the search ends with a complete trial.")
    if history.plan.own_code:
        return Result(history, run_id=run_id)
    result = SearchResult.load_fitted(workspace.folder_of(run_id), history, workspace.table_of(run), run_id)
    return result if history.plan.is_of_this_release else _as_read_then(result, workspace, run)


def _as_read_then(result: SearchResult, workspace: Workspace, run: Run) -> SearchResult:
    """Text that an earlier release's model knows as levels stays text, though it is now read as dates or hours."""
    plan, model = result.history.plan, result.best_estimator
    if run.read_options is None or run.table_id is None or plan.data is None:
        return result
    levels = columns_in(model, "categories")
    if isinstance(getattr(model, "classes_", [0])[0], str):
        levels = [*levels, result.config.target]
    if retyped := {name: "category" for name in levels if result.table[name].dtype.kind in "ifM"}:
        options = run.read_options.replace(column_types=run.read_options.column_types | retyped)
        result = replace(result, table=workspace.tables.load(run.table_id, options))
    if frame_checksum(tidy(result.table)) == plan.data.checksum:
        return result
    message = (
        f"Some cells of the table are now read differently than by release {plan.release}, which made this"
        " search. The stored scores are unchanged. Predictions and charts use the new reading."
    )
    notice = Notice("read_differently", message, "Run the search again to score it on the new reading.")
    return replace(result, history=History([*result.history.events, notice]))
