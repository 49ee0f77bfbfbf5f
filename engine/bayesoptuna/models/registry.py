"""The models by name. An entry here puts a model in the form, the command and the docs' table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from bayesoptuna.common.errors import InputError, unknown_name
from bayesoptuna.common.formatting import format_list
from bayesoptuna.core.config import AUTO_MODEL, TaskType
from bayesoptuna.models.families import boosting, generative, kernel_knn_mlp, linear, trees
from bayesoptuna.models.families.base import Family, Shape, Unknown
from bayesoptuna.space import Params, ParamSpec

LOAD_LIGHTGBM = "On a Mac, LightGBM needs `brew install libomp`."


@dataclass(frozen=True)
class Model:
    """A model that can be tuned. `source` names a class to import on first use, or is the user's estimator."""

    name: str
    task_type: TaskType
    family: Family
    source: Any
    settings: Params = field(default_factory=dict)

    @cached_property
    def estimator(self) -> Any:
        return resolve_name(self.source)(**self.settings) if isinstance(self.source, str) else self.source

    def untuned(self, shape: Shape, seed: int) -> Any:
        return seeded(clone(self.estimator).set_params(**self.family.fixed(shape)), seed)


def seeded(estimator: Any, seed: int) -> Any:
    settings = estimator.get_params()
    unseeded = [
        name for name in settings if name.split("__")[-1] == "random_state" and settings[name] is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, seed))


def _classifier(source: str, family: Family, name: str = "", **settings: Any) -> Model:
    return Model(name or source.split(":")[1], "classification", family, source, settings)


def _regressor(source: str, family: Family, name: str = "", **settings: Any) -> Model:
    return Model(name or source.split(":")[1], "regression", family, source, settings)


def _both(stem: str, family: Family, name: str = "") -> Iterator[Model]:
    yield _classifier(f"{stem}Classifier", family, name and f"{name}Classifier")
    yield _regressor(f"{stem}Regressor", family, name and f"{name}Regressor")


MODELS = {
    model.name: model
    for model in (
        *_both("sklearn.ensemble:RandomForest", trees.Forest()),
        *_both("sklearn.ensemble:ExtraTrees", trees.ExtraTrees()),
        *_both("sklearn.tree:DecisionTree", trees.Tree()),
        *_both("sklearn.ensemble:GradientBoosting", boosting.Boosting()),
        *_both("sklearn.ensemble:HistGradientBoosting", boosting.Histograms()),
        _classifier("sklearn.ensemble:AdaBoostClassifier", boosting.Adaptive(), estimator=boosting.STUMP),
        _regressor("sklearn.ensemble:AdaBoostRegressor", boosting.Adaptive(), estimator=boosting.SMALL_TREE),
        _classifier("sklearn.svm:SVC", kernel_knn_mlp.SupportVectors()),
        _regressor("sklearn.svm:SVR", kernel_knn_mlp.SupportVectors()),
        *_both("sklearn.neighbors:KNeighbors", kernel_knn_mlp.Neighbours()),
        *_both("sklearn.neural_network:MLP", kernel_knn_mlp.Network()),
        *_both("sklearn.neural_network:MLP", kernel_knn_mlp.DeepNetwork(), "DeepMLP"),
        _classifier("sklearn.linear_model:LogisticRegression", linear.Logistic()),
        _regressor("sklearn.linear_model:Ridge", linear.RidgePenalty()),
        _classifier("sklearn.svm:LinearSVC", linear.LinearMargin()),
        _regressor("sklearn.svm:LinearSVR", linear.LinearMargin()),
        _classifier("sklearn.linear_model:SGDClassifier", linear.GradientDescent(linear.SMOOTH_LOSSES)),
        _regressor("sklearn.linear_model:SGDRegressor", linear.GradientDescent(linear.STEP_SIZE)),
        *_both("sklearn.linear_model:SGD", linear.PassiveAggressive(), "PassiveAggressive"),
        _classifier(
            "sklearn.discriminant_analysis:LinearDiscriminantAnalysis", generative.LinearDiscriminant()
        ),
        _classifier(
            "sklearn.discriminant_analysis:QuadraticDiscriminantAnalysis", generative.QuadraticDiscriminant()
        ),
        _classifier("sklearn.naive_bayes:GaussianNB", generative.GaussianBayes()),
        _classifier("sklearn.naive_bayes:BernoulliNB", generative.BernoulliBayes()),
        _classifier("sklearn.naive_bayes:MultinomialNB", generative.MultinomialBayes()),
        *_both("lightgbm:LGBM", boosting.LightBoosting()),
        *_both("xgboost:XGB", boosting.ExtremeBoosting()),
    )
}


