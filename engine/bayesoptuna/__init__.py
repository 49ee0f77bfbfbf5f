"""Tune machine-learning models on tables.

`run_automl_search` tunes a model on a DataFrame, with the settings in an `AutoMLConfig`. `save_results`
saves the result, and `predict` applies the saved model to a new file. `compare` tests engines or models
against each other, `optimize` tunes any function, and `BayesOptunaSearchCV` replaces `RandomizedSearchCV`.
With a `Study` you run the loop yourself. `OptunaCallback` and `OptunaSampler` are for Optuna's studies.

Examples
--------
>>> from sklearn.datasets import load_wine
>>> from bayesoptuna import AutoMLConfig, run_automl_search
>>> table = load_wine(as_frame=True).frame
>>> config = AutoMLConfig(target="target", model_name="LogisticRegression", n_trials=3)
>>> result = run_automl_search(table, config)
>>> result.test_score > 0.8
True
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesoptuna.api.automl import run_automl_search as run_automl_search
    from bayesoptuna.api.compare import compare as compare
    from bayesoptuna.api.compare import repeat_comparison as repeat_comparison
    from bayesoptuna.api.optimize import optimize as optimize
    from bayesoptuna.api.optuna_callback import OptunaCallback as OptunaCallback
    from bayesoptuna.api.optuna_sampler import OptunaSampler as OptunaSampler
    from bayesoptuna.api.study import Study as Study
    from bayesoptuna.automl.result import SearchResult as SearchResult
    from bayesoptuna.common.errors import ExportError as ExportError
    from bayesoptuna.common.errors import InputError as InputError
    from bayesoptuna.common.errors import SearchFailedError as SearchFailedError
    from bayesoptuna.common.notice import Notice as Notice
    from bayesoptuna.core.config import AutoMLConfig as AutoMLConfig
    from bayesoptuna.core.prior import Prior as Prior
    from bayesoptuna.core.steering import load_steering as load_steering
    from bayesoptuna.core.trial import Trial as Trial
    from bayesoptuna.core.trial import load_trials as load_trials
    from bayesoptuna.data.io import read_table as read_table
    from bayesoptuna.models.registry import default_search_space as default_search_space
    from bayesoptuna.results.explanation import explain as explain
    from bayesoptuna.results.export.comparison import save_comparison as save_comparison
    from bayesoptuna.results.export.folder import save_results as save_results
    from bayesoptuna.results.export.sklearn_code import sklearn_code as sklearn_code
    from bayesoptuna.results.export.workbook import save_workbook as save_workbook
    from bayesoptuna.results.prediction import predict as predict
    from bayesoptuna.results.trial_model import fit_trial as fit_trial
    from bayesoptuna.search_cv import BayesOptunaSearchCV as BayesOptunaSearchCV
    from bayesoptuna.space import ParamSpec as ParamSpec

# Each name is imported on first use: scikit-learn alone takes a second, which `--help` must not wait for.
_MODULE_OF = {
    "AutoMLConfig": "core.config",
    "BayesOptunaSearchCV": "search_cv",
    "ExportError": "common.errors",
    "InputError": "common.errors",
    "OptunaCallback": "api.optuna_callback",
    "OptunaSampler": "api.optuna_sampler",
    "Study": "api.study",
    "fit_trial": "results.trial_model",
    "Notice": "common.notice",
    "ParamSpec": "space",
    "Prior": "core.prior",
    "SearchFailedError": "common.errors",
    "SearchResult": "automl.result",
    "Trial": "core.trial",
    "compare": "api.compare",
    "explain": "results.explanation",
    "optimize": "api.optimize",
    "predict": "results.prediction",
    "sklearn_code": "results.export.sklearn_code",
    "repeat_comparison": "api.compare",
    "save_comparison": "results.export.comparison",
    "default_search_space": "models.registry",
    "load_steering": "core.steering",
    "load_trials": "core.trial",
    "read_table": "data.io",
    "run_automl_search": "api.automl",
    "save_results": "results.export.folder",
    "save_workbook": "results.export.workbook",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
