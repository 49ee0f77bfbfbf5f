"""Checks a user's prior against the trials so far."""

from bayesoptuna.common.formatting import pluralize
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.core.prior import Prior
from bayesoptuna.core.steering import GivePrior, PriorVerdict
from bayesoptuna.optimizers.encoding import UnitCubeEncoder
from bayesoptuna.optimizers.prior_safeguard import MIN_TRIALS, PriorEvidence, prior_evidence
from bayesoptuna.optimizers.prior_weighting import PriorDensity
from bayesoptuna.search.observation import Observer


def check_prior(prior: Prior, prior_id: str, history: History, trial_count: int | None = None) -> GivePrior:
    """The action that gives `prior` to a search, with a verdict based on the first `trial_count` trials, or on all."""
    space, steering = history.space, history.steering
    prior = prior.checked(space).with_widths(space, len(steering.priors) + 1)
    encoder, observer = UnitCubeEncoder(space), Observer(history.plan.goal)
    observations = [
        observer.observe(trial)
        for trial in history.point_trials()
        if trial_count is None or trial.number < trial_count
    ]
    found = prior_evidence(encoder, observations, PriorDensity(encoder, prior))
    return GivePrior(prior_id, prior, _verdict(found, len(observations), history.plan), steering.beta())


def _verdict(found: PriorEvidence | None, trials: int, plan: RunSpec) -> PriorVerdict:
    if found is None:
        reason = f"There are too few trials to judge it; that takes {MIN_TRIALS}, with scores that differ."
        return PriorVerdict("unjudged", reason)
    at_prior, near_best = plan.goal.sign * found.at_prior, plan.goal.sign * found.near_best
    if found.is_promising:
        return PriorVerdict(
            "accepted", f"The {pluralize(trials, 'trial')} so far leave room for it.", at_prior, near_best
        )
    reason = (
        f"The {pluralize(trials, 'trial')} so far speak against it. An optimistic estimate is "
        f"{plan.in_words(at_prior)} there, against {plan.in_words(near_best)} near the best trial."
    )
    return PriorVerdict("rejected", reason, at_prior, near_best)
