"""Open or resume a run that executes in the caller's own process."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from os import PathLike
from typing import cast

import pandas as pd

from bayesoptuna.automl.result import Result
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.parsing import is_address
from bayesoptuna.core.events import Event, RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.linking import linked_id, linked_opening
from bayesoptuna.search.resume import check_same_split, continue_run, resumable_plan, with_own_values
from bayesoptuna.workspace.current_user import user_name
from bayesoptuna.workspace.remote.context import remote_context
from bayesoptuna.workspace.remote.messages import Batch
from bayesoptuna.workspace.remote.outbox import open_store
from bayesoptuna.workspace.store import Workspace, new_id
from bayesoptuna.workspace.stored_context import stored_context

Folder = str | PathLike[str]


@contextmanager
def callers_run(
    opening: Sequence[Event],
    folder: Folder | None,
    name: str,
    resume: str | Result | None,
    table: pd.DataFrame | None = None,
) -> Iterator[RunContext]:
    """Yield the context of a run in this process. It is kept in memory, or in the workspace at a folder or an address."""
    plan = opening[0]
    assert isinstance(plan, RunSpec)
    earlier = earlier_history(resume, folder)
    is_linked = earlier is not None and not earlier.plan.is_of_this_release
    if earlier and is_linked:
        check_same_split(earlier.plan, plan)
        continue_run(copy := Journal(earlier.events), plan, user_name())
        opening = linked_opening(copy.history, opening)
        plan = cast(RunSpec, opening[0])
    if folder is None:
        if earlier and not is_linked:
            opening = [resumable_plan(earlier.plan, plan), *earlier.events[1:]]
        continue_run(journal := Journal(opening), plan, user_name())
        yield RunContext(journal)
        return
    given_id = (resume.run_id if isinstance(resume, Result) else resume) if resume else new_id()
    if given_id is None:
        raise InputError(
            "That result was not recorded in a workspace; resume it without `workspace`.", "workspace"
        )
    run_id = linked_id(given_id) if is_linked else given_id
    if is_address(folder):
        with _on_a_server(str(folder), run_id, name, opening, bool(resume) and not is_linked) as context:
            continue_run(context.journal, plan, user_name())
            yield context
        return
    workspace = Workspace(folder)
    if resume and (owner := workspace.run(given_id).owner) != "caller":
        how = (
            "give it more trials there" if owner == "runner" else "continue it in the way that it was started"
        )
        raise InputError(f"Run {given_id} belongs to the dashboard; {how}.", "resume")
    is_new = not workspace.has_run(run_id)
    first_plan = plan if is_new else resumable_plan(workspace.outline(run_id).plan, plan)
    with workspace.owning(run_id):
        if is_new:
            stored, options = workspace.tables.add_frame(table) if table is not None else (None, None)
            workspace.create_run(name, opening, "caller", stored.id if stored else None, options, run_id)
        if is_new and is_linked:
            workspace.record_link(given_id, run_id)
        context = stored_context(workspace, run_id, first_plan)
        continue_run(context.journal, plan, user_name())
        yield context


def _on_a_server(
    address: str, run_id: str, name: str, opening: Sequence[Event], must_exist: bool
) -> AbstractContextManager[RunContext]:
    store = open_store(address)
    stored, _ = store.events(run_id)
    if must_exist and not stored:
        raise InputError(f"There is no run '{run_id}' in this workspace.", "run")
    if stored and not History(stored).has_ended:
        advice = "If its program has died, wait a minute, until it is shown as interrupted."
        raise InputError(f"Run {run_id} is still running. {advice}", "resume")
    if stored:
        opening = with_own_values(stored, resumable_plan(cast(RunSpec, stored[0]), cast(RunSpec, opening[0])))
        # A run that may not be added to is refused now, and not once the search is under way.
        store.exchange(run_id, Batch(writer=new_id()))
    return remote_context(store, run_id, name, opening, is_new=not stored)


def earlier_history(resume: str | Result | None, folder: Folder | None) -> History | None:
    """Return the history of the run to resume, or None for a new run."""
    if not isinstance(resume, str | Result | None):
        raise InputError("`resume` takes an earlier result, or the id of a run.", "resume")
    if not isinstance(resume, str):
        return resume.history if resume else None
    if folder is None:
        raise InputError("To resume a run, also give the workspace that holds it.", "workspace")
    events, _ = open_store(folder).events(resume) if resume.isalnum() else ((), 0)
    if not events:
        raise InputError(f"There is no run '{resume}' in this workspace.", "run")
    return History(events)
