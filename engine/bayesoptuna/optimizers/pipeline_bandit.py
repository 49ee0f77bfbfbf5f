"""The `auto` engine on several pipelines: a bandit gives each trial to the best expected gain for its cost."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.steering import LivePrior
from bayesoptuna.core.suggestion import OVERHEAD_WORK, ObjectiveHints, Suggestion
from bayesoptuna.optimizers.acquisition import log_expected_improvement
from bayesoptuna.optimizers.base import Observation, Optimizer
from bayesoptuna.optimizers.cost_aware import CostAwareOptimizer
from bayesoptuna.optimizers.prior_weighting import PriorWeighting
from bayesoptuna.space import PIPELINE, Floats, Params, ParamSpec

# This many pipelines are tried before any gets a second trial. After that, every other trial tries a new one.
FIRST_ROUND = 8
COST_EXPONENT = 0.5
# A first trial's cost is multiplied by this plus the pipeline's position in the list, so position 2 doubles it.
POSITION_OFFSET = 2
# A pipeline that was too slow for the first budget is tried once it needs less than this share of the work so far.
SHARE_OF_SPENT = 0.1


@dataclass
class _Arm:
    """One pipeline's optimizer. `trials` maps that optimizer's trial numbers to the search's."""

    optimizer: CostAwareOptimizer
    trials: list[int] = field(default_factory=list)

    @property
    def best(self) -> float:
        return max(
            (seen.value for seen in self.optimizer.observations if seen.value is not None), default=-math.inf
        )

    @property
    def work(self) -> float:
        counted = [seen.work for seen in self.optimizer.observations[-5:] if seen.work]
        return OVERHEAD_WORK + (float(np.mean(counted)) if counted else self.optimizer.hints.work)


