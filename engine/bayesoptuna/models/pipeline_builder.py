"""How a set of parameters becomes a scikit-learn pipeline."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.models.families.base import Shape
from bayesoptuna.models.fast_paths.base import FastPath
from bayesoptuna.models.feature_steps import FeatureStep
from bayesoptuna.models.preprocessing import Preprocessing, Step
from bayesoptuna.models.registry import Model, seeded
from bayesoptuna.space import Params, ParamSpec


@dataclass(frozen=True)
class PipelineBuilder:
    """Builds the pipelines of one model, perhaps after a feature step, for a preprocessed matrix of `table_shape`.

    `folds_to_calibrate` is set where the metric needs probabilities. The step's parameters are named like
    "pca.whiten". With `among_others` (a search of several models), the model's are named like "SVC.C".
    """

    preprocessing: Preprocessing
    table_shape: Shape
    seed: int
    folds_to_calibrate: int | None
    chosen: Model
    step: FeatureStep | None = None
    among_others: bool = False

    @cached_property
    def shape(self) -> Shape:
        """The shape that the model sees, after the feature step."""
        shape = self.step.shape_after(self.table_shape) if self.step else self.table_shape
        return replace(shape, columns_vary=True) if self.among_others else shape

    @cached_property
    def untuned(self) -> Any:
        return self.chosen.untuned(self.shape, self.seed)

    @cached_property
    def untuned_step(self) -> Any:
        return seeded(self.step.design(self.table_shape).transformer, self.seed) if self.step else None

    @cached_property
    def calibration_folds(self) -> int | None:
        is_needed = self.folds_to_calibrate and not hasattr(self.untuned, "predict_proba")
        return self.folds_to_calibrate if is_needed else None

    def check(self) -> None:
        if self.step and not self.step.suits(self.table_shape):
            size = f"{self.table_shape.rows:,} rows and {self.table_shape.columns:,} columns"
            raise InputError(f"The feature step '{self.step.name}' cannot be used on {size}.", "feature_step")

    def model_space(self) -> list[ParamSpec]:
        return [
            spec.replace(name=self._model_prefix + spec.name, when=self._named(spec.when))
            for spec in self.chosen.family.space(self.shape)
        ]

    def step_space(self) -> list[ParamSpec]:
        specs = self.step.design(self.table_shape).space if self.step else []
        return [spec.replace(name=self._step_prefix + spec.name) for spec in specs]

    def defaults(self) -> Params:
        """The untuned value of every parameter that a space may name."""
        of_step = self.untuned_step.get_params() if self.step else {}
        return self._named(self.untuned.get_params()) | {self._step_prefix + n: v for n, v in of_step.items()}

    def of_model(self, named: Mapping[str, Any]) -> Params:
        """The entries of `named` that belong to the model, without their prefix."""
        if self.among_others:
            return _with_prefix(self._model_prefix, named)
        return {
            name: value
            for name, value in named.items()
            if not (self.step and name.startswith(self._step_prefix))
        }

    def of_step(self, named: Mapping[str, Any]) -> Params:
        """The entries of `named` that belong to the feature step, without their prefix."""
        return _with_prefix(self._step_prefix, named) if self.step else {}

    def model(self, params: Params) -> Any:
        model = self.chosen.family.wrapped(_set(self.untuned, self.of_model(params)))
        if self.calibration_folds:
            return CalibratedClassifierCV(model, cv=self.calibration_folds, ensemble=False)
        return model

    def transformers(self, params: Params) -> list[Step]:
        """The steps between the preprocessing and the model."""
        step = _set(self.untuned_step, self.of_step(params)) if self.step else None
        found = {"features": step, "adapt": self.chosen.family.adapter()}
        return [(name, transformer) for name, transformer in found.items() if transformer is not None]

    def pipeline(self, params: Params) -> Pipeline:
        return Pipeline(
            [*self.preprocessing.steps(), *self.transformers(params), ("model", self.model(params))]
        )

    def fast_path_for(self, names: Iterable[str]) -> FastPath | None:
        """The model's fast path, if it has one that handles all the named parameters and no calibration is needed."""
        fast_path, own = self.chosen.family.fast_path, self.of_model(dict.fromkeys(names))
        return (
            fast_path
            if fast_path and not self.calibration_folds and fast_path.handles.issuperset(own)
            else None
        )

    def checked_model(self, params: Params) -> Any:
        """An unfitted model for a fast path, which may never call `fit`. A bad value raises here as it would there."""
        model = copy.copy(self.untuned)
        vars(model).update(self.of_model(params))
        model._validate_params()
        return model

    def step_work(self) -> float:
        return (
            3000 + 0.1 * self.shape.rows * (self.shape.columns + self.table_shape.columns) if self.step else 0
        )

    def typical_work(self, params: Params | None = None) -> float:
        """The expected cost of one fit, in units of very roughly a microsecond."""
        family = self.chosen.family
        fits = (self.calibration_folds or 1) * (family.relative_work(self.of_model(params)) if params else 1)
        return self.step_work() + fits * family.typical_work(self.shape)

    def start(self, settings: Params) -> Params:
        """The parameters that one of the family's starting settings stands for on this table."""
        return self._named(self.chosen.family.scaled(settings, self.shape))

    def hints(self, searched: Iterable[str], start_order: Mapping[str, Sequence[int]]) -> ObjectiveHints:
        """What optimizers may know of this pipeline: starting points, cost, and which parameters are cheap to sweep."""
        defaults, fast_path, family = self.defaults(), self.fast_path_for(searched), self.chosen.family
        known = dict(enumerate(family.start_candidates))
        learned = [known[place] for place in start_order.get(self.chosen.name, known) if place in known]
        starts = [
            defaults | self.start(each) for each in family.settings_for_many_rows(self.shape) or learned
        ]
        hints = ObjectiveHints(
            starts, work=self.typical_work(starts[0] if starts else None), kind=self.chosen.name
        )
        if fast_path is None or not fast_path.is_sweep_cheap(self.shape.columns, self.shape.classes):
            return hints
        swept = [self._model_prefix + name for name in fast_path.sweeps]
        return replace(hints, prefix=swept[0]) if fast_path.sweeps_a_prefix else replace(hints, free=swept)

    @property
    def _model_prefix(self) -> str:
        return f"{self.chosen.name}." if self.among_others else ""

    @property
    def _step_prefix(self) -> str:
        return f"{self.step.name}." if self.step else ""

    def _named(self, own: Mapping[str, Any]) -> Params:
        return {self._model_prefix + name: value for name, value in own.items()}


def _with_prefix(prefix: str, named: Mapping[str, Any]) -> Params:
    return {name.removeprefix(prefix): value for name, value in named.items() if name.startswith(prefix)}


def _set(estimator: Any, params: Params) -> Any:
    return clone(estimator).set_params(**clone(params, safe=False))
