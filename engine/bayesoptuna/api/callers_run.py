"""Open or resume a run that executes in the caller's own process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import cast

import pandas as pd

from bayesoptuna.automl.result import Result
from bayesoptuna.common.errors import InputError
from bayesoptuna.core.events import Event, RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.linking import linked_id, linked_opening
from bayesoptuna.search.resume import check_same_split, continue_run, resumable_plan
from bayesoptuna.workspace.current_user import user_name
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
    """Yield the context of a run in this process. It is kept in memory, or in the workspace at `folder`."""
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
    workspace = Workspace(folder)
    given_id = (resume.run_id if isinstance(resume, Result) else resume) if resume else new_id()
    if given_id is None:
        raise InputError(
            "That result was not recorded in a workspace; resume it without `workspace`.", "workspace"
        )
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
            workspace.record_link(given_id, run_id)
        context = stored_context(workspace, run_id, first_plan)
        continue_run(context.journal, plan, user_name())
        yield context


def earlier_history(resume: str | Result | None, folder: Folder | None) -> History | None:
    """Return the history of the run to resume, or None for a new run."""
    if not isinstance(resume, str | Result | None):
        raise InputError("`resume` takes an earlier result, or the id of a run.", "resume")
    if not isinstance(resume, str):
        return resume.history if resume else None
    if folder is None:
        raise InputError("To resume a run, also give the workspace that holds it.", "workspace")
    workspace = Workspace(folder)
    return workspace.history(workspace.run(resume).id)
