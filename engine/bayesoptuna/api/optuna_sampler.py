"""The `auto` engine as a sampler for Optuna."""

import secrets
import zlib
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from bayesoptuna.core.config import SearchSettings
from bayesoptuna.search.from_optuna import ENDED, goal_of, spec_of, trial_of, with_conditions
from bayesoptuna.search.study_proposal import propose


class OptunaSampler(optuna.samplers.BaseSampler):
    """A sampler that gives an Optuna study the "auto" engine, for one objective or several.

    It learns from pruned trials, and keeps away from those that are running. A parameter is drawn at random
    the first time that the objective suggests it.

    Parameters
    ----------
    seed : int, default=None
        The same seed gives the same trials, if they run one after another. By default, a random seed.

    Examples
    --------
    >>> import optuna
    >>> from bayesoptuna import OptunaSampler
    >>> study = optuna.create_study(sampler=OptunaSampler(seed=0))
    >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=15)
    >>> round(study.best_params["x"])
    2
    """

    def __init__(self, seed: int | None = None) -> None:
        self._seed = SearchSettings(seed=secrets.randbits(32) if seed is None else seed).seed

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Every parameter so far, with its latest distribution."""
        latest: dict[str, BaseDistribution] = {}
        for each in study.get_trials(deepcopy=False, states=ENDED):
            latest |= each.distributions
        return {name: distribution for name, distribution in latest.items() if not distribution.single()}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """The next point. It is empty once a finite space is used up, and Optuna then draws one at random."""
        if not search_space:
            return {}
        others = [
            each for each in study.get_trials(deepcopy=False) if each.params and each.number != trial.number
        ]
        ended, goal = [each for each in others if each.state in ENDED], goal_of(study)
        space = with_conditions([spec_of(name, [each]) for name, each in search_space.items()], ended)
        suggestion = propose(
            SearchSettings(space=space, seed=self._seed),
            goal,
            [trial_of(each, goal, each) for each in ended],
            [each.params for each in others if each.state == TrialState.RUNNING],
            trial.number,
        )
        return suggestion.params if suggestion else {}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """A random value, for a parameter that the trials so far say nothing about."""
        rng = np.random.default_rng([self._seed, trial.number, zlib.crc32(param_name.encode())])
        return spec_of(param_name, [param_distribution]).decode(rng.random())
