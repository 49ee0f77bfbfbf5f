"""Pairs of a feature step and a model, and the conditional space that holds several of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bayesoptuna.common.errors import InputError
from bayesoptuna.models.feature_steps import NO_STEP, STEPS, find_step
from bayesoptuna.models.pipeline_builder import Recipe
from bayesoptuna.models.registry import choose_model, models_for
from bayesoptuna.space import PIPELINE, Params, ParamSpec

# A pair that would need more than this for one fit is left out of a search of all pairs: about a minute.
MAX_WORK = 6e7


def pair_name(step: str, model: str) -> str:
    return model if step == NO_STEP else f"{step} + {model}"


def parts_of(pair: str) -> tuple[str, str]:
    step, _, model = pair.rpartition("+")
    return step.strip() or NO_STEP, model.strip()


class Cookbook:
    """`usual` is the recipe of a search of one model, and the untuned model of a search of many."""

    def __init__(self, usual: Recipe) -> None:
        self.usual = usual
        self._recipes: dict[str, Recipe] = {}

    def recipe_for(self, params: Params) -> Recipe:
        return self.recipe(params[PIPELINE]) if PIPELINE in params else self.usual

    def recipe(self, pair: str) -> Recipe:
        if pair not in self._recipes:
            step, model = parts_of(pair)
            try:
                chosen = choose_model(model or pair, None, self.usual.chosen.task_type)
                self._recipes[pair] = replace(
                    self.usual, chosen=chosen, step=find_step(step), among_others=True
                )
            except InputError as error:
                raise InputError(str(error), "pipelines") from None
        return self._recipes[pair]

    def exact_names(self, pairs: Sequence[str]) -> list[str]:
        """Of pairs that someone wrote, each checked."""
        for pair in pairs:
            self.recipe(pair).check()
        return list(dict.fromkeys(pair_name(*parts_of(pair)) for pair in pairs))

    def possible_pairs(self) -> Iterator[str]:
        shape = self.usual.table_shape
        shapes = {NO_STEP: shape} | {
            name: step.shape_after(shape) for name, step in STEPS.items() if step.suits(shape)
        }
        for model in models_for(self.usual.chosen.task_type):
            for step, after in shapes.items():
                is_needless = model.family.is_flexible and step in STEPS and STEPS[step].stands_for_a_kernel
                if not is_needless and (
                    model.family.typical_work(after) <= MAX_WORK or not model.family.is_flexible
                ):
                    yield pair_name(step, model.name)

    def space(self, pairs: Sequence[str], given: Sequence[ParamSpec] = ()) -> list[ParamSpec]:
        """A model or a step has one set of parameters, whichever pair it is in: those `given`, or else its own."""
        specs: dict[str, list[ParamSpec]] = {}
        users = defaultdict(list)
        for pair in pairs:
            recipe = self.recipe(pair)
            for part, space in zip(parts_of(pair), (recipe.step_space, recipe.model_space), strict=True):
                specs[part] = (
                    specs.get(part) or [s for s in given if s.name.startswith(f"{part}.")] or space()
                )
                users[part].append(pair)
        conditional = (
            spec.replace(when={**spec.when, PIPELINE: users[part]})
            for part, found in specs.items()
            for spec in found
        )
        return [ParamSpec(PIPELINE, "categorical", choices=pairs), *conditional]
