"""A genetic algorithm, whose genes are a point's coordinates in the unit cube."""

from collections.abc import Callable

import numpy as np

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.optimizers.base import Observation, Optimizer
from bayesoptuna.space import Floats, Params

POPULATION = 10
SURVIVORS = max(1, POPULATION // 10)
CROSSOVER_RATE = 0.8
MUTATION_RATE = 0.1
MUTATION_STEP = 0.15
MAX_BREEDING_ATTEMPTS = 200


class Genetic(Optimizer):
    def __init__(
        self, settings: SearchSettings, notify: Callable[[Notice], None], hints: ObjectiveHints
    ) -> None:
        super().__init__(settings, notify, hints)
        # Fittest first. Children are bred from the last generation that is wholly evaluated.
        self.population: list[Observation] = []
        self._children: list[Observation] = []
        self._is_choice = np.array([spec.kind == "categorical" for spec in self.encoder.specs])

    def update(self, observation: Observation) -> None:
        super().update(observation)
        self._children.append(observation)
        generation = [*self.population[:SURVIVORS], *self._children]
        if len(generation) == POPULATION:
            self.population = sorted(generation, key=lambda o: np.inf if o.value is None else -o.value)
            self._children = []

    def propose(self) -> Params:
        if not self.population:
            return self.random_point()
        genes = np.array([self.encoder.encode(member.params) for member in self.population])
        children = (self.encoder.decode(self._breed(genes)) for _ in range(MAX_BREEDING_ATTEMPTS))
        return next(filter(self.is_new, children), None) or self.random_point()

    def _breed(self, genes: Floats) -> Floats:
        ranks, size = np.arange(POPULATION, 0, -1), self.encoder.dimensions
        mother, father = genes[self.rng.choice(POPULATION, 2, replace=False, p=ranks / ranks.sum())]
        child = mother
        if self.rng.random() < CROSSOVER_RATE:
            child = np.where(self.rng.random(size) < 0.5, mother, father)
        # Repair: a parameter that becomes active needs a value, from a parent if either has one.
        for source in (mother, father, self.rng.random(size)):
            child = np.where(np.isnan(child), source, child)
        mutant = np.where(
            self._is_choice, self.rng.random(size), child + self.rng.normal(0, MUTATION_STEP, size)
        )
        return np.asarray(np.where(self.rng.random(size) < MUTATION_RATE, mutant, child).clip(0, 1))
