"""How a set of parameters becomes a scikit-learn pipeline."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline

from bayesoptuna.guide import Guide
from bayesoptuna.models.families import Family, Shape
from bayesoptuna.models.preprocessing import Preprocessing
from bayesoptuna.models.shortcuts.base import Shortcut
from bayesoptuna.space import Params


@dataclass(frozen=True)
class Recipe:
    """`calibration_folds` is set where the metric needs probabilities that the model does not give."""

    preprocessing: Preprocessing
    untuned: Any
    family: Family
    shape: Shape
    calibration_folds: int | None = None

    def model(self, params: Params) -> Any:
        model = clone(self.untuned).set_params(**clone(params, safe=False))
        if self.calibration_folds:
            return CalibratedClassifierCV(model, cv=self.calibration_folds, ensemble=False)
        return model

    def pipeline(self, model: Any) -> Pipeline:
        return Pipeline([*self.preprocessing.steps(), ("model", model)])

    def shortcut_for(self, names: Iterable[str]) -> Shortcut | None:
        shortcut = self.family.shortcut
        return (
            shortcut
            if shortcut and not self.calibration_folds and shortcut.handles.issuperset(names)
            else None
        )

    def checked_model(self, params: Params) -> Any:
        """For a shortcut, which may never call `fit`: a bad value raises here as it would there."""
        model = copy.copy(self.untuned)
        vars(model).update(params)
        model._validate_params()
        return model

    def typical_work(self) -> float:
        return self.family.typical_work(self.shape) * (self.calibration_folds or 1)

    def guide(self, searched: Iterable[str]) -> Guide:
        defaults, shortcut = self.untuned.get_params(), self.shortcut_for(searched)
        starts = [defaults | start for start in self.family.starts(self.shape)]
        is_cheap = shortcut and shortcut.is_sweep_cheap(self.shape.columns, self.shape.classes)
        sweeps = shortcut.sweeps if shortcut and is_cheap else ()
        return (
            Guide(starts, prefix="n_estimators") if "n_estimators" in sweeps else Guide(starts, free=sweeps)
        )
