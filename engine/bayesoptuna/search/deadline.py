"""Keeps a search within its time budget, which must also cover the final fit."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Member
from bayesoptuna.search.ensembling import Ensembler
from bayesoptuna.search.fit_times import FitTimes

# After a trial whose final fit would take this share of the budget, the last ensemble's members are chosen anew.
NOTABLE_SHARE = 0.01
# A trial that is too slow ends the search, unless this share of the budget is left for others.
USEFUL_SHARE = 0.2
# The last ensemble may overrun the budget by this share of it. After a stop, it may take this many seconds.
OVERRUN_SHARE, SECONDS_AFTER_A_STOP = 0.03, 3.0
# Someone who has waited long will wait this share of that time for the model.
SHARE_AFTER_A_STOP = 0.1
# Restoring and testing a saved model takes about this share of its trial's time.
RESTORING_SHARE = 0.2


@dataclass(frozen=True)
class Overheads:
    """What a search takes besides its trials.

    `before` is the seconds that it has taken when the loop begins. `after` estimates the least seconds of the final
    fit, from those that each trial in the final model took. `wanted` also takes what `before` leaves of the time budget,
    and may ask for more.
    """

    before: float = 0.0
    after: Callable[[Sequence[float]], float] = lambda _trial_seconds: 0.0
    wanted: Callable[[Sequence[float], float], float] = lambda _trial_seconds, _budget: 0.0


class Deadline:
    """The search's clock, which leaves out the time in a queue or a pause. A replay has no time budget."""

    def __init__(
        self,
        history: History,
        queued_seconds: Callable[[], float],
        overheads: Overheads,
        ensembler: Ensembler | None,
        is_replay: bool,
    ) -> None:
        self._history, self._queued_seconds, self._ensembler = history, queued_seconds, ensembler
        self._is_replay, self._is_wall = is_replay, history.plan.config.clock == "wall"
        self._overheads = overheads if self._is_wall else Overheads()
        self._earlier = history.trials[-1].elapsed if history.trials else 0.0
        self._zero = time.monotonic() - queued_seconds() - self._earlier - overheads.before
        self._compute_seconds = sum(trial.compute_seconds for trial in history.trials)
        self._likely: Sequence[Member] = ()
        self._fit_times = FitTimes(history.trials)

    def clock(self) -> float:
        return (
            time.monotonic() - self._queued_seconds() - self._zero if self._is_wall else self._compute_seconds
        )

    def charge(self, compute_seconds: float) -> None:
        self._compute_seconds += compute_seconds

    def note_last_trial(self, builds_on: int | None = None) -> None:
        """Find out whether the trial that was just recorded would join the last ensemble."""
        trial = self._history.trials[-1]
        self._fit_times.add(trial, builds_on)
        cost = self._overheads.after([self._fit_times.of(trial.number)]) - self._overheads.after([])
        if trial.members:
            self._likely = ()
        elif self._ensembler and trial.state == "complete" and cost > NOTABLE_SHARE * self._budget:
            self._likely = self._ensembler.propose(self._history.trials)

    def spare_seconds(self, running_seconds: float = 0.0, builds_on: int | None = None) -> float:
        """What the final fit would leave of the budget. A trial that has run so long might yet be the one to fit."""
        if self._budget == math.inf:
            return math.inf
        running_seconds += 0.0 if builds_on is None else self._fit_times.of(builds_on)
        reserve = max(
            self._finishing(self._likely), self._finishing(), self._overheads.after([running_seconds])
        )
        if self._earlier:
            # Time that a person adds goes to trials too, however slow the final fit is.
            reserve = min(reserve, max(0.0, self._budget - self._earlier) / 2)
        return self._budget - self.clock() - reserve

    def spare_without_refit(self, running_seconds: float) -> float:
        """What would be left of the budget if the running trial's own model became the final one."""
        return self._budget - self.clock() - self._overheads.after([RESTORING_SHARE * running_seconds])

    def seconds_for_final_fit(self, is_stopped: bool) -> float:
        if is_stopped:
            return max(SECONDS_AFTER_A_STOP, SHARE_AFTER_A_STOP * self.clock())
        return self._budget - self.clock() if self._is_wall else math.inf

    def trial_seconds(self, members: Sequence[Member] = ()) -> list[float]:
        """The time that each trial in an ensemble took, or else each one in the best trial."""
        return list(map(self._fit_times.of, self.parts(members)))

    def has_time_for_other_trials(self) -> bool:
        return self.spare_seconds() > USEFUL_SHARE * self._budget

    def last_ensemble(self, is_stopped: bool) -> list[Member]:
        """The best ensemble that can be fitted in the time left. Its slowest members are left out until it can."""
        self._likely, trials = (), self._history.trials
        left = SECONDS_AFTER_A_STOP if is_stopped else (1 + OVERRUN_SHARE) * self._budget - self.clock()
        needed = self.parts()
        while self._ensembler and (members := self._ensembler.propose(trials)):
            optional = set(self.parts(members)) - set(needed)
            if not optional or self._finishing(members) <= max(left, self._finishing()):
                return members
            slowest = max(optional, key=self._fit_times.of)
            trials = [trial for trial in trials if trial.number != slowest]
        return []

    @property
    def _budget(self) -> float:
        whole = math.inf if self._is_replay else self._history.steering.budget.time_budget or math.inf
        return whole / self._history.plan.config.searches

    def parts(self, members: Sequence[Member] = ()) -> list[int]:
        """The numbers of the trials that make up an ensemble, or else the best trial."""
        best = self._history.best
        return [member.trial for member in members or best.members] or [best.number] if best else []

    def _finishing(self, members: Sequence[Member] = ()) -> float:
        seconds = self.trial_seconds(members)
        left = self._budget - self._overheads.before
        return max(self._overheads.after(seconds), self._overheads.wanted(seconds, left))
