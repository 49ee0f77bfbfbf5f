"""Ask and tell: a search whose loop belongs to the caller."""

import hashlib
import math
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from bayesoptuna.api.callers_run import Folder
from bayesoptuna.automl.result import Result
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list
from bayesoptuna.common.signals import ctrl_c_deferred
from bayesoptuna.core.config import StudySettings
from bayesoptuna.core.events import Asked, Event, RunSpec, StateChange
from bayesoptuna.core.goal import Directions, Goal
from bayesoptuna.core.history import History
from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.encoding import UnitCubeEncoder
from bayesoptuna.optimizers.registry import check_takes_several_objectives, find_engine, resolve_settings
from bayesoptuna.search.function_objective import score_and_values
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.resume import resumable_plan, with_own_values
from bayesoptuna.search.steer import apply_steering
from bayesoptuna.search.study_proposal import propose
from bayesoptuna.space import Params, ParamSpec, storable
from bayesoptuna.workspace.remote.client import retried
from bayesoptuna.workspace.remote.messages import MOST_EVENTS, Batch, ConflictError, Reply, SentEvent
from bayesoptuna.workspace.remote.outbox import open_store
from bayesoptuna.workspace.store import new_id

# How long a call waits for a server that is away.
PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class AskedTrial:
    """A point that a `Study` has handed out.

    Attributes
    ----------
    id : int
        The point's place in the order of asking, from 0. `tell` takes it in place of this object.
    params : dict
        The parameter values to try.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec, Study
    >>> Study([ParamSpec("n", "int", 3, 3)]).ask()
    AskedTrial(id=0, params={'n': 3})
    """

    id: int
    params: Params


