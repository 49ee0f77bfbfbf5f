"""Pipelines (a feature step and a model) by name, and the conditional space that holds several of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.pipeline import Pipeline

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.trial import DECISION, MEMBERS
from bayesoptuna.models.feature_steps import NO_STEP, STEPS, find_step
from bayesoptuna.models.pipeline_builder import ENCODING, TARGET, PipelineBuilder
from bayesoptuna.models.registry import choose_model, models_for
from bayesoptuna.space import PIPELINE, Params, ParamSpec

# A search of all pipelines leaves out any that would need more work than this for one fit: about a minute.
MAX_WORK = 6e7


def join_pipeline_name(step: str, model: str) -> str:
    return model if step == NO_STEP else f"{step} + {model}"


def split_pipeline_name(pipeline_name: str) -> tuple[str, str]:
    step, _, model = pipeline_name.rpartition("+")
    return step.strip() or NO_STEP, model.strip()


class PipelineSpace:
    """Gives the builder and the parameters of any pipeline on one table.

    `default_builder` builds the model in a search of one model, and the untuned model in a search of many.
    """

    def __init__(self, default_builder: PipelineBuilder) -> None:
        self.default_builder = default_builder
        self._builders: dict[str, PipelineBuilder] = {}

    def builder_for(self, params: Params) -> PipelineBuilder:
        return self.builder(params[PIPELINE]) if PIPELINE in params else self.default_builder

    def pipeline(self, params: Params) -> Pipeline:
        """The unfitted pipeline of a trial, without its decision."""
        return Pipeline([*self.default_builder.preprocessing.steps(), *self.own_steps(params).steps])

    def own_steps(self, params: Params) -> Pipeline:
        """The steps of a trial that follow the preprocessing, which an ensemble's members share. They lack its decision."""
        if MEMBERS not in params:
            own = {name: value for name, value in params.items() if name != DECISION}
            return Pipeline(self.builder_for(own).own_steps(own))
        members = [
            (f"trial_{member.trial}", Pipeline(self.builder_for(own).own_steps(own)))
            for member, own in params[MEMBERS]
        ]
        weights = [member.weight for member, _ in params[MEMBERS]]
        model = (
            VotingClassifier(members, voting="soft", weights=weights)
            if self.default_builder.table_shape.classes
            else VotingRegressor(members, weights=weights)
        )
        return Pipeline([("model", model)])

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
        """Check pipeline names that a user wrote, and return them in their standard spelling, without duplicates."""
        for pipeline_name in pipeline_names:
            self.builder(pipeline_name).check()
        return list(dict.fromkeys(join_pipeline_name(*split_pipeline_name(name)) for name in pipeline_names))

    def possible_pipelines(self) -> Iterator[str]:
        """The names of the pipelines that suit the table and are not too slow for it."""
        shape = self.default_builder.table_shape
        shapes = {NO_STEP: shape} | {
            name: step.shape_after(shape) for name, step in STEPS.items() if step.suits(shape)
        }
        for model in filter(self.default_builder.can_fit, models_for(self.default_builder.chosen.task_type)):
            for step, after in shapes.items():
                is_needless = model.family.is_flexible and step in STEPS and STEPS[step].approximates_kernel
                if not is_needless and (
                    model.family.typical_work(after) <= MAX_WORK or not model.family.is_flexible
                ):
                    yield join_pipeline_name(step, model.name)

    def space(self, pipeline_names: Sequence[str], given: Sequence[ParamSpec] = ()) -> list[ParamSpec]:
        """The conditional space of these pipelines: a choice of pipeline, then the parameters of each model and
        step.

        A model or a step has one set of parameters in all its pipelines: those `given`, or else its default space.
        """
        specs: dict[str, list[ParamSpec]] = {}
        users = defaultdict(list)
        for pipeline_name in pipeline_names:
            builder = self.builder(pipeline_name)
            for part, space in zip(
                split_pipeline_name(pipeline_name), (builder.step_space, builder.model_space), strict=True
            ):
                specs[part] = specs.get(part) or _given_for(part, given, is_preparation=False) or space()
                users[part].append(pipeline_name)
        conditional = [
            spec.replace(when={**spec.when, PIPELINE: users[part]})
            for part, found in specs.items()
            for spec in found
        ]
        # Only a model without a feature step has a choice of preparation.
        conditional += [
            spec.replace(when={PIPELINE: [name]})
            for name in pipeline_names
            if name in users
            for spec in _given_for(name, given, is_preparation=True) or self.builder(name).preparation_space()
        ]
        return [ParamSpec(PIPELINE, "categorical", choices=pipeline_names), *conditional]


def _given_for(part: str, given: Sequence[ParamSpec], is_preparation: bool) -> list[ParamSpec]:
    own = (spec for spec in given if spec.name.startswith(f"{part}."))
    return [spec for spec in own if (spec.name.partition(".")[2] in (ENCODING, TARGET)) == is_preparation]
