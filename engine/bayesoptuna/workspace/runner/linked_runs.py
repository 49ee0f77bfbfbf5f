"""Continues runs that an earlier release made, as new linked runs."""

import threading

from bayesoptuna.automl.comparison_plan import ComparisonRun
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.automl.problem import Problem
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.linking import linked_id, linked_opening, linked_settings
from bayesoptuna.search.steer import apply_steering
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.current_user import Person, acting_as
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_context import StoredInbox
from bayesoptuna.workspace.stored_journal import StoredJournal

# Each search of a race has a thread, and the first to take this lock links them all.
_ONE_RACE_AT_A_TIME = threading.Lock()


def continue_as_linked(workspace: Workspace, run: Run) -> None:
    """Queue a linked search, unless the run stays paused or ended. Either way, its waiting commands are consumed."""
    if run.race_id:
        return _link_race(workspace, run, run.race_id)
    commands, new_id = workspace.commands.steering(run.id), linked_id(run.id)
    if workspace.has_run(new_id):
        return workspace.commands.forward_steering(run.id, new_id)
    # The commands are tried on a copy, so that a finished run keeps its results.
    copy, is_stopped = (
        Journal(workspace.history(run.id).events),
        workspace.commands.is_waiting(run.id, "stop"),
    )
    history = copy.history
    for _, request, author in commands:
        apply_steering(copy, request, len(history.trials), author)
    if history.has_ended or (history.steering.is_paused and not is_stopped):
        return StoredInbox(workspace.commands, StoredJournal(workspace, run.id)).deliver(len(history.trials))
    opening = linked_opening(history, _problem(workspace, run).opening_events(), is_stopped)
    with workspace.database.transaction(), acting_as(Person(run.author, "member")):
        workspace.create_run(run.name, opening, "runner", run.table_id, run.read_options, new_id)
        workspace.record_link(run.id, new_id)
        for command_id, _, _ in commands:
            workspace.commands.remove(command_id)
    return None


def _link_race(workspace: Workspace, run: Run, race_id: str) -> None:
    """Replace a race with a linked one. Every contestant starts again, since only then are their budgets equal."""
    comparisons, new_id = Comparisons(workspace), linked_id(race_id)
    with _ONE_RACE_AT_A_TIME, acting_as(Person(run.author, "member")):
        if not comparisons.exists(new_id):
            race = comparisons.get(race_id)
            runs = [
                ComparisonRun(each.label, each.repeat, _problem(workspace, each.run)) for each in race.members
            ]
            assert run.table_id is not None
            comparisons.create_race(race.name, runs, "runner", run.table_id, run.read_options, (), new_id)
    reason = "An earlier release began this race, so it is run again from its start, under the same name."
    workspace.lifecycle(run.id).interrupt(reason)


def _problem(workspace: Workspace, run: Run) -> Problem:
    earlier = workspace.outline(run.id)
    assert isinstance(earlier.plan.config, AutoMLConfig)
    return prepare(workspace.table_of(run), earlier.plan.config.replace(**linked_settings(earlier)))
