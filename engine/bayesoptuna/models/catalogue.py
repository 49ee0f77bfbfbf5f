"""The models by name. An entry here puts a model in the form, the command and the docs' table."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

from bayesoptuna.config import TaskType
from bayesoptuna.errors import InputError, unknown_name
from bayesoptuna.models import families
from bayesoptuna.space import ParamSpec
from bayesoptuna.text import listed


@dataclass(frozen=True)
class Model:
    estimator: Any
    family: families.Family

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    @property
    def task_type(self) -> TaskType:
        return "classification" if is_classifier(self.estimator) else "regression"

    def untuned(self, shape: families.Shape, seed: int) -> Any:
        estimator = clone(self.estimator).set_params(**self.family.fixed(shape))
        settings = estimator.get_params()
        unseeded = [
            name for name in settings if name.split("__")[-1] == "random_state" and settings[name] is None
        ]
        return estimator.set_params(**dict.fromkeys(unseeded, seed))


MODELS = {
    model.name: model
    for model in (
        Model(RandomForestClassifier(), families.Forest()),
        Model(RandomForestRegressor(), families.Forest()),
        Model(GradientBoostingClassifier(), families.Boosting()),
        Model(GradientBoostingRegressor(), families.Boosting()),
        Model(SVC(), families.SupportVectors()),
        Model(SVR(), families.SupportVectors()),
        Model(KNeighborsClassifier(), families.Neighbours()),
        Model(KNeighborsRegressor(), families.Neighbours()),
        Model(LogisticRegression(), families.Logistic()),
        Model(Ridge(), families.RidgePenalty()),
    )
}


def models_for(task_type: TaskType) -> list[Model]:
    """The first is the default."""
    return [model for model in MODELS.values() if model.task_type == task_type]


def find_model(name: str) -> Model:
    if name not in MODELS:
        raise unknown_name("model", name, MODELS, "model_name")
    return MODELS[name]


def choose_model(name: str | None, own_estimator: Any, task_type: TaskType | None = None) -> Model:
    """The user's own estimator, or else the one named, or else the task's default."""
    if own_estimator is None:
        model = find_model(name) if name else models_for(task_type or "classification")[0]
    elif isinstance(own_estimator, BaseEstimator) and (
        is_classifier(own_estimator) or is_regressor(own_estimator)
    ):
        model = Model(own_estimator, families.Unknown())
    else:
        raise InputError(
            "The estimator must be an instance of a scikit-learn classifier or regressor.", "estimator"
        )
    if task_type and task_type != model.task_type:
        others = listed(other.name for other in models_for(task_type))
        raise InputError(
            f"{model.name} is for {model.task_type}, but this task is {task_type}; choose from {others}.",
            "model_name",
        )
    return model


def default_search_space(model_name: str) -> list[ParamSpec]:
    """A model's default space, before a search fits its ranges to the table."""
    return find_model(model_name).family.space(None)
