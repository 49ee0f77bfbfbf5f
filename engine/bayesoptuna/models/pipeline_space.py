"""Pairs of a feature step and a model, and the conditional space that holds several of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bayesoptuna.common.errors import InputError
from bayesoptuna.models.feature_steps import NO_STEP, STEPS, find_step
from bayesoptuna.models.pipeline_builder import PipelineBuilder
from bayesoptuna.models.registry import choose_model, models_for
from bayesoptuna.space import PIPELINE, Params, ParamSpec

# A pair that would need more than this for one fit is left out of a search of all pairs: about a minute.
MAX_WORK = 6e7


def join_pipeline_name(step: str, model: str) -> str:
    return model if step == NO_STEP else f"{step} + {model}"


def split_pipeline_name(pipeline_name: str) -> tuple[str, str]:
    step, _, model = pipeline_name.rpartition("+")
    return step.strip() or NO_STEP, model.strip()


class PipelineSpace:
    """`default_builder` is the builder of a search of one model, and the untuned model of a search of many."""

    def __init__(self, default_builder: PipelineBuilder) -> None:
        self.default_builder = default_builder
        self._builders: dict[str, PipelineBuilder] = {}

    def builder_for(self, params: Params) -> PipelineBuilder:
        return self.builder(params[PIPELINE]) if PIPELINE in params else self.default_builder

    def builder(self, pipeline_name: str) -> PipelineBuilder:
        if pipeline_name not in self._builders:
            step, model = split_pipeline_name(pipeline_name)
            try:
                chosen = choose_model(model or pipeline_name, None, self.default_builder.chosen.task_type)
                self._builders[pipeline_name] = replace(
                    self.default_builder, chosen=chosen, step=find_step(step), among_others=True
                )
            except InputError as error:
                raise InputError(str(error), "pipelines") from None
        return self._builders[pipeline_name]

    def exact_names(self, pipeline_names: Sequence[str]) -> list[str]:
        """Of pairs that someone wrote, each checked."""
        for pipeline_name in pipeline_names:
            self.builder(pipeline_name).check()
        return list(
            dict.fromkeys(
                join_pipeline_name(*split_pipeline_name(pipeline_name)) for pipeline_name in pipeline_names
            )
        )

    def possible_pipelines(self) -> Iterator[str]:
        shape = self.default_builder.table_shape
        shapes = {NO_STEP: shape} | {
            name: step.shape_after(shape) for name, step in STEPS.items() if step.suits(shape)
        }
        for model in models_for(self.default_builder.chosen.task_type):
            for step, after in shapes.items():
                is_needless = model.family.is_flexible and step in STEPS and STEPS[step].stands_for_a_kernel
                if not is_needless and (
                    model.family.typical_work(after) <= MAX_WORK or not model.family.is_flexible
                ):
                    yield join_pipeline_name(step, model.name)

    def space(self, pipeline_names: Sequence[str], given: Sequence[ParamSpec] = ()) -> list[ParamSpec]:
        """A model or a step has one set of parameters, whichever pair it is in: those `given`, or else its own."""
        specs: dict[str, list[ParamSpec]] = {}
        users = defaultdict(list)
        for pipeline_name in pipeline_names:
            builder = self.builder(pipeline_name)
            for part, space in zip(
                split_pipeline_name(pipeline_name), (builder.step_space, builder.model_space), strict=True
            ):
                specs[part] = (
                    specs.get(part) or [s for s in given if s.name.startswith(f"{part}.")] or space()
                )
                users[part].append(pipeline_name)
        conditional = (
            spec.replace(when={**spec.when, PIPELINE: users[part]})
            for part, found in specs.items()
            for spec in found
        )
        return [ParamSpec(PIPELINE, "categorical", choices=pipeline_names), *conditional]
