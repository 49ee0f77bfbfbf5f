"""How a set of parameters becomes a scikit-learn pipeline."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline

from bayesoptuna.models.families import Family, Shape
from bayesoptuna.models.preprocessing import Preprocessing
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

    def work(self, fitted: Any) -> float:
        if self.calibration_folds:
            inner = fitted.calibrated_classifiers_[0].estimator
            return self.calibration_folds * self.family.work(inner, self.shape)
        return self.family.work(fitted, self.shape)
