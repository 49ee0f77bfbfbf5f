"""A `Decision` as steps of a pipeline, which are made of scikit-learn's and NumPy's parts alone."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from bayesoptuna.core.config import Label
from bayesoptuna.core.decision import Calibration, Decision
from bayesoptuna.models.fast_paths.base import Averages, EstimatorPrediction, Prediction
from bayesoptuna.models.fitting import assembled
from bayesoptuna.space import Floats


@dataclass(frozen=True)
class Thresholded(Averages):
    """Probabilities whose predicted class follows from a `threshold` on that of the `positive` class."""

    threshold: float
    positive: int

    def point(self) -> NDArray[Any]:
        return np.where(self.values[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)


def decided(decision: Decision, values: Floats, positive: int) -> Prediction:
    """What the pipeline with this decision predicts, given its model's own predictions or probabilities."""
    prediction: Prediction = Averages(values)
    if decision.calibration or decision.class_weights:
        prediction = EstimatorPrediction(Pipeline(_last_steps(decision, [*range(values.shape[1])])), values)
    if decision.threshold is None:
        return prediction
    return Thresholded(prediction.probabilities(), decision.threshold, positive)


def with_decision(fitted: Pipeline, decision: Decision, positive: Label | None) -> Pipeline:
    """The fitted pipeline with its model inside the decision's steps, as fitting those would leave it."""
    *steps, (name, model) = fitted.steps
    if decision.calibration or decision.class_weights:
        # A vote with one member is a transformer that gives the model's probabilities.
        probabilities = assembled(VotingClassifier([("model", model)], voting="soft"), [model])
        model = Pipeline([("uncalibrated", probabilities), *_last_steps(decision, model.classes_)])
    if decision.threshold is not None:
        deciding = FixedThresholdClassifier(
            model, threshold=decision.threshold, pos_label=positive, response_method="predict_proba"
        )
        deciding.estimator_, model = model, deciding
    return Pipeline([*steps, (name, model)])


def with_other_threshold(
    fitted: Pipeline, old: Decision, threshold: float, positive: Label | None
) -> Pipeline:
    """The pipeline that has the `old` decision, with this threshold."""
    *steps, (name, model) = fitted.steps
    inner = Pipeline([*steps, (name, model if old.threshold is None else model.estimator_)])
    return with_decision(inner, Decision(threshold=threshold), positive)


def _last_steps(decision: Decision, classes: Any) -> list[tuple[str, Any]]:
    found = decision.calibration or Calibration(1e-15, 1.0, (0.0,) * len(classes))
    return [
        ("floor", FunctionTransformer(partial(np.add, found.floor))),
        ("log", FunctionTransformer(np.log)),
        ("slope", FunctionTransformer(partial(np.multiply, found.slope))),
        ("softmax", softmax_classifier(classes, found.shifts, decision.class_weights)),
    ]


def softmax_classifier(classes: Any, shifts: Any, class_weights: Any) -> Any:
    """A classifier that learns nothing: its probabilities are softmax(x + shifts).

    With class weights, it predicts the class whose probability times weight is largest.
    """

    def fixed(intercept: Any) -> Any:
        model = LogisticRegression()
        model.classes_, model.coef_, model.intercept_ = np.asarray(classes), np.eye(len(classes)), intercept
        if len(classes) == 2:
            model.coef_, model.intercept_ = np.array([[-1.0, 1.0]]), np.diff(intercept)
        return model

    model = fixed(np.array(shifts))
    model.shifts_, model.class_weights_ = shifts, class_weights
    if class_weights:
        model.predict = fixed(shifts + np.log(class_weights)).predict
    return FrozenEstimator(model)
