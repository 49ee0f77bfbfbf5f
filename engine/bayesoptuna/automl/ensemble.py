"""Ensemble selection (Caruana and others, 2004): a weighted mean of trials, chosen on their out-of-fold predictions."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from bayesoptuna.automl.fold_scoring import weighted_mean
from bayesoptuna.automl.out_of_fold import OutOfFold
from bayesoptuna.automl.trial_decider import TrialDecider
from bayesoptuna.core.goal import Goal
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import ENSEMBLE, MEMBERS, Member, Trial
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.space import PIPELINE, Floats

# Each step adds one trial, which may be added again. More steps bring small members that cost more than they give.
STEPS = 10
# Besides these, the best trial of each pipeline is a candidate, since unlike members help most.
TOP_CANDIDATES = 20
# An ensemble must lower the best loss so far by this share.
LEAST_GAIN = 1e-4


class GreedyEnsembler:
    def __init__(
        self, decider: TrialDecider, history: History, predictions: OutOfFold, pipelines: PipelineSpace
    ) -> None:
        self._decider, self._scorer, self._history = decider, decider.scoring, history
        self._predictions, self._pipelines = predictions, pipelines

    def propose(self, trials: Sequence[Trial]) -> list[Member]:
        ranked = Goal().ranked(trials)
        candidates = {
            each.number: each for each in _candidates(ranked) if each.number in self._predictions.values
        }
        counts = self._select(candidates)
        if len(counts) < 2:
            return []
        members = [
            Member(number, round(count / counts.total(), 4), candidates[number].params[PIPELINE])
            for number, count in counts.most_common()
        ]
        best = Goal().reward(ranked[0])
        gain = fmean(self._scorer.by_fold(self._scorer.guide, self._mean(members))) - best
        return members if gain > LEAST_GAIN * abs(self._scorer.guide.loss(best)) else []

    def release(self, trials: Sequence[Trial]) -> None:
        # A trial that is no candidate now never will be. The best one may be an ensemble, and is needed at the end.
        ranked = Goal().ranked(trials)
        kept = {trial.number for trial in (*_candidates(ranked), *ranked[:1])}
        self._predictions.drop({trial.number for trial in trials} - kept)

    def score(self, number: int, members: Sequence[Member]) -> Trial:
        started, trials = time.thread_time(), self._history.trials
        described = (f"{member.weight:.0%} {member.pipeline} (trial {member.trial})" for member in members)
        params = {PIPELINE: ENSEMBLE, MEMBERS: ", ".join(described)}
        if any(member.trial not in self._predictions.values for member in members):
            return Trial(
                number,
                "failed",
                params,
                error="A member has no predictions.",
                failure="error",
                members=[*members],
            )
        values = self._mean(members)
        scores, guide_scores = (
            self._scorer.by_fold(each, values) for each in (self._scorer.metric, self._scorer.guide)
        )
        seconds = time.thread_time() - started
        trial = Trial(
            number,
            "complete",
            params,
            fmean(scores),
            scores,
            work=sum(trials[member.trial].work for member in members),
            cpu_seconds=seconds,
            wall_seconds=seconds,
            guide_scores=[] if guide_scores == scores else guide_scores,
            members=list(members),
            single_score=single.score if (single := self._history.best_single()) else None,
        )
        return self._decider.of_trial(trial, [values])

    def _select(self, candidates: Mapping[int, Trial]) -> Counter[int]:
        """How often each trial is chosen, up to the step at which the mean scored best, allowing for its cost."""
        values, chosen, merits = self._predictions.values, list[int](), list[float]()
        works = {
            n: self._pipelines.builder_for(each.params).prediction_work(each.params)
            for n, each in candidates.items()
        }
        total: Floats | float = 0.0
        for step in range(1, STEPS + 1) if candidates else ():
            trying = {
                number: self._scorer.merit(
                    self._scorer.pooled((total + values[number]) / step),
                    sum(works[member] for member in sorted({*chosen, number})),
                )
                for number in candidates
            }
            chosen.append(max(trying, key=trying.__getitem__))
            merits.append(trying[chosen[-1]])
            total = total + values[chosen[-1]]
        return Counter(chosen[: int(np.argmax(merits)) + 1] if merits else ())

    def _mean(self, members: Sequence[Member]) -> Floats:
        return weighted_mean([self._predictions.values[member.trial] for member in members], members)


def _candidates(ranked: Sequence[Trial]) -> list[Trial]:
    singles = [trial for trial in ranked if not trial.members]
    best_of_each = {trial.params[PIPELINE]: trial for trial in reversed(singles)}
    return [*singles[:TOP_CANDIDATES], *best_of_each.values()]
