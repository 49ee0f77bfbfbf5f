"""Fits models that lie inside pipelines and votes, where scikit-learn does not pass `sample_weight` on by itself."""

from typing import Any

from sklearn.base import clone
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch
from sklearn.utils.validation import has_fit_parameter


def fit_weighted(model: Any, rows: Any, target: Any, weights: Any) -> Any:
    """Fit the model. The weights go to the estimators that predict, and not to the preprocessing."""
    if weights is None:
        return model.fit(rows, target)
    if isinstance(model, Pipeline) and isinstance(model[-1], FrozenEstimator):
        fit_weighted(model[0], rows, target, weights)
    elif isinstance(model, Pipeline):
        matrix = model[:-1].fit_transform(rows, target) if len(model) > 1 else rows
        fit_weighted(model[-1], matrix, target, weights)
    elif isinstance(model, FixedThresholdClassifier):
        model.estimator_ = fit_weighted(clone(model.estimator), rows, target, weights)
    elif isinstance(model, VotingClassifier | VotingRegressor):
        codes = LabelEncoder().fit_transform(target) if isinstance(model, VotingClassifier) else target
        members = [fit_weighted(clone(member), rows, codes, weights) for _, member in model.estimators]
        assembled(model, members, target)
    else:
        model.fit(rows, target, sample_weight=weights)
    return model


def assembled(vote: Any, members: list[Any], labels: Any = None) -> Any:
    """The vote as its own `fit` would leave it, with these fitted members."""
    vote.estimators_ = members
    vote.named_estimators_ = Bunch(**dict(zip(vote.named_estimators, members, strict=True)))
    if isinstance(vote, VotingClassifier):
        vote.le_ = LabelEncoder().fit(members[0].classes_ if labels is None else labels)
        vote.classes_ = vote.le_.classes_
    return vote


def takes_weights(model: Any) -> bool:
    return (
        takes_weights(model[-1]) if isinstance(model, Pipeline) else has_fit_parameter(model, "sample_weight")
    )
