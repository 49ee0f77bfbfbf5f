"""Steering a stored run from outside the process that carries it out."""

from typing import Literal

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_list
from bayesoptuna.core.prior import Prior
from bayesoptuna.core.steering import GivePrior, More, Request, TryPoint
from bayesoptuna.optimizers.encoding import UnitCubeEncoder
from bayesoptuna.optimizers.registry import engines_that_take_priors
from bayesoptuna.search.prior_check import check_prior
from bayesoptuna.space import PIPELINE, Params
from bayesoptuna.workspace.current_user import user_name
from bayesoptuna.workspace.store import Workspace, new_id

MAX_MORE = 1e9
NOT_IN_A_RACE = "This search is part of a comparison, which steering would make unfair."

RUN_BY_OPTUNA = "Optuna chooses the trials of this search, so it can only be stopped from here."


class SteeringClient:
    """Sends steering requests to one run. It checks each first, so that the search itself never meets a bad one."""

    def __init__(self, workspace: Workspace, run_id: str) -> None:
        self._workspace, self._run = workspace, workspace.run(run_id)
        if self._run.race_id:
            raise InputError(NOT_IN_A_RACE)
        plan = workspace.outline(run_id).plan
        if plan.driver == "optuna":
            raise InputError(RUN_BY_OPTUNA)
        if self._run.has_ended and plan.own_code:
            how = f"call it again with resume='{run_id}' and a larger budget"
            raise InputError(
                f"This search tunes your own code. To carry on, {'ask for a trial' if plan.driver else how}."
            )

    def send(self, request: Request) -> None:
        self._workspace.commands.send_steering(self._run.id, request, user_name())

    def give_prior(self, prior: Prior) -> GivePrior:
        """Check a prior and send it.

        The check runs in this process, so the answer does not wait for the running trial.
        """
        if self._run.engine not in (engines := engines_that_take_priors()):
            raise InputError(f"Only the engines {format_list(engines)} take priors.")
        given = check_prior(prior, new_id(), self._workspace.history(self._run.id))
        self.send(given)
        return given

    def try_point(self, params: Params) -> Params:
        """Request a trial at `params`, and return the full point.

        Missing parameters are those of the best trial with the same pipeline, or mid-range.
        """
        history = self._workspace.history(self._run.id)
        encoder = UnitCubeEncoder(history.space)
        middle = {spec.name: spec.decode(0.5) for spec in encoder.specs}
        best = history.best_single(params.get(PIPELINE))
        point = encoder.within(middle | (best.params if best else {}) | params)
        for spec in encoder.specs:
            if spec.name in params and spec.name not in point:
                raise InputError(f"That point has no {spec.name}, which is searched {spec.describe()}.")
        for trial in history.point_trials():
            if trial.state != "pruned" and encoder.key(trial.params) == encoder.key(point):
                outcome = "failed" if trial.score is None else f"scored {history.plan.in_words(trial.score)}"
                raise InputError(f"Trial {trial.number} had those parameters, and {outcome}.")
        with self._workspace.database.transaction():
            if self._workspace.commands.is_waiting(self._run.id, "stop"):
                raise InputError("The search is stopping. Ask for the point when it has ended.")
            if encoder.key(point) not in map(encoder.key, self._waiting_points()):
                self.send(TryPoint(point))
        return point

    def _waiting_points(self) -> list[Params]:
        """The points that have been asked for, and that the search will try without being asked again."""
        workspace, run = self._workspace, self._workspace.run(self._run.id)
        sent = [
            request for _, request, _ in workspace.commands.steering(run.id) if isinstance(request, TryPoint)
        ]
        taken = {} if run.has_ended else workspace.outline(run.id).steering.points
        return [
            *(each.params for each in sent),
            *(point for at, point in taken.items() if at >= run.trial_count),
        ]

    def add_budget(self, amount: object, unit: Literal["trials", "seconds"]) -> None:
        """Add to a running search's budget in that unit, or to what an ended search has spent."""
        run, is_trials = self._run, unit == "trials"
        if not isinstance(amount, int | float) or not 0 < amount <= MAX_MORE or (is_trials and amount % 1):
            raise InputError(f"Give a {'whole ' * is_trials}number of {unit} above 0.")
        if not run.has_ended and (run.n_trials if is_trials else run.time_budget) is None:
            raise InputError(f"This search has no limit on {unit} to raise.")
        self.send(More(amount, unit))
