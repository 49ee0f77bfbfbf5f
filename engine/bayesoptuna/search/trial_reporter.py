"""The `trial` that an objective gets, by which it reports its learning curve."""

import math
import time
from typing import SupportsFloat

from bayesoptuna.core.trial import Curve
from bayesoptuna.search.curve_pruning import CurvePruner, thinned
from bayesoptuna.search.execution.base import curve_listener, is_cancelled_check

# New points are passed on at most this often, and at most so many at a time.
SEND_SECONDS, POINTS_AT_ONCE = 0.1, 20


class TrialReporter:
    """Takes a running trial's intermediate values, and says whether the trial should end.

    `optimize` passes one to an objective that has a second argument called `trial`.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec, optimize
    >>> def loss(params, trial):
    ...     for epoch in range(1, 9):
    ...         trial.report(params["x"] + 1 / epoch, epoch)
    ...         if trial.should_prune():
    ...             return None
    ...     return params["x"] + 1 / epoch
    >>> result = optimize(loss, [ParamSpec("x", "float", 0, 1)], direction="minimize", engine="random")
    >>> len(result.best_trial.curve), sorted({trial.state for trial in result.trials})
    (8, ['complete', 'pruned'])
    """

    def __init__(self, pruner: CurvePruner | None) -> None:
        self.curve: Curve = []
        self.was_told_to_prune = False
        self._pruner = pruner
        # The objective may report from a thread of its own, which has another context.
        self._send, self._is_stop_requested = curve_listener.get(), is_cancelled_check.get()
        self._step = -math.inf
        # For the pruner, the best signed value so far at each step.
        self._bests: Curve = []
        self._sent, self._next_send = 0, 0.0
        self._is_stopped = self.has_diverged = False

    def report(self, value: SupportsFloat, step: SupportsFloat) -> None:
        """Add a point to the trial's learning curve.

        Parameters
        ----------
        value : float
            The score so far, in the search's direction. NaN or infinity means that the training has diverged.
        step : int or float
            The epoch, round or other measure of progress. One that is not above the last is ignored.

        Raises
        ------
        optuna.TrialPruned
            If a person stopped the trial before the last report, and the objective has gone on.
        """
        if self._is_stopped:
            from optuna import TrialPruned

            raise TrialPruned
        score, at = float(value), float(step)
        if not math.isfinite(at):
            raise ValueError(f"the step must be a finite number, not {step!r}")
        if at > self._step:
            self._step, self.has_diverged = at, not math.isfinite(score)
            if not self.has_diverged:
                self.curve.append((at, score))
                signed = score * (self._pruner.sign if self._pruner else 1)
                self._bests.append((at, max(signed, self._bests[-1][1]) if self._bests else signed))
        if self._sent < len(self.curve) and time.monotonic() >= self._next_send:
            self._send(thinned(self.curve[self._sent :], POINTS_AT_ONCE))
            self._sent, self._next_send = len(self.curve), time.monotonic() + SEND_SECONDS
        self._is_stopped = self._is_stop_requested()

    def should_prune(self) -> bool:
        """Say whether the objective should end now, by returning or by raising `optuna.TrialPruned`.

        Returns
        -------
        bool
            True if the curve is too far behind those of earlier trials, or a person has stopped the trial.
        """
        is_behind = self._pruner is not None and (
            self.has_diverged or (bool(self._bests) and self._pruner.should_stop(self._bests))
        )
        self.was_told_to_prune |= self._is_stopped or is_behind
        return self.was_told_to_prune
