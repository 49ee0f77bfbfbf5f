"""The models by name. An entry here puts a model in the form, the command and the docs' table."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier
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
    estimator_class: Any
    family: families.Family

    @property
    def name(self) -> str:
        return str(self.estimator_class.__name__)

    @property
    def task_type(self) -> TaskType:
        return "classification" if is_classifier(self.estimator_class()) else "regression"

    def untuned(self, shape: families.Shape, seed: int) -> Any:
        estimator = self.estimator_class(**self.family.fixed(shape))
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=seed)
        return estimator


MODELS = {
    model.name: model
    for model in (
        Model(RandomForestClassifier, families.Forest()),
        Model(RandomForestRegressor, families.Forest()),
        Model(GradientBoostingClassifier, families.Boosting()),
        Model(GradientBoostingRegressor, families.Boosting()),
        Model(SVC, families.SupportVectors()),
        Model(SVR, families.SupportVectors()),
        Model(KNeighborsClassifier, families.Neighbours()),
        Model(KNeighborsRegressor, families.Neighbours()),
        Model(LogisticRegression, families.Logistic()),
        Model(Ridge, families.RidgePenalty()),
    )
}


def models_for(task_type: TaskType) -> list[Model]:
    """The first is the default."""
    return [model for model in MODELS.values() if model.task_type == task_type]


def find_model(name: str, task_type: TaskType | None = None) -> Model:
    if name not in MODELS:
        raise unknown_name("model", name, MODELS, "model_name")
    model = MODELS[name]
    if task_type not in (None, model.task_type):
        others = listed(other.name for other in MODELS.values() if other.task_type == task_type)
        raise InputError(
            f"{name} is for {model.task_type}, but this task is {task_type}; choose from {others}.",
            "model_name",
        )
    return model


def default_search_space(model_name: str) -> list[ParamSpec]:
    """A model's default space, before a search fits its ranges to the table."""
    return find_model(model_name).family.space(None)
