"""The one loop: ask, evaluate, tell, record."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from bayesoptuna.errors import SearchFailedError
from bayesoptuna.evaluation.attempt import Attempt, measuring
from bayesoptuna.evaluation.early_stopping import Leaders
from bayesoptuna.evaluation.jobs import Lane
from bayesoptuna.guide import Guide, Suggestion
from bayesoptuna.journal import Journal
from bayesoptuna.notice import Notice
from bayesoptuna.observing import observe
from bayesoptuna.optimizers.engines import create_optimizer
from bayesoptuna.space import Params
from bayesoptuna.text import counted
from bayesoptuna.trial import Trial

Ending = Literal["complete", "stopped"]
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class _Asked:
    params: Params
    propose_seconds: float
    outcome: Attempt | Trial


class Search:
    """Trial n is proposed from trials up to n - `parallel_trials`, and results are told in trial order.

    So neither the number of workers nor their speed changes the trials. A journal that already has
    trials is resumed. `replay` is an earlier run to repeat: its length and its time-outs take the place
    of the clock.
    """

    def __init__(
        self, journal: Journal, lane: Lane, task_count: int, guide: Guide, replay: Sequence[Trial] = ()
    ) -> None:
        self._journal = journal
        self._history = journal.history
        self._settings = journal.history.plan.config
        if replay:
            self._settings = self._settings.model_copy(update={"time_budget": None, "trial_timeout": None})
        self._trial_limit = len(replay) or self._settings.n_trials
        self._lane = lane
        self._task_count = task_count
        self._optimizer = create_optimizer(self._settings, journal.record, guide)
        self._leaders = Leaders()
        self._known = {trial.number: trial for trial in replay if trial.failure in ("timeout", "crash")}
        self._known |= {trial.number: trial for trial in self._history.trials}
        self._in_flight: deque[_Asked] = deque()
        self._told = 0
        # Of the leading trials. They only save time, so a resumed search does without.
        self._carries: dict[int, list[Any]] = {}
        self._compute_seconds = sum(trial.compute_seconds for trial in self._history.trials)
        self._exhausted = False
        earlier_seconds = self._history.trials[-1].elapsed if self._history.trials else 0.0
        self._clock_zero = time.monotonic() - lane.queued_seconds() - earlier_seconds

    def run(self) -> Ending:
        try:
            ending = self._loop()
        except KeyboardInterrupt:
            ending = "stopped"
        finally:
            for asked in self._in_flight:
                if isinstance(asked.outcome, Attempt):
                    asked.outcome.cancel()
        self._report(ending)
        return ending

    def _loop(self) -> Ending:
        while self._ask_ahead():
            outcome = self._in_flight[0].outcome
            while isinstance(outcome, Attempt):
                if self._journal.stop_requested():
                    return "stopped"
                if outcome.done.is_set():
                    break
                if self._out_of_time():
                    return "complete"
                self._lane.wait(outcome.done, POLL_SECONDS)
            self._tell(self._in_flight.popleft())
            if self._told == len(self._history.trials) and (self._out_of_time() or self._out_of_patience()):
                break
        return "complete"

    def _ask_ahead(self) -> bool:
        """Fill the window of trials in flight, and say whether there are any."""
        while len(self._in_flight) < (self._settings.parallel_trials or 1):
            number = self._told + len(self._in_flight)
            if number == self._trial_limit:
                break
            started = time.thread_time()
            suggestion = self._optimizer.suggest()
            seconds = time.thread_time() - started
            if suggestion is None:
                self._exhausted = not self._in_flight
                break
            outcome = self._known.get(number) or self._start(number, suggestion)
            self._in_flight.append(_Asked(suggestion.params, seconds, outcome))
        return bool(self._in_flight)

    def _start(self, number: int, suggestion: Suggestion) -> Attempt:
        start = partial(
            Attempt, self._lane, number, suggestion, self._task_count, self._settings.trial_timeout
        )
        if suggestion.finishes is not None:
            return start(known=self._history.trials[suggestion.finishes].fold_scores)
        is_spared = self._optimizer.spares_cheap_trials and self._leaders.are_nearly_free()
        carries = [] if suggestion.extends is None else self._carries.get(suggestion.extends, [])
        return start(
            self._leaders.rule() if self._settings.early_stop and not is_spared else None,
            call_for=partial(measuring, carries=carries),
        )

    def _tell(self, asked: _Asked) -> None:
        if isinstance(asked.outcome, Trial):
            trial = asked.outcome
            if trial.state == "failed":
                # A replayed trial holds its parameters as JSON has them.
                trial = replace(trial, params=asked.params, proposed=asked.params)
        else:
            trial = asked.outcome.trial()
            self._carries[trial.number] = asked.outcome.carries()
        if trial.number == len(self._history.trials):
            trial = replace(trial, propose_seconds=asked.propose_seconds)
            self._compute_seconds += trial.compute_seconds
            self._journal.record(replace(trial, elapsed=self._clock()))
        self._optimizer.update(observe(trial, self._history.plan.sign, self._leaders))
        self._carries = {n: found for n, found in self._carries.items() if n in self._leaders}
        self._told += 1

    def _clock(self) -> float:
        if self._settings.clock == "compute":
            return self._compute_seconds
        return time.monotonic() - self._lane.queued_seconds() - self._clock_zero

    def _out_of_time(self) -> bool:
        """The first trial may always finish, so that a short budget still gives an answer."""
        budget = self._settings.time_budget
        return budget is not None and self._told > 0 and self._clock() >= budget

    def _out_of_patience(self) -> bool:
        patience, best = self._settings.patience, self._history.best
        return patience is not None and self._told - (best.number + 1 if best else 0) >= patience

    def _report(self, ending: Ending) -> None:
        trials = self._history.trials
        done = counted(len(trials), "trial")
        if ending == "stopped":
            self._journal.record(Notice("stopped", f"The search was stopped after {done}."))
        elif self._out_of_patience():
            message = f"The search ended after {done}, since the last {self._settings.patience} brought no improvement."
            self._journal.record(Notice("no_improvement", message, "Raise `patience` to search longer."))
        elif self._exhausted:
            message = f"Every point was tried, so the search ended after {done}."
            self._journal.record(Notice("space_exhausted", message, "Widen the space to search further."))
        errors = Counter(trial.error for trial in trials if trial.state == "failed")
        if not errors:
            return
        error, count = errors.most_common(1)[0]
        if self._history.best is None and ending != "stopped":
            raise SearchFailedError(f"Every trial failed. The commonest error ({count} of {done}): {error}")
        message = f"{errors.total():,} of {done} failed. The commonest error ({count:,} of them): {error}"
        advice = "Narrow the space to avoid these settings, or raise trial_timeout if they timed out."
        self._journal.record(Notice("failed_trials", message, advice))