class PipelineBandit(Optimizer):
    """Keeps a `CostAwareOptimizer` for each pipeline, and chooses which of them proposes the next trial."""

    own_settings = CostAwareOptimizer.own_settings
    spares_cheap_trials = False

    def __init__(
        self, settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
    ) -> None:
        super().__init__(settings, notify, hints)
        self._chooser = next(spec for spec in self.encoder.specs if spec.name == PIPELINE)
        self._arms: dict[str, _Arm] = {}
        self._portfolio = [point for point in hints.portfolio if point[PIPELINE] in self._chooser.choices]
        if names := {point[PIPELINE] for point in self._portfolio}:
            # A pipeline that a person added is listed first, and does not wait for the whole portfolio.
            ahead = takewhile(lambda name: name not in names, self._chooser.choices)
            self._portfolio[:0] = [{**hints.branch(name).starts[0], PIPELINE: name} for name in ahead]

    def suggest(self, priors: Sequence[LivePrior] = ()) -> Suggestion | None:
        weighting = PriorWeighting(self.encoder, priors) if priors else None
        # A prior that has just been given goes ahead of the portfolio, until it has faded.
        for point in list(self._portfolio) if not (weighting and weighting.share > 0.5) else ():
            if not (arm := self._arm(point[PIPELINE])).optimizer.must_wait():
                self._portfolio.remove(point)
                if found := arm.optimizer.suggest_near(point):
                    return self._from_arm(arm, found, weighting)
        for name in self._by_utility(weighting):
            arm = self._arm(name)
            arm.optimizer.best_elsewhere = max(other.best for other in self._arms.values())
            if found := arm.optimizer.suggest(_priors_for(arm.optimizer, priors)):
                return self._from_arm(arm, found, weighting)
        return None

    def planned(self) -> list[Suggestion]:
        return [found for point, found in self._as_first_trials if found and point in self._portfolio]

    @cached_property
    def _as_first_trials(self) -> list[tuple[Params, Suggestion | None]]:
        """What each point of the portfolio would be as its pipeline's first trial, which is usually what it will be."""
        return [
            (point, self._new_optimizer(point[PIPELINE]).suggest_near(point)) for point in self._portfolio
        ]

    def _from_arm(self, arm: _Arm, found: Suggestion, weighting: PriorWeighting | None) -> Suggestion:
        extends = None if found.extends is None else arm.trials[found.extends]
        arm.trials.append(len(self.suggested))
        self._add_suggested(found.params)
        credit = weighting.credited(self.encoder.encode(found.params)) if weighting else None
        return replace(found, extends=extends, prior=credit)

    def adopt(self, params: Params) -> Suggestion:
        arm = self._arm(params[PIPELINE])
        arm.trials.append(len(self.suggested))
        arm.optimizer.adopt(params)
        return super().adopt(params)

    def inherit(self, narrower: Optimizer) -> None:
        assert isinstance(narrower, PipelineBandit)
        self._portfolio = narrower._portfolio
        self._arms, self.suggested, self.observations = (
            narrower._arms,
            narrower.suggested,
            narrower.observations,
        )

    def update(self, observation: Observation) -> None:
        super().update(observation)
        self._arms[observation.params[PIPELINE]].optimizer.update(observation)

    def propose(self) -> None:
        """Unused: each pipeline's own optimizer proposes its points."""

    def _by_utility(self, weighting: PriorWeighting | None) -> list[str]:
        names = list(self._chooser.choices)
        utilities = self._utilities(names)
        limit = max(self.hints.most_work, SHARE_OF_SPENT * sum(seen.work or 0 for seen in self.observations))
        untried = [place for place, name in enumerate(names) if name not in self._arms]
        untried = [place for place in untried if self._branches[place].work <= limit]
        if untried and (len(self._arms) < FIRST_ROUND or len(self.suggested) % 2):
            utilities[min(untried, key=self._first_trial_costs.__getitem__)] = utilities.max() + 1
        if weighting:
            # Utilities far below the best are clipped, or no prior could lift them.
            utilities = np.maximum(utilities, utilities.max() - 5) + self._prior_log_weights(weighting)
        return [names[place] for place in np.argsort(-utilities, kind="stable")]

    @cached_property
    def _branches(self) -> list[ObjectiveHints]:
        return list(map(self.hints.branch, self._chooser.choices))

    @cached_property
    def _first_trial_costs(self) -> list[float]:
        """A cost for each pipeline's first trial; the untried pipeline with the lowest goes next.

        The space lists the pipelines best first, but a much cheaper one, or one of a new kind, may go ahead.
        """
        seen, costs = Counter[str](), []
        for place, hints in enumerate(self._branches):
            seen[hints.kind] += 1
            costs.append(
                (POSITION_OFFSET + place) * seen[hints.kind] * (OVERHEAD_WORK + hints.work) ** COST_EXPONENT
            )
        return costs

    def _utilities(self, names: Sequence[str]) -> Floats:
        """Each pipeline's log EI - COST_EXPONENT * log(work).

        The more trials one has had, the less it is expected to gain.
        """
        scored = {name: arm for name, arm in self._arms.items() if arm.best > -math.inf}
        utilities = np.full(len(names), -1e3)
        if scored:
            bests = np.array([arm.best for arm in scored.values()])
            top = np.sort(bests)[-FIRST_ROUND:]
            spread = max(top[-1] - np.median(top), 0.005 * abs(top[-1]), 1e-12)
            tries, gaps = np.array([self._tries(arm) for arm in scored.values()]), (top[-1] - bests) / spread
            # One that is far behind may only have begun badly.
            uncertainty = np.maximum(1.5 / tries**0.75, 0.6 * gaps / tries)
            gains = log_expected_improvement(-gaps, uncertainty, 0.0)
            works = np.array([arm.work for arm in scored.values()])
            utilities[[names.index(name) for name in scored]] = np.maximum(
                gains - COST_EXPONENT * np.log(works), -500
            )
        return utilities

    def _tries(self, arm: _Arm) -> float:
        """The arm's number of trials, plus a fifth of those of other pipelines of its kind."""
        kind = arm.optimizer.hints.kind
        others = sum(len(each.trials) for each in self._arms.values() if each.optimizer.hints.kind == kind)
        return len(arm.trials) + 0.2 * (others - len(arm.trials))

    def _prior_log_weights(self, weighting: PriorWeighting) -> Floats:
        """The priors' log weight for each pipeline, with the other parameters at the priors' modes."""
        point = np.full(self.encoder.dimensions, 0.5)
        for density in weighting.densities.values():
            point = density.mode(point)
        points = np.tile(point, (len(self._chooser.choices), 1))
        points[:, self.encoder.specs.index(self._chooser)] = self._chooser.to_unit(np.arange(len(points)))
        return weighting.log_weight(self.encoder.snap(points))

    def _arm(self, name: str) -> _Arm:
        if name not in self._arms:
            self._arms[name] = _Arm(self._new_optimizer(name))
        return self._arms[name]

    def _new_optimizer(self, name: str) -> CostAwareOptimizer:
        seed = (self.settings.seed + len(self._arms)) % 2**32
        settings = self.settings.model_copy(
            update={"space": _space_of(name, self.encoder.specs), "seed": seed}
        )
        return CostAwareOptimizer(settings, self.notify, self.hints.branch(name))


def _space_of(name: str, specs: Sequence[ParamSpec]) -> list[ParamSpec]:
    own = (spec for spec in specs if spec.name != PIPELINE and name in spec.when.get(PIPELINE, [name]))
    return [
        ParamSpec(PIPELINE, "categorical", choices=[name]),
        *(
            spec.replace(when={parent: values for parent, values in spec.when.items() if parent != PIPELINE})
            for spec in own
        ),
    ]


def _priors_for(optimizer: Optimizer, priors: Sequence[LivePrior]) -> list[LivePrior]:
    """The priors restricted to one pipeline's parameters, without those that name none of them."""
    names = {spec.name for spec in optimizer.encoder.specs} - {PIPELINE}
    centers = ({name: value for name, value in live.prior.center.items() if name in names} for live in priors)
    return [
        replace(live, prior=live.prior.replace(center=center))
        for live, center in zip(priors, centers, strict=True)
        if center
    ]
