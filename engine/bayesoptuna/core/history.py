"""A run's state, built up from its events."""

from collections.abc import Iterable
from dataclasses import replace

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import (
    ENDED_STATES,
    Asked,
    Baselines,
    ChosenThreshold,
    Confirmation,
    CurvePoints,
    Event,
    FinalEstimate,
    FinalSample,
    HeldOut,
    Note,
    OuterFold,
    Progress,
    RunSpec,
    Shortlist,
    SpaceExpansion,
    StateChange,
)
from bayesoptuna.core.lifecycle import FIRST_STATE
from bayesoptuna.core.steering import Budget, More, Steer, Steering
from bayesoptuna.core.trial import DECISION, MEMBERS, Trial
from bayesoptuna.space import PIPELINE, Params, ParamSpec

# The codes of the notices that depend on which class the final model predicts.
OF_THE_DECISION = (
    *("threshold_tuned", "threshold_chosen", "threshold_after_test"),
    *("no_better_than_baseline", "gain_within_noise", "test_far_below"),
)


class History:
    """The state of a run after some of its events, the first of which is its plan."""

    plan: RunSpec
    steering: Steering

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self.trials: list[Trial] = []
        self.best: Trial | None = None
        self.front: list[Trial] = []
        # By id, the points that a study has handed out.
        self.asked: dict[int, Asked] = {}
        self.notices: list[Notice] = []
        self.opening_notices: list[Notice] = []
        self.shortlist: Shortlist | None = None
        self.expansions: list[SpaceExpansion] = []
        self.notes: list[Note] = []
        self.references: Baselines | None = None
        self.held_out: HeldOut | None = None
        self.confirmations: dict[int, Confirmation] = {}
        self.final_rows: int | None = None
        self.estimate: FinalEstimate | None = None
        self.outer_folds: dict[int, OuterFold] = {}
        self.chosen_threshold: ChosenThreshold | None = None
        # The latest threshold that was chosen, which also holds for the model after more trials.
        self.wanted_threshold: float | None = None
        # The latest reading of the search's clock.
        self.elapsed = 0.0
        self.status = FIRST_STATE
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        # Live points are only for the page, and the trial will hold its whole curve.
        self.events += [] if isinstance(event, CurvePoints) else [event]
        match event:
            case RunSpec():
                self.plan = event
                self.steering = Steering(Budget(event.config.n_trials, event.config.time_budget))
            case Trial():
                self.trials.append(event)
                self.best, self.elapsed = self.plan.goal.better_of(self.best, event), event.elapsed
                self.front = self.plan.goal.front_with(self.front, event)
            case Asked():
                self.asked[event.id] = event
            case Notice():
                self._add_notice(event)
            case StateChange():
                self._change_state(event)
            case Steer():
                self.steering.apply(event)
            case Shortlist():
                self.shortlist = event
            case SpaceExpansion():
                self.expansions.append(event)
            case Note():
                self.notes.append(event)
            case _:
                self._apply_to_ending(event)

    def _apply_to_ending(self, event: Event) -> None:
        match event:
            case Baselines():
                self.references = event
            case HeldOut():
                self.held_out = event
            case Confirmation():
                self.confirmations[event.number] = event
            case FinalSample():
                self.final_rows = event.rows
            case FinalEstimate():
                self.estimate = event
            case OuterFold():
                self.outer_folds[event.number] = event
            case ChosenThreshold():
                # The closing notices were about the model with the earlier threshold.
                self.chosen_threshold, self.wanted_threshold = event, event.threshold
                self.notices = [notice for notice in self.notices if notice.code not in OF_THE_DECISION]
            case Progress():
                self.elapsed = event.elapsed

    def without_rows(self) -> History:
        """A copy whose notices quote no cells, for users who may not see the table."""
        return History(event.without_cells() if isinstance(event, Notice) else event for event in self.events)

    def _add_notice(self, notice: Notice) -> None:
        self.notices.append(notice)
        if self.status.state == "queued":
            self.opening_notices.append(notice)

    def _change_state(self, status: StateChange) -> None:
        if self.has_ended and status.state not in ENDED_STATES:
            # The run is starting again, so its closing notices and test scores no longer hold.
            self.notices, self.held_out, self.final_rows = list(self.opening_notices), None, None
            self.estimate, self.outer_folds, self.chosen_threshold = None, {}, None
            self.steering.is_paused = False
        self.status = status

    def budget_with(self, more: More) -> Budget:
        """The budget after adding `more`. An ended search adds to what it has spent, and drops its other limit."""
        budget = Budget(None, None) if self.has_ended else self.steering.budget
        if more.unit == "trials":
            return Budget((budget.n_trials or len(self.trials)) + int(more.amount), budget.time_budget)
        spent = self.trials[-1].elapsed if self.trials else 0.0
        return Budget(budget.n_trials, (budget.time_budget or spent) + more.amount)

    @property
    def space(self) -> list[ParamSpec]:
        """The current search space, including any expansions."""
        return self.expansions[-1].space if self.expansions else self.plan.config.space or []

    @property
    def final(self) -> Trial | None:
        """The best trial as the final model has it: with any threshold that a person chose, and the scores at that."""
        if self.best is None or (chosen := self.chosen_threshold) is None:
            return self.best
        decision = replace(self.best.decision, threshold=chosen.threshold)
        return replace(self.best.rescored(chosen.fold_scores), decision=decision)

    @property
    def outer_scores(self) -> list[float]:
        """The scores of the nested searches that have ended."""
        return [fold.score for fold in self.outer_folds.values() if fold.score is not None]

    @property
    def has_ended(self) -> bool:
        return self.status.state in ENDED_STATES

    @property
    def needs_fresh_score(self) -> bool:
        """Whether the best trial could still be scored on fresh folds by someone other than the run's caller."""
        can_be_scored = self.plan.is_of_this_release and not self.plan.own_code
        return can_be_scored and self.best is not None and self.best.number not in self.confirmations

    def point_trials(self) -> list[Trial]:
        """The trials that are points of the space, with only their scores by the metric. Analyses use these."""
        return [replace(trial, guide_scores=[]) for trial in self.trials if not trial.members]

    def best_single(self, pipeline: str | None = None) -> Trial | None:
        """The best trial that is not an ensemble, of one pipeline if it is named."""
        singles = (trial for trial in self.plan.goal.ranked(self.trials) if not trial.members)
        return next((trial for trial in singles if pipeline in (None, trial.params.get(PIPELINE))), None)

    def runnable_params(self, trial: Trial) -> Params:
        """The parameters from which a trial's pipeline is built. An ensemble's include those of its members."""
        members = [(member, self.trials[member.trial].params) for member in trial.members]
        params = {MEMBERS: members} if members else trial.params
        return params | {DECISION: trial.decision} if trial.decision else params

    def confirmed(self) -> list[Confirmation]:
        """The successful confirmations, best first."""
        scored = [again for again in self.confirmations.values() if again.scores]
        return sorted(scored, key=lambda again: -self.plan.goal.sign * again.mean)
