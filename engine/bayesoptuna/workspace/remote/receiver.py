"""Checks the events that a program sends, and records them in a workspace."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import (
    Asked,
    Confirmation,
    CurvePoints,
    Event,
    RunSpec,
    SpaceExpansion,
    StateChange,
    library_versions,
)
from bayesoptuna.core.history import History
from bayesoptuna.core.steering import Pause, Steer
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.encoding import UnitCubeEncoder
from bayesoptuna.optimizers.registry import find_engine
from bayesoptuna.space import parents_first
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.remote.messages import (
    LONGEST_NAME,
    Batch,
    ConflictError,
    Reply,
    SentEvent,
    check_run_id,
)
from bayesoptuna.workspace.run_summary import Owner, Run
from bayesoptuna.workspace.store import Workspace

# The other kinds belong to searches on tables, and some would change what the workspace has learned.
ACCEPTED = (
    "plan",
    "trial",
    "curve",
    "asked",
    "notice",
    "state",
    "steer",
    "confirmation",
    "progress",
    "widening",
)
# A writer that has nothing to send is noted as alive this often.
HEARTBEAT_SECONDS = 5
MOST_PARAMETERS = 500


class Receiver:
    """The `RunStore` of a workspace's folder."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.place = workspace, str(workspace.path)

    def events(self, run_id: str, after: int = 0) -> tuple[Sequence[Event], int]:
        found = self._workspace.events.of_run(run_id, after)
        return [stored.event() for stored in found], found[-1].id if found else after

    def exchange(self, run_id: str, batch: Batch) -> Reply:
        workspace, query = self._workspace, self._workspace.database.query
        events = list(map(_checked, batch.events))
        with workspace.database.transaction():
            if events and isinstance(plan := events[0], RunSpec):
                self._create(run_id, plan, batch.name)
            run = workspace.run(run_id)
            known = History(stored.event() for stored in workspace.events.plan_and_best(run_id))
            _check_may_write(run, known.plan)
            rows = query("SELECT count, seen FROM writers WHERE run_id = ? AND id = ?", run_id, batch.writer)
            count, seen = rows[0] if rows else (0, 0.0)
            if batch.first > count:
                raise ConflictError(f"The run lacks this writer's events from {count} to {batch.first - 1}.")
            fresh = events[count - batch.first :]
            if rows and run.state == "interrupted":
                self._revive(run)
            elif run.has_ended and not rows:
                # A stop that was meant for an earlier program.
                workspace.commands.clear(run_id, "stop")
            self._record(run, known, fresh)
            if fresh or (rows and time.time() - seen > HEARTBEAT_SECONDS):
                sql = "INSERT OR REPLACE INTO writers VALUES (?, ?, ?, ?)"
                query(sql, run_id, batch.writer, count + len(fresh), time.time())
            workspace.commands.remove_steering(run_id, batch.applied)
        return Reply(
            steering=workspace.commands.steering(run_id), stop=workspace.commands.is_waiting(run_id, "stop")
        )

    def last_heard(self, run_id: str) -> float:
        """When any program last wrote to the run, in seconds since 1970."""
        sql = "SELECT max(seen) FROM writers WHERE run_id = ?"
        return float(self._workspace.database.query(sql, run_id)[0][0] or 0)

    def _create(self, run_id: str, plan: RunSpec, name: str) -> None:
        check_run_id(run_id)
        if isinstance(plan.config, AutoMLConfig) or plan.data:
            raise InputError("The plan must be that of a function's search.")
        find_engine(plan.config.engine)
        parents_first(plan.config.space or [])
        owner: Owner = "study" if plan.driver == "study" else "sender"
        opening = [replace(plan, own_code=True, versions=library_versions() | plan.versions)]
        self._workspace.create_run(name[:LONGEST_NAME] or plan.metric, opening, owner, run_id=run_id)

    def _revive(self, run: Run) -> None:
        """Put a run back as it was before its program fell silent. Starting it again clears its pause and notices."""
        workspace, before = self._workspace, self._workspace.outline(run.id)
        workspace.lifecycle(run.id).start()
        for notice in before.notices[len(before.opening_notices) :]:
            workspace.record(run.id, notice)
        if before.steering.is_paused:
            workspace.record(
                run.id, next(each for each in before.steering.log[::-1] if isinstance(each.action, Pause))
            )
            workspace.lifecycle(run.id).pause()

    def _record(self, run: Run, known: History, events: Sequence[Event]) -> None:
        workspace, count, goal, best = self._workspace, run.trial_count, known.plan.goal, known.best
        told = workspace.events.ids_in(run.id, "trial") if events and known.plan.driver else set()
        for event in events:
            if isinstance(event, Trial):
                if event.id in told:
                    continue
                event = _numbered(event, count, known.plan)
                count, best = count + 1, goal.better_of(best, event)
                told |= {event.id} if event.id is not None else set()
            if isinstance(event, Trial | Asked | CurvePoints) and known.plan.driver:
                self._reopen(run.id)
            if isinstance(event, Trial | Asked) and run.owner == "study":
                UnitCubeEncoder(known.space).within(event.params)
            if isinstance(event, Confirmation) and not 0 <= event.number < count:
                raise InputError(f"There is no trial {event.number} to confirm.")
            if self._is_news(run.id, event):
                workspace.record(run.id, event, event is best)

    def _reopen(self, run_id: str) -> None:
        if self._workspace.run(run_id).state != "running":
            self._workspace.lifecycle(run_id).start()

    def _is_news(self, run_id: str, event: Event) -> bool:
        workspace = self._workspace
        match event:
            case Asked() if event.id != (count := len(workspace.events.ids_in(run_id, "asked"))):
                raise ConflictError(f"The next point to hand out has the id {count}, not {event.id}.")
            case Steer():
                return workspace.outline(run_id).steering.changes_anything(event.action)
            case SpaceExpansion():
                parents_first(event.space)
                return event.space != workspace.outline(run_id).space
            case StateChange():
                return event != workspace.outline(run_id).status
        return not isinstance(event, RunSpec)


