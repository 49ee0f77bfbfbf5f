"""Proposes a point for a study whose caller owns the loop, so that results arrive in any order or process."""

from collections.abc import Sequence

from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.goal import Goal
from bayesoptuna.core.steering import LivePrior
from bayesoptuna.core.suggestion import ObjectiveHints, Suggestion
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.registry import create_optimizer
from bayesoptuna.search.observation import Observer
from bayesoptuna.space import Params


def propose(
    settings: SearchSettings,
    goal: Goal,
    trials: Sequence[Trial],
    waiting: Sequence[Params],
    number: int,
    priors: Sequence[LivePrior] = (),
) -> Suggestion | None:
    """Suggestion `number`, which depends on the arguments alone. None if every point has been taken."""
    hints, observer = ObjectiveHints(objectives=len(goal.objectives) or 1), Observer(goal)
    optimizer = create_optimizer(settings, lambda _notice: None, hints)
    optimizer.restore([observer.observe(trial) for trial in trials], waiting, number)
    return optimizer.suggest(priors)