def is_installed(model: Model) -> bool:
    return _can_load(model.source.split(":")[0].split(".")[0])


@cache
def _can_load(package: str) -> bool:
    """A booster may be installed and still fail to load, as LightGBM does on a Mac without libomp."""
    try:
        import_module(package)
    except ImportError, OSError, ValueError:
        return False
    return True


def default_booster(task_type: TaskType) -> Model:
    """The model that a search of all models starts with and is compared with."""
    kind = "Classifier" if task_type == "classification" else "Regressor"
    return next(filter(is_installed, (MODELS[f"LGBM{kind}"], MODELS[f"HistGradientBoosting{kind}"])))


def models_for(task_type: TaskType | None) -> list[Model]:
    """The models that can be loaded here."""
    return [
        model for model in MODELS.values() if task_type in (None, model.task_type) and is_installed(model)
    ]


def model_names(task_type: TaskType | None) -> list[str]:
    return [AUTO_MODEL, *(model.name for model in models_for(task_type))]


def find_model(name: str) -> Model:
    if name not in MODELS:
        raise unknown_name("model", name, MODELS, "model_name")
    if not is_installed(MODELS[name]):
        remedy = (
            LOAD_LIGHTGBM if name.startswith("LGBM") else "Install BayesOptuna with its `boosters` extra."
        )
        raise InputError(f"{name} cannot be loaded. {remedy}", "model_name")
    return MODELS[name]


def choose_model(name: str | None, own_estimator: Any, task_type: TaskType | None = None) -> Model:
    """Return the user's own estimator as a model, or else the named model, or else the task's default."""
    if own_estimator is None:
        model = find_model(name) if name else default_booster(task_type or "classification")
    elif isinstance(own_estimator, BaseEstimator) and (
        is_classifier(own_estimator) or is_regressor(own_estimator)
    ):
        own_task: TaskType = "classification" if is_classifier(own_estimator) else "regression"
        model = Model(type(own_estimator).__name__, own_task, Unknown(), own_estimator)
    else:
        raise InputError(
            "The estimator must be an instance of a scikit-learn classifier or regressor.", "estimator"
        )
    if task_type and task_type != model.task_type:
        others = format_list(other.name for other in models_for(task_type))
        raise InputError(
            f"{model.name} is for {model.task_type}, but this task is {task_type}; choose from {others}.",
            "model_name",
        )
    return model


def default_search_space(model_name: str) -> list[ParamSpec]:
    """Return a model's default search space, as a starting point for your own.

    A search that is given no space also adapts these ranges to its table.

    Parameters
    ----------
    model_name : str
        A model's name, such as "SVC". `bayesoptuna list` names them all.

    Returns
    -------
    list of ParamSpec
        The parameters, to edit and pass as `space` to `AutoMLConfig`.

    Raises
    ------
    InputError
        If the model is unknown or not installed.

    Examples
    --------
    >>> from bayesoptuna import default_search_space
    >>> space = {spec.name: spec for spec in default_search_space("SVC")}
    >>> space["C"].kind, space["C"].log
    ('float', True)
    """
    return find_model(model_name).family.space(None)
