"""What models, pipelines and metrics are called on pages, where the code's names would mean little."""

import re

from bayesoptuna.core.config import AUTO_MODEL
from bayesoptuna.core.trial import ENSEMBLE
from bayesoptuna.models.feature_steps import NO_STEP
from bayesoptuna.models.metrics import ALL_METRICS, COST
from bayesoptuna.models.pipeline_space import split_pipeline_name

# By kind, its colour and each model's label under its name without the task. The colours are Okabe and Ito's.
KINDS = {
    "LightGBM": ("#0072B2", {"LGBM": "LightGBM"}),
    "Other boosting": (
        "#56B4E9",
        {
            "GradientBoosting": "Gradient boosting",
            "HistGradientBoosting": "Histogram boosting",
            "AdaBoost": "AdaBoost",
            "XGB": "XGBoost",
        },
    ),
    "Forests and trees": (
        "#009E73",
        {"RandomForest": "Random forest", "ExtraTrees": "Extra trees", "DecisionTree": "Decision tree"},
    ),
    "Linear models": (
        "#E69F00",
        {
            "LogisticRegression": "Logistic regression",
            "Ridge": "Ridge regression",
            **dict.fromkeys(("LinearSVC", "LinearSVR"), "Linear support vector machine"),
            "SGD": "Stochastic gradient descent",
            "PassiveAggressive": "Passive-aggressive model",
            "LinearDiscriminantAnalysis": "Linear discriminant analysis",
        },
    ),
    "Support vector machines": ("#D55E00", dict.fromkeys(("SVC", "SVR"), "Support vector machine")),
    "Neural networks": ("#CC79A7", {"MLP": "Neural network", "DeepMLP": "Two-layer neural network"}),
    "Neighbours and Bayes": (
        "#8A8F98",
        {
            "KNeighbors": "Nearest neighbours",
            "QuadraticDiscriminantAnalysis": "Quadratic discriminant analysis",
            "GaussianNB": "Gaussian naive Bayes",
            "BernoulliNB": "Bernoulli naive Bayes",
            "MultinomialNB": "Multinomial naive Bayes",
        },
    ),
    "Ensembles": ("#B5A300", {ENSEMBLE: ENSEMBLE}),
}
_MODEL_LABELS = {name: label for _, models in KINDS.values() for name, label in models.items()}
_MODEL_LABELS[AUTO_MODEL] = "Any model"
_METRIC_WORDS = {"roc": "ROC", "auc": "AUC", "r2": "R²", "d2": "D²", "f1": "F1", "corrcoef": "correlation"}


def model_label(name: str) -> str:
    """A user's own estimator keeps its name."""
    return _MODEL_LABELS.get(re.sub("(Classifier|Regressor)$", "", name), name)


def pipeline_label(name: str) -> str:
    step, model = split_pipeline_name(name)
    return model_label(model) + f" after {step}" * (step != NO_STEP)


def metric_label(name: str) -> str:
    """A `neg_` metric gets the name of its error. A user's own scorer keeps its name."""
    if name not in ALL_METRICS and name != COST.name:
        return name
    text = " ".join(_METRIC_WORDS.get(word, word) for word in name.removeprefix("neg_").split("_"))
    return (
        (text[0].upper() + text[1:])
        .replace("brier", "Brier")
        .replace("ovr", "(one against the rest)")
        .replace("ovo", "(in pairs)")
    )
