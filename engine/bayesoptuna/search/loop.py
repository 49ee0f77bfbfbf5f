"""The search loop: ask, evaluate, tell, record."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.common.formatting import pluralize
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import CurvePoints
from bayesoptuna.core.lifecycle import Ending
from bayesoptuna.core.steering import Budget
from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.core.trial import Curve, Trial
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.deadline import Deadline, Overheads
from bayesoptuna.search.ensembling import Ensembler
from bayesoptuna.search.execution.base import Executor
from bayesoptuna.search.prefetch import Prefetcher
from bayesoptuna.search.progress import ProgressRecorder
from bayesoptuna.search.proposer import Proposer
from bayesoptuna.search.running_trial import RunningTrial
from bayesoptuna.space import Floats

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class _Asked:
    suggestion: Suggestion
    propose_seconds: float
    # None for an ensemble, which is scored once the trials before it have been recorded.
    outcome: RunningTrial[Any] | Trial | None


class SearchLoop:
    """Runs trials until the budget is spent or the run is stopped.

    Results are recorded in trial order, so neither the number of workers nor their speed changes the trials. A
    journal that already has trials is resumed. `replay` is an earlier run to repeat: its length and its time-outs
    take the place of the clock. `rescore` may change a trial's reported scores, given its predictions for each fold.
    """

    def __init__(
        self,
        context: RunContext,
        executor: Executor[Any],
        task_count: int,
        hints: ObjectiveHints,
        replay: Sequence[Trial] = (),
        ensembler: Ensembler | None = None,
        overheads: Overheads | None = None,
        rescore: Callable[[Trial, Sequence[Floats]], Trial] = lambda trial, _predictions: trial,
    ) -> None:
        self._ensembler, self._rescore = ensembler, rescore
        self._context, journal = context, context.journal
        self._journal = journal
        self._history = journal.history
        self._settings = journal.history.plan.config
        self._replayed = len(replay)
        self._executor = executor
        self._task_count = task_count
        self._proposer = Proposer(journal, hints, ensembler, replay)
        self._known = {trial.number: trial for trial in replay if trial.failure not in (None, "error")}
        self._known |= {trial.number: trial for trial in self._history.trials}
        self._cuts = {trial.number: trial.cut_after for trial in replay if trial.cut_after}
        self._in_flight: deque[_Asked] = deque()
        self._prefetcher = Prefetcher()
        self._told = self._given_up = 0
        # The warm states of the best trials, by number. They only save time, so a resumed search does without.
        self._warm_states: dict[int, list[Any]] = {}
        # Likewise the models of those trials, and of the best ensemble's members.
        self.saved_models: dict[int, str] = {}
        self._exhausted = False
        # A function in this process holds up the loop, so another thread records its curve and takes requests meanwhile.
        self._curve_thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self.deadline = Deadline(
            self._history, executor.queued_seconds, overheads or Overheads(), ensembler, bool(replay)
        )
        self._progress = ProgressRecorder(journal, self.deadline.clock)

    def run(self) -> Ending:
        try:
            ending = self._loop()
        except KeyboardInterrupt:
            ending = "stopped"
        finally:
            self._curve_thread.shutdown(cancel_futures=True)
            for asked in self._in_flight:
                if isinstance(asked.outcome, RunningTrial):
                    asked.outcome.cancel()
            self._prefetcher.cancel()
            self._executor.hold(False)
        self._proposer.report_unused_priors()
        self._report(ending)
        self._add_last_ensemble(ending)
        return ending

    def _add_last_ensemble(self, ending: Ending) -> None:
        """A search that ends before its last trial is not left with trials that no ensemble has seen."""
        number, limit = len(self._history.trials), self._budget.n_trials
        if self._ensembler is None or number == limit or number in self._history.steering.points:
            return
        if members := self.deadline.last_ensemble(ending == "stopped"):
            self._record(self._ensembler.score(number, members))

    def _loop(self) -> Ending:
        while True:
            with self._lock:
                self._take_steering()
                self._ask_ahead()
            self._prefetch()
            if not self._in_flight:
                return "complete"
            outcome = self._in_flight[0].outcome
            if isinstance(outcome, RunningTrial):
                if self._context.stop.is_set():
                    return "stopped"
                if not outcome.done.is_set():
                    if not self._must_give_up(outcome):
                        self._progress.note(self._told, outcome.share_done())
                        self._executor.wait(outcome.done, POLL_SECONDS)
                        continue
                    outcome.hurry()
                if not outcome.done.is_set():
                    if self._history.best and not self.deadline.has_time_for_other_trials():
                        return "complete"
                    outcome.time_out()
                    self._given_up += 1
            self._tell_first()
            if self._told < len(self._history.trials) or self._has_requested_point_pending():
                continue
            if self._out_of_patience():
                return "complete"
            if self._out_of_time():
                self._tell_finished()
                return "complete"

    def _tell_finished(self) -> None:
        """Record the trials that had finished while an earlier one was still running."""
        while self._in_flight and isinstance(outcome := self._in_flight[0].outcome, RunningTrial):
            if not outcome.done.is_set():
                return
            self._tell_first()
            if self._prefetcher:
                self._ask_ahead()

    @property
    def _asked(self) -> int:
        return self._told + len(self._in_flight)

    @property
    def _budget(self) -> Budget:
        return Budget(self._replayed, None) if self._replayed else self._history.steering.budget

    def _take_steering(self) -> None:
        self._deliver_requests()
        disk = self._context.disk
        reason = (disk.blocked_reason() if disk else "") or self._executor.blocked_reason()
        if reason or (self._history.steering.is_paused and not self._replayed):
            self._executor.hold(True)
            self._journal.lifecycle.pause(reason)
        elif self._history.status.state in ("paused", "queued"):
            self._executor.hold(False)
            self._journal.lifecycle.start()

    def _deliver_requests(self) -> None:
        if self._context.inbox:
            self._context.inbox.deliver(max(self._asked, len(self._history.trials)))
        stopped = self._history.steering.stopped_trials
        for number, asked in enumerate(self._in_flight, self._told):
            if isinstance(asked.outcome, RunningTrial) and number in stopped:
                asked.outcome.prune()

    def _note_curve(self, number: int, points: Curve) -> None:
        # Only a run in a workspace is watched. A worker may still report after the loop has ended.
        with suppress(RuntimeError):
            if self._context.run_id:
                self._curve_thread.submit(self._record_curve, number, points)

    def _record_curve(self, number: int, points: Curve) -> None:
        with self._lock:
            if number >= self._told:
                self._journal.record(CurvePoints(number, points))
                self._deliver_requests()
                if self._context.stop.is_set() and isinstance(
                    first := self._in_flight[0].outcome, RunningTrial
                ):
                    first.prune()

    def _ask_ahead(self) -> None:
        """Fill the window of trials in flight."""
        while len(self._in_flight) < (self._settings.parallel_trials or 1):
            number, limit = self._asked, self._budget.n_trials
            if limit is not None and number >= max(limit, len(self._history.trials)):
                return
            started = time.thread_time()
            suggestion = self._proposer.ask(number)
            seconds = time.thread_time() - started
            if suggestion is None:
                self._exhausted = not self._in_flight
                return
            outcome = self._known.get(number) or (
                None
                if suggestion.members
                else self._prefetcher.take(number, suggestion) or self._start(number, suggestion)
            )
            self._in_flight.append(_Asked(suggestion, seconds, outcome))

    def _prefetch(self) -> None:
        # A prefetched trial does not know its number yet, which a cut depends on.
        if self._asked >= len(self._history.trials) and not self._cuts:
            limit = self._budget.n_trials
            room = None if limit is None else max(0, limit - self._asked)
            self._prefetcher.expect(self._proposer.planned()[:room], self._asked, self._start)

    def _start(self, number: int, suggestion: Suggestion) -> RunningTrial[Any]:
        if count := self._cuts.get(number):
            suggestion = replace(
                suggestion, sweep={name: values[:count] for name, values in suggestion.sweep.items()}
            )
        timeout = None if self._replayed else self._settings.trial_timeout
        warm_states = () if suggestion.extends is None else self._warm_states.get(suggestion.extends, ())
        pruner = self._proposer.pruner_for(suggestion)
        return RunningTrial(
            self._executor,
            number,
            suggestion,
            self._task_count,
            timeout,
            pruner,
            warm_states,
            rival=self._proposer.rival_for(suggestion),
            trials_at_once=self._settings.parallel_trials or 1,
            curve_pruner=self._proposer.curve_pruner_for(suggestion),
            on_curve=partial(self._note_curve, number),
        )

    def _tell_first(self) -> None:
        with self._lock:
            self._tell(self._in_flight.popleft())

    def _tell(self, asked: _Asked) -> None:
        if asked.outcome is None:
            assert self._ensembler is not None
            trial = self._ensembler.score(self._told, asked.suggestion.members)
        elif isinstance(asked.outcome, Trial):
            trial = asked.outcome
            if trial.state == "failed":
                # A replayed trial holds its parameters as JSON has them.
                trial = replace(trial, params=asked.suggestion.params, proposed=asked.suggestion.params)
        else:
            trial = self._rescore(asked.outcome.trial(), asked.outcome.predictions())
            self._keep_for_later(trial.number, asked.outcome)
        if trial.number == len(self._history.trials):
            running = asked.outcome if isinstance(asked.outcome, RunningTrial) else None
            self._record(replace(trial, propose_seconds=asked.propose_seconds), running)
        self._proposer.tell(trial)
        self._told += 1

    def _keep_for_later(self, number: int, running: RunningTrial[Any]) -> None:
        """Keep what later trials or the final fit may use of this trial, and drop what they will not."""
        is_among_best, best = self._proposer.may_extend, self._history.best
        members = {member.trial for member in best.members} if best else set()
        self._warm_states = {n: kept for n, kept in self._warm_states.items() if is_among_best(n)}
        self._warm_states[number] = running.warm_states()
        self.saved_models = {n: m for n, m in self.saved_models.items() if is_among_best(n) or n in members}
        if model := running.saved_model():
            self.saved_models[number] = model

    def _record(self, trial: Trial, running: RunningTrial[Any] | None = None) -> None:
        self.deadline.charge(trial.compute_seconds)
        now = self.deadline.clock()
        self._journal.record(replace(trial, elapsed=now, span=running.span(now) if running else None))
        self.deadline.note_last_trial(running.builds_on if running else None)

    def _has_requested_point_pending(self) -> bool:
        return any(number >= self._told for number in self._history.steering.points)

    def _must_give_up(self, running: RunningTrial[Any]) -> bool:
        """Whether there is no time to wait for this trial. So that a short budget still gives an answer, the first
        one is given up only for another that is complete, or that has time to be.
        """
        # The first trial is only a quick one, so more rounds for the second are worth more than a refit of either.
        if self._told == self._task_count == 1 and self._may_skip_refit():
            spare = self.deadline.spare_without_refit(running.seconds_so_far())
        else:
            spare = self.deadline.spare_seconds(running.seconds_so_far(), running.builds_on)
        if spare > 0 or self._has_requested_point_pending():
            return False
        if self._history.best:
            return True
        later = [each.outcome for each in self._in_flight if isinstance(each.outcome, RunningTrial)][1:]
        return any(each.is_complete for each in later) or (
            any(not each.seconds_so_far() for each in later) and self.deadline.has_time_for_other_trials()
        )

    def _may_skip_refit(self) -> bool:
        """Whether both the first trial and the one that is running give a model that is ready to use."""
        return 0 in self.saved_models and self._proposer.may_run_late(self._in_flight[0].suggestion)

    def _out_of_time(self) -> bool:
        return self._told > self._given_up and self.deadline.spare_seconds() <= 0

    def _out_of_patience(self) -> bool:
        patience, best = self._settings.patience, self._history.best
        if best and self._history.plan.goal.has_several:
            best = self._history.front[-1]
        last_improvement = max(best.number + 1 if best else 0, self._history.steering.budget_set_at)
        return patience is not None and self._told - last_improvement >= patience

    def _report(self, ending: Ending) -> None:
        trials = self._history.trials
        done = pluralize(len(trials), "trial")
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
        advice = "Narrow the space to avoid these settings, or allow more time if they timed out."
        self._journal.record(Notice("failed_trials", message, advice))