class Study:
    """A search in which you ask for points, try them in your own way, and tell the results in any order.

    Parameters
    ----------
    space : sequence of ParamSpec
        The parameters to search.
    direction : {"maximize", "minimize"} or dict, default="maximize"
        As for `optimize`. With a dict, each result is a dict too.
    engine : str, default="auto"
        "auto", "optuna", "bayes_gp", "genetic", "random" or "grid".
    seed : int, default=0
        The seed for the engine.
    workspace : str or path-like, default=None
        A workspace folder, or a server's address. The study is kept there and shown live in its dashboard.
    name : str, default=None
        The study's name in the workspace. If a study there was made with this name, this is that study.
    resume : str, default=None
        The `run_id` of a study in `workspace`, to go on with it whatever its name.

    Raises
    ------
    InputError
        If there is a mistake in the settings, or they differ from those of the stored study.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec, Study
    >>> study = Study([ParamSpec("celsius", "int", 20, 80, step=5)], direction="maximize")
    >>> study.add({"celsius": 40}, 0.61)
    >>> for _ in range(4):
    ...     batch = [study.ask(), study.ask()]
    ...     for trial in reversed(batch):
    ...         study.tell(trial, 1 - abs(trial.params["celsius"] - 55) / 40)
    >>> study.result().best_params
    {'celsius': 55}
    """

    def __init__(
        self,
        space: Sequence[ParamSpec],
        direction: Directions = "maximize",
        engine: str = "auto",
        seed: int = 0,
        workspace: Folder | None = None,
        name: str | None = None,
        resume: str | None = None,
    ) -> None:
        self._plan = _plan(space, Goal.of(direction), engine, seed)
        self._store = None if workspace is None else open_store(workspace)
        self._name, self._lock = name or "study", threading.Lock()
        self._history, self._cursor = History(), 0
        named_id = name and hashlib.sha256(f"study {name}".encode()).hexdigest()[:10]
        self.run_id = (resume or named_id or new_id()) if self._store else None
        if resume and not (self._store and self._store.events(resume)[0]):
            raise InputError(f"To resume '{resume}', give the workspace that holds it.", "resume")
        self._refresh()
        if not self._history.events:
            self._commit([self._plan, StateChange("running")])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    @property
    def pending(self) -> list[AskedTrial]:
        """The trials that have been asked for and not yet told, by any process."""
        with self._lock:
            self._refresh()
            return [AskedTrial(each.id, dict(each.params)) for each in self._waiting()]

    def ask(self) -> AskedTrial:
        """Hand out the next point to try. It keeps away from those that are still out.

        Returns
        -------
        AskedTrial
            The point's `params`, and its `id`.

        Raises
        ------
        InputError
            If every point of the space has been handed out.
        """
        with self._lock:
            while True:
                # Another process may take the same id first.
                with suppress(ConflictError):
                    return self._ask()

    def tell(self, trial: AskedTrial | int, value: float | Mapping[str, Any] | None) -> None:
        """Record a trial's result.

        Parameters
        ----------
        trial : AskedTrial or int
            What `ask` returned, or its `id`.
        value : float, dict or None
            The score, or a dict of values. None or NaN records the trial as failed.

        Raises
        ------
        InputError
            If there is no such trial, or it has been told another result.
        """
        wanted = trial.id if isinstance(trial, AskedTrial) else trial
        with self._lock:
            self._refresh()
            asked = self._history.asked.get(wanted)
            if asked is None or (
                isinstance(trial, AskedTrial) and storable(asked.params) != storable(trial.params)
            ):
                raise InputError(f"This study has not handed out {trial!r}.", "trial")
            told = self._trial(asked, value)
            if asked in self._waiting():
                self._commit([told])
            recorded = next(each for each in self._history.trials if each.id == wanted)
            if (recorded.score, recorded.values) != (told.score, told.values):
                raise InputError(f"Trial {wanted} has been told another result already.", "trial")

    def add(self, params: Mapping[str, Any], value: float | Mapping[str, Any] | None) -> None:
        """Record a result that you already have.

        Parameters
        ----------
        params : dict
            A value within the space for each active parameter.
        value : float, dict or None
            As for `tell`.

        Raises
        ------
        InputError
            If a parameter is missing, unknown or outside the space.
        """
        encoder = UnitCubeEncoder(self._plan.config.space or [])
        point = encoder.within(dict(params))
        if missing := [
            spec.name for spec in encoder.specs if spec.is_active(point) and spec.name not in point
        ]:
            raise InputError(f"The point has no value for {format_list(missing)}.", "params")
        with self._lock:
            while True:
                self._refresh()
                asked = Asked(len(self._history.asked), point, time.time())
                with suppress(ConflictError):
                    return self._commit([asked, self._trial(asked, value)])

    def result(self) -> Result:
        """Return the trials so far. If none is out, the dashboard shows the study as complete until the next `ask`.

        Returns
        -------
        Result
            The trials in the order in which they were told, and the best of them.
        """
        with self._lock:
            self._refresh()
            if not self._waiting() and not self._history.has_ended:
                self._commit([StateChange("complete")])
            return Result(History(self._history.events), run_id=self.run_id)

    def _ask(self) -> AskedTrial:
        # In this order, a command that another process has just taken comes with a conflict.
        self._refresh()
        commands = self._exchange([]).steering[: MOST_EVENTS // 2]
        # The steering counts only if the point is recorded with it.
        draft, number = Journal(self._history.events), len(self._history.asked)
        for _, request, author in commands:
            apply_steering(draft, request, number, author)
        suggestion = self._suggestion(draft.history, number)
        asked = Asked(number, suggestion.params, time.time(), suggestion.prior)
        steering = draft.history.steering.log[len(self._history.steering.log) :]
        self._commit([*steering, asked], commands[-1][0] if commands else 0)
        return AskedTrial(number, dict(asked.params))

    def _suggestion(self, history: History, number: int) -> Suggestion:
        plan, steering = self._plan, history.steering
        if number in steering.points:
            return Suggestion(UnitCubeEncoder(history.space).within(steering.points[number]))
        waiting = [each.params for each in self._waiting()]
        found = propose(plan.config, plan.goal, history.trials, waiting, number, steering.live_priors(number))
        if found is None:
            raise InputError(
                "Every point of the space has been handed out; widen it to search further.", "space"
            )
        return found

    def _trial(self, asked: Asked, value: Any) -> Trial:
        try:
            score, values = (math.nan, {}) if value is None else score_and_values(value, self._plan.goal)
        except TypeError as error:
            raise InputError(f"That result cannot be told: {error}.", "value") from None
        if len(values) > 1 and not self._plan.objectives:
            raise InputError("To tell several values, name the one to optimise in `direction`.", "direction")
        first, is_scored = self._history.asked.get(0, asked).at, math.isfinite(score)
        began, now = max(0.0, asked.at - first), max(0.0, time.time() - first)
        return Trial(
            len(self._history.trials),
            "complete" if is_scored else "failed",
            asked.params,
            score if is_scored else None,
            [score] * is_scored,
            None if is_scored else f"It was told {value!r:.200}.",
            None if is_scored else "error",
            proposed=asked.params,
            prior=asked.prior,
            work=float(is_scored),
            wall_seconds=max(0.0, now - began),
            elapsed=now,
            span=(began, now),
            values=values,
            id=asked.id,
        )

    def _waiting(self) -> list[Asked]:
        told = {trial.id for trial in self._history.trials}
        return [each for each in self._history.asked.values() if each.id not in told]

    def _commit(self, events: Sequence[Event], applied: int = 0) -> None:
        if self._store is None:
            for event in events:
                self._history.apply(event)
        self._exchange(events, applied)
        self._refresh()

    def _exchange(self, events: Sequence[Event], applied: int = 0) -> Reply:
        if not (self._store and self.run_id):
            return Reply()
        batch = Batch(
            writer=new_id(), events=list(map(SentEvent.of, events)), name=self._name, applied=applied
        )
        return retried(partial(self._store.exchange, self.run_id, batch), PATIENCE_SECONDS)

    def _refresh(self) -> None:
        """Take in what has been added to the stored study, by this process or another."""
        if not (self._store and self.run_id):
            return
        events, cursor = retried(partial(self._store.events, self.run_id, self._cursor), PATIENCE_SECONDS)
        if events and not self._cursor:
            resumable_plan(cast(RunSpec, events[0]), self._plan)
        with ctrl_c_deferred():
            for event in with_own_values(events, self._plan):
                self._history.apply(event)
            self._cursor = cursor


def _plan(space: Sequence[ParamSpec], goal: Goal, engine: str, seed: int) -> RunSpec:
    optimizer = find_engine(engine).optimizer_class()
    if not optimizer.can_be_restored or "points" in optimizer.own_settings:
        raise InputError(f"A study cannot use the engine '{engine}'; use `optimize` for that.", "engine")
    config, _ = resolve_settings(StudySettings(space=list(space), engine=engine, seed=seed, driver="study"))
    if goal.has_several:
        check_takes_several_objectives(config)
    return RunSpec.of_function(config.replace(n_trials=None, early_stop=False), goal)
