"""The asking half of the loop: feeds the optimizer its results, and applies users' priors and requested points."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from bayesoptuna.common.formatting import format_list, format_settings
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import SpaceExpansion
from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.core.trial import Member, Trial
from bayesoptuna.optimizers.registry import create_optimizer
from bayesoptuna.search.curve_pruning import CurvePruner
from bayesoptuna.search.ensembling import ENSEMBLE_EVERY, Ensembler
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.observation import Observer
from bayesoptuna.search.prior_check import check_prior
from bayesoptuna.search.pruning import Pruner
from bayesoptuna.search.steer import apply_steering
from bayesoptuna.space import PIPELINE, ParamSpec

STALL_TRIALS = 20


class Proposer:
    """Proposes each trial of a search, reproducibly.

    Trial n is proposed from the trials up to n - `parallel_trials`, even if later ones are in by then. A search that
    ended and was given more trials therefore goes on as if it had never ended.
    """

    def __init__(
        self, journal: Journal, hints: ObjectiveHints, ensembler: Ensembler | None, replay: Sequence[Trial]
    ) -> None:
        self._journal, self._ensembler = journal, ensembler
        # Where the clock or a stop brought an ensemble about, only the record says so.
        self._recorded_members = [trial.members for trial in journal.history.trials or replay]
        # The optimizer never sees ensembles, so it numbers the trials differently. This gives the search's numbers.
        self._numbers: list[int] = []
        self._observed = 0
        self._history = journal.history
        self._settings = journal.history.plan.config
        self._optimizer = create_optimizer(self._settings, journal.record, hints)
        self._hints = hints
        self._expansions = 0
        self._last_improvement = 0
        self._observer = Observer(journal.history.plan.goal)
        self._top_trials = self._observer.top_trials
        takes_priors = "priors" in self._optimizer.own_settings
        self._planned = {
            f"planned-{place}": prior for place, prior in enumerate(self._settings.priors * takes_priors)
        }
        self._unobserved: deque[Trial] = deque()

    def tell(self, trial: Trial) -> None:
        self._unobserved.append(trial)

    def ask(self, number: int) -> Suggestion | None:
        """The suggestion for trial `number`, or None if no point is left or more results are needed first."""
        while self._observed <= number - (self._settings.parallel_trials or 1):
            self._observe_next()
        if self._has_stalled():
            self._expand_space(number)
        self._give_planned_priors(number)
        if members := self._ensemble_at(number):
            return Suggestion({}, members=members)
        suggestion = self._requested(number) or self._suggest(number)
        if suggestion is None:
            return None
        self._numbers.append(number)
        extends = None if suggestion.extends is None else self._numbers[suggestion.extends]
        return replace(suggestion, extends=extends)

    def _suggest(self, number: int) -> Suggestion | None:
        priors = self._history.steering.live_priors(number)
        while (suggestion := self._optimizer.suggest(priors)) is None and self._unobserved:
            self._observe_next()
        if suggestion is None and self._observed == number and self._expand_space(number):
            return self._suggest(number)
        return suggestion

    def _ensemble_at(self, number: int) -> list[Member]:
        if number < len(self._recorded_members):
            return self._recorded_members[number]
        # Two ensembles are never in flight together, since the second would not know of the first.
        period = ENSEMBLE_EVERY * math.ceil((self._settings.parallel_trials or 1) / ENSEMBLE_EVERY)
        if self._ensembler is None or (number + 1) % period or number in self._history.steering.points:
            return []
        self._ensembler.release(trials := self._history.trials[: self._observed])
        return self._ensembler.propose(trials)

    def planned(self) -> Sequence[Suggestion]:
        return self._optimizer.planned()

    def pruner_for(self, suggestion: Suggestion) -> Pruner | None:
        """The pruner for the trial that was just asked for, or None if it must run in full."""
        return self._top_trials.pruner() if self._may_prune(suggestion) else None

    def curve_pruner_for(self, suggestion: Suggestion) -> CurvePruner | None:
        return (
            self._observer.curves.pruner() if self._settings.early_stop and not suggestion.in_full else None
        )

    def rival_for(self, suggestion: Suggestion) -> Trial | None:
        """The trial that the one just asked for must come near on a sample of the rows, if there is one."""
        is_compared = self._hints.has_sample and self._may_prune(suggestion) and suggestion.extends is None
        return self._top_trials.best if is_compared else None

    def may_run_late(self, suggestion: Suggestion) -> bool:
        pipeline = suggestion.params.get(PIPELINE) if self._hints.branches else None
        return (self._hints.branch(pipeline) if pipeline else self._hints).may_run_late

    def _may_prune(self, suggestion: Suggestion) -> bool:
        is_spared = self._optimizer.spares_cheap_trials and self._top_trials.are_nearly_free()
        return bool(self._settings.early_stop) and not (is_spared or suggestion.in_full)

    def report_unused_priors(self) -> None:
        for prior in self._planned.values():
            if prior.at_trial >= len(self._history.trials):
                message = f"The search ended before the trial at which a prior is given ({prior.describe()})."
                advice = "Trials are counted from 0. Lower its `at_trial`, or search for longer."
                self._journal.record(Notice("prior_too_late", message, advice))

    def may_extend(self, number: int) -> bool:
        """Whether a later trial might extend this one's prefix, so that its warm state is worth keeping."""
        return number >= self._observed or number in self._top_trials

    def _observe_next(self) -> None:
        trial = self._unobserved.popleft()
        self._observed += 1
        if trial.members:
            return
        self._optimizer.update(self._observer.observe(trial))
        if self._top_trials.best is trial:
            self._last_improvement = max(self._last_improvement, self._observed)

    def _has_stalled(self) -> bool:
        pipelines = _pipelines(self._optimizer.encoder.specs) if self._hints.branches else []
        return bool(pipelines) and self._observed - self._last_improvement >= max(
            STALL_TRIALS, 2 * len(pipelines)
        )

    def _expand_space(self, number: int) -> bool:
        """Move to an optimizer of the next larger space, keeping all trials.

        Returns False if there is no larger one.
        """
        space, narrow = self._hints.wider(self._expansions + 1), self._optimizer
        if space is None:
            return False
        self._expansions, self._last_improvement = self._expansions + 1, number
        settings = self._settings.model_copy(
            update={"space": space, "seed": (self._settings.seed + self._expansions) % 2**32}
        )
        self._optimizer = create_optimizer(settings, self._journal.record, self._hints)
        self._optimizer.inherit(narrow)
        added = _pipelines(space)[len(_pipelines(narrow.encoder.specs)) :]
        if len(self._history.expansions) < self._expansions:
            self._journal.record(SpaceExpansion(number, added, space))
        self._journal.record(
            Notice(
                "widened",
                f"The search had stalled or run out of points, so at trial {number} it added {format_list(added, 20)}.",
            )
        )
        return True

    def _give_planned_priors(self, number: int) -> None:
        given = self._history.steering.priors
        for prior_id, prior in self._planned.items():
            if prior.at_trial != number:
                continue
            if prior_id not in given:
                apply_steering(
                    self._journal, check_prior(prior, prior_id, self._history, self._observed), number
                )
            if given[prior_id].start is None:
                message = (
                    f"The prior ({prior.describe()}) was rejected. {given[prior_id].given.verdict.reason}"
                )
                self._journal.record(Notice("prior_rejected", message, "Set its `force` to use it anyway."))

    def _requested(self, number: int) -> Suggestion | None:
        if number not in self._history.steering.points:
            return None
        params = self._optimizer.encoder.within(self._history.steering.points[number])
        earlier = self._optimizer.unpruned_trial_with(params)
        if earlier is None:
            return self._optimizer.adopt(params)
        earlier = self._numbers[earlier]
        message = (
            f"The point {format_settings(params)} was not tried again, since it is that of trial {earlier}."
        )
        self._journal.record(Notice("point_already_tried", message))
        return None


def _pipelines(space: Sequence[ParamSpec]) -> list[str]:
    return [choice for spec in space if spec.name == PIPELINE for choice in spec.choices]
