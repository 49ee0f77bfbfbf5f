"""How a set of parameters becomes a scikit-learn pipeline."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.models.encodings import KNOTS, MOST_NATIVE, NATIVE_ENCODINGS, Encoder
from bayesoptuna.models.families.base import Shape
from bayesoptuna.models.fast_paths.agreement import can_be_used
from bayesoptuna.models.fast_paths.base import FastPath
from bayesoptuna.models.feature_steps import FeatureStep
from bayesoptuna.models.fitting import takes_weights
from bayesoptuna.models.preprocessing import Preprocessing, Step
from bayesoptuna.models.registry import Model, seeded
from bayesoptuna.models.target_transforms import target_transformer
from bayesoptuna.space import Params, ParamSpec

# In a search of all models, each model has these two parameters besides its own.
ENCODING, TARGET = "encoding", "target"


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
    is_weighted: bool = False

    @cached_property
    def shape(self) -> Shape:
        """The shape that the model sees, after the feature step."""
        shape = self.step.shape_after(self.table_shape) if self.step else self.table_shape
        if self.encoder and self.chosen.family.needs_scaled_target:
            shape = replace(shape, target_deviation=1.0)
        return replace(shape, columns_vary=True) if self.among_others else shape

    @cached_property
    def encoder(self) -> Encoder | None:
        """None for a named model, whose first step does all its preprocessing."""
        layout = self.preprocessing.layout
        return Encoder(layout, self.table_shape, self.seed) if layout else None

    @cached_property
    def preparations(self) -> dict[str, list[str]]:
        """The choices of the encoding and of the target's scale, the default first."""
        family = self.chosen.family
        if self.encoder is None:
            return {}
        # A feature step is designed for the shape that this encoding gives.
        encodings = ["scaled"] if self.step else list(filter(self.encoder.suits, family.encodings))
        may_log = self.table_shape.suits_a_logarithm and family.is_unit_free and not self.step
        return {ENCODING: encodings, TARGET: ["plain", *["log"] * may_log]}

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

    def can_fit(self, model: Model) -> bool:
        return not self.is_weighted or takes_weights(model.estimator)

    def check(self) -> None:
        if not self.can_fit(self.chosen):
            raise InputError(
                f"{self.chosen.name} cannot weigh rows; choose another model, or no weight column.",
                "weight_column",
            )
        if self.step and not self.step.suits(self.table_shape):
            size = f"{self.table_shape.rows:,} rows and {self.table_shape.columns:,} columns"
            raise InputError(f"The feature step '{self.step.name}' cannot be used on {size}.", "feature_step")

    def model_space(self) -> list[ParamSpec]:
        return [
            spec.replace(name=self._model_prefix + spec.name, when=self._named(spec.when))
            for spec in self.chosen.family.space(self.shape)
        ]

    def preparation_space(self) -> list[ParamSpec]:
        return [
            ParamSpec(self._model_prefix + name, "categorical", choices=choices)
            for name, choices in self.preparations.items()
            if len(choices) > 1
        ]

    def step_space(self) -> list[ParamSpec]:
        specs = self.step.design(self.table_shape).space if self.step else []
        return [spec.replace(name=self._step_prefix + spec.name) for spec in specs]

    def defaults(self) -> Params:
        """The untuned value of every parameter that a space may name."""
        of_step = self.untuned_step.get_params() if self.step else {}
        own = self.untuned_settings | {name: choices[0] for name, choices in self.preparations.items()}
        return self._named(own) | {self._step_prefix + n: v for n, v in of_step.items()}

    def of_model(self, named: Mapping[str, Any]) -> Params:
        """The entries of `named` that belong to the model, without their prefix."""
        if self.among_others:
            own = _with_prefix(self._model_prefix, named)
            return {name: value for name, value in own.items() if name not in self.preparations}
        return {
            name: value
            for name, value in named.items()
            if not (self.step and name.startswith(self._step_prefix))
        }

    def of_step(self, named: Mapping[str, Any]) -> Params:
        """The entries of `named` that belong to the feature step, without their prefix."""
        return _with_prefix(self._step_prefix, named) if self.step else {}

    def preparation(self, name: str, params: Params) -> str | None:
        """The `ENCODING` or the `TARGET` scale that `params` choose. None for a named model."""
        return params.get(self._model_prefix + name, self.preparations[name][0]) if self.encoder else None

    def target_transformer(self, params: Params) -> Any:
        scale = None if self.table_shape.classes else self.preparation(TARGET, params)
        return scale and target_transformer(scale, self.chosen.family.needs_scaled_target)

    def model(self, params: Params) -> Any:
        model = self.chosen.family.wrapped(_set(self.untuned, self._settings(params)))
        # A parameter, such as the loss of SGD, can take a model's probabilities away.
        if self.calibration_folds or (self.folds_to_calibrate and not hasattr(model, "predict_proba")):
            return CalibratedClassifierCV(model, cv=self.folds_to_calibrate, ensemble=False)
        if (transformer := self.target_transformer(params)) is not None:
            return TransformedTargetRegressor(model, transformer=transformer, check_inverse=False)
        return model

    def transformers(self, params: Params) -> list[Step]:
        """The steps between the preprocessing and the model."""
        step = _set(self.untuned_step, self.of_step(params)) if self.step else None
        encode = self.encoder and self.encoder.transformer(str(self.preparation(ENCODING, params)))
        found = {"encode": encode, "features": step, "adapt": self.chosen.family.adapter()}
        return [(name, transformer) for name, transformer in found.items() if transformer is not None]

    def own_steps(self, params: Params) -> list[Step]:
        """The steps that follow the preprocessing."""
        return [*self.transformers(params), ("model", self.model(params))]

    def pipeline(self, params: Params) -> Pipeline:
        return Pipeline([*self.preprocessing.steps(), *self.own_steps(params)])

    def fast_path_for(self, names: Iterable[str]) -> FastPath | None:
        """The model's fast path, if it has one that handles all the named parameters and no calibration is needed."""
        fast_path, own = self.chosen.family.fast_path, self.of_model(dict.fromkeys(names))
        if not fast_path or self.calibration_folds or (self.is_weighted and not fast_path.takes_weights):
            return None
        return (
            fast_path
            if fast_path.handles.issuperset(own) and can_be_used(fast_path, type(self.untuned))
            else None
        )

    def checked_model(self, params: Params) -> Any:
        """An unfitted model for a fast path, which may never call `fit`. A bad value raises here as it would there."""
        if not hasattr(self.untuned, "_parameter_constraints"):
            return _set(self.untuned, self._settings(params))
        model = copy.copy(self.untuned)
        vars(model).update(self._settings(params))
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

    def prediction_work(self, params: Params) -> float:
        """The expected cost of predicting one row, after the preprocessing."""
        is_kernel = self.step and self.step.approximates_kernel
        step = (
            0.05
            * (self.table_shape.rows if self.step and self.step.name == "kernel_pca" else 200)
            * bool(is_kernel)
        )
        settings = self.untuned_settings | self._settings(params)
        return (
            step + 0.05 * self.table_shape.columns + self.chosen.family.prediction_work(settings, self.shape)
        )

    @cached_property
    def untuned_settings(self) -> Params:
        return dict(self.untuned.get_params()) | self.chosen.family.converted_defaults

    def start(self, settings: Params) -> Params:
        """The parameters that one of the family's starting settings stands for on this table."""
        return self._named(settings | self.chosen.family.scaled(settings, self.shape))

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
        encodings = self.preparations.get(ENCODING, [])
        widest = self.shape.columns * (KNOTS + 2 if "splines" in encodings else 1)
        # Fast paths take dense matrices, and without one a sweep is not free.
        if (
            fast_path is None
            or "sparse" in encodings
            or not fast_path.is_sweep_cheap(widest, self.shape.classes)
        ):
            return hints
        swept = [self._model_prefix + name for name in fast_path.sweeps]
        if not fast_path.sweeps_a_prefix:
            return replace(hints, free=swept)
        is_coarse = bool(self.encoder) or fast_path.stops_early
        # With many classes a round takes too long to be ended in time, and other models often do better.
        may_run_late = fast_path.saves_model and self.shape.outputs == 1
        return replace(hints, prefix=swept[0], is_prefix_coarse=is_coarse, may_run_late=may_run_late)

    def _settings(self, params: Params) -> Params:
        """The estimator's own parameters, with those that its encoding calls for."""
        own = self.chosen.family.arguments(self.of_model(params))
        if self.encoder is None or self.step:
            return own
        is_native = self.preparation(ENCODING, params) in NATIVE_ENCODINGS
        native = len(self.encoder.layout.categories(up_to=MOST_NATIVE)) if is_native else None
        return self.chosen.family.for_encoding(native) | own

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
