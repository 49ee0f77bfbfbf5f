"""Tune machine-learning models on tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesoptuna.api import run_automl_search as run_automl_search
    from bayesoptuna.comparing import compare as compare
    from bayesoptuna.comparing import repeat_comparison as repeat_comparison
    from bayesoptuna.config import AutoMLConfig as AutoMLConfig
    from bayesoptuna.errors import ExportError as ExportError
    from bayesoptuna.errors import InputError as InputError
    from bayesoptuna.errors import SearchFailedError as SearchFailedError
    from bayesoptuna.export.comparison import save_comparison as save_comparison
    from bayesoptuna.export.folder import save_results as save_results
    from bayesoptuna.export.sklearn_code import sklearn_code as sklearn_code
    from bayesoptuna.export.workbook import save_workbook as save_workbook
    from bayesoptuna.functions import optimize as optimize
    from bayesoptuna.models.catalogue import default_search_space as default_search_space
    from bayesoptuna.notice import Notice as Notice
    from bayesoptuna.predicting import predict as predict
    from bayesoptuna.prior import Prior as Prior
    from bayesoptuna.result import SearchResult as SearchResult
    from bayesoptuna.search_cv import BayesOptunaSearchCV as BayesOptunaSearchCV
    from bayesoptuna.space import ParamSpec as ParamSpec
    from bayesoptuna.steering import load_steering as load_steering
    from bayesoptuna.tables.reading import read_table as read_table
    from bayesoptuna.trial import Trial as Trial
    from bayesoptuna.trial import load_trials as load_trials

# Each name is imported on first use: scikit-learn alone takes a second, which `--help` must not wait for.
_MODULE_OF = {
    "AutoMLConfig": "config",
    "BayesOptunaSearchCV": "search_cv",
    "ExportError": "errors",
    "InputError": "errors",
    "Notice": "notice",
    "ParamSpec": "space",
    "Prior": "prior",
    "SearchFailedError": "errors",
    "SearchResult": "result",
    "Trial": "trial",
    "compare": "comparing",
    "optimize": "functions",
    "predict": "predicting",
    "sklearn_code": "export.sklearn_code",
    "repeat_comparison": "comparing",
    "save_comparison": "export.comparison",
    "default_search_space": "models.catalogue",
    "load_steering": "steering",
    "load_trials": "trial",
    "read_table": "tables.reading",
    "run_automl_search": "api",
    "save_results": "export.folder",
    "save_workbook": "export.workbook",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