def _checked(sent: SentEvent) -> Event:
    if sent.kind not in ACCEPTED:
        raise InputError(f"An event's kind must be one of {', '.join(ACCEPTED)}.")
    holder = sent.data.get("config", sent.data)
    if (
        isinstance(holder, dict)
        and isinstance(space := holder.get("space"), list)
        and len(space) > MOST_PARAMETERS
    ):
        raise InputError(
            f"A space that is sent can have {MOST_PARAMETERS} parameters, and this has {len(space):,}."
        )
    try:
        # NaN is stored as null, so this also refuses what could not be read back.
        return SentEvent.of(sent.event()).event()
    except ValidationError as report:
        mistake = report.errors()[0]
        place = ".".join(map(str, mistake["loc"]))
        raise InputError(
            f"In an event of the kind '{sent.kind}', {place} is wrong: {mistake['msg']}."
        ) from None


def _check_may_write(run: Run, plan: RunSpec) -> None:
    """Any member may add to a study, but only its author to a program's run."""
    person = current_person()
    if run.owner not in ("sender", "study"):
        raise InputError(
            f"Run {run.id} was not started from elsewhere, so nothing can be sent to it.", "resume"
        )
    if not plan.driver and person.role != "admin" and person.name != run.author:
        raise InputError(f"Only {run.author} or an admin can add to run {run.id}.", "resume")


def _numbered(trial: Trial, count: int, plan: RunSpec) -> Trial:
    """The trial as the next of a run that has `count`. A study's trials are numbered as they arrive."""
    if not plan.driver and trial.number != count:
        raise ConflictError(
            f"The run's next trial is {count}, not {trial.number}. Another program may be running it."
        )
    needed = [trial.score, *(trial.values.get(name) for name in plan.objectives if plan.goal.has_several)]
    if trial.state == "complete" and not all(isinstance(v, int | float) and math.isfinite(v) for v in needed):
        raise InputError("A complete trial needs a finite score, and a value for each of several objectives.")
    if trial.members or trial.guide_scores:
        raise InputError("A function's trial has no members and no guide scores.")
    return replace(trial, number=count)
