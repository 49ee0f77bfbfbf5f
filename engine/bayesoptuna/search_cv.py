"""A replacement for scikit-learn's `RandomizedSearchCV` in which an engine proposes the candidates."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import ParameterSampler, RandomizedSearchCV, check_cv
from sklearn.utils import check_random_state, get_tags
from sklearn.utils._param_validation import StrOptions

from bayesoptuna.api.optimize import optimize
from bayesoptuna.common.errors import SearchFailedError
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.space import Params, ParamSpec, is_literal, label_of

GRID, SCORE = "grid", "mean_test_score"
# An unbounded distribution is searched between the quantiles TAIL and 1 - TAIL.
TAIL = 0.001


class BayesOptunaSearchCV(RandomizedSearchCV):  # type: ignore[misc]
    """A replacement for scikit-learn's `RandomizedSearchCV` in which an engine proposes the candidates.

    It has the same arguments, methods and attributes, plus `engine` and `workspace`. scikit-learn scores each
    candidate on all folds, so there is no pruning.

    Parameters
    ----------
    estimator : estimator
        The scikit-learn estimator to tune.
    param_distributions : dict or list of dict
        By parameter name, a list of values or a SciPy distribution. An unbounded distribution is searched
        between its 0.1% and 99.9% quantiles.
    n_iter : int, default=10
        The largest number of candidates to try.
    engine : str, default="auto"
        The search algorithm: "auto", "optuna", "bayes_gp", "cmaes", "genetic", "random" or "grid".
    scoring : str, callable, list, tuple or dict, default=None
        The metric, by default the estimator's `score` method. With several, the search optimises the one
        named in `refit`, or else the first.
    n_jobs : int, default=None
        How many folds of one candidate run in parallel. -1 uses all cores.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all the data. With several metrics, the one to choose it by.
    cv : int, splitter or iterable, default=None
        The folds, five by default. Every candidate gets the same ones.
    verbose : int, default=0
        How much progress scikit-learn prints.
    pre_dispatch : int or str, default="2*n_jobs"
        The number of parallel jobs to dispatch ahead.
    random_state : int or RandomState, default=None
        Seeds the engine. Pass an int to get the same candidates each time.
    error_score : "raise" or float, default=np.nan
        The score of a failed fit. With "raise", the error is raised.
    return_train_score : bool, default=False
        Whether `cv_results_` includes the training scores.
    workspace : str or path-like, default=None
        A workspace folder, or a server's address. Each call of `fit` is shown live in its dashboard.

    Attributes
    ----------
    best_params_ : dict
        The parameters of the best candidate.
    best_score_ : float
        Its mean cross-validated score.
    best_estimator_ : estimator
        The best candidate fitted on all the data, unless `refit` is False.
    cv_results_ : dict
        Each candidate's parameters, scores and times. Candidates that failed on every fold come last.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from bayesoptuna import BayesOptunaSearchCV
    >>> X, y = load_iris(return_X_y=True)
    >>> search = BayesOptunaSearchCV(SVC(), {"C": loguniform(0.1, 100)}, n_iter=5, random_state=0)
    >>> bool(search.fit(X, y).best_score_ > 0.9)
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **RandomizedSearchCV._parameter_constraints,
        "engine": [StrOptions(set(ENGINES) - {"manual"})],
        "workspace": [str, PathLike, None],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        n_iter: int = 10,
        engine: str = "auto",
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        workspace: str | PathLike[str] | None = None,
    ) -> None:
        self.engine, self.workspace = engine, workspace
        super().__init__(
            estimator,
            param_distributions,
            n_iter=n_iter,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            random_state=random_state,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags

    def _check_input_parameters(self, X: Any, y: Any, split_params: Params) -> None:
        # A splitter that shuffles without a seed would give each candidate other folds.
        self._checked_cv_orig: Any = check_cv(list(self._checked_cv_orig.split(X, y, **split_params)))

    def _format_results(
        self, candidate_params: list[Params], n_splits: int, out: list[Params], more_results: Any = None
    ) -> Any:
        self._scored = (candidate_params, out)
        return super()._format_results(candidate_params, n_splits, out, more_results)

    def _run_search(self, evaluate_candidates: Callable[..., Params], *, callback_ctx: Any = None) -> None:
        space = _Space(ParameterSampler(self.param_distributions, self.n_iter).param_distributions)
        scoring = _Scoring(evaluate_candidates, space, self.refit, self.error_score == "raise")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        settings: Params = {
            "engine": self.engine,
            "n_trials": self.n_iter,
            "seed": seed,
            "parallel_trials": 1,
        }
        settings |= {
            "workspace": self.workspace,
            "name": type(self.estimator).__name__,
            "direction": {SCORE: "maximize"},
        }
        with suppress(SearchFailedError):
            result = optimize(scoring.score, space.specs, on_trial=scoring.raise_if_fatal, **settings)
            # Stop on the page ends the search with the candidates so far.
            is_from_the_page = self.workspace and scoring.results and not scoring.was_interrupted
            if result.history.status.state == "stopped" and not is_from_the_page:
                raise KeyboardInterrupt
        if scoring.errors and not scoring.results:
            raise scoring.errors[0]
        if scoring.failed:
            self._add_failures(scoring)
        del self._scored

    def _add_failures(self, scoring: _Scoring) -> None:
        """Add the candidates whose fits all failed to the results.

        scikit-learn does not record a batch in which every fit failed, and here each candidate is one batch.
        """
        message = (
            f"Every fit failed for {len(scoring.failed)} candidates. The first error:\n{scoring.errors[0]}"
        )
        warnings.warn(message, FitFailedWarning, stacklevel=2)
        candidates, folds = self._scored
        like = folds[0]["test_scores"]
        score = dict.fromkeys(like, self.error_score) if isinstance(like, dict) else self.error_score
        failure = folds[0] | {"test_scores": score, "train_scores": score, "fit_time": 0.0, "score_time": 0.0}
        folds = folds + [failure] * (self.n_splits_ * len(scoring.failed))
        scoring.results.update(self._format_results([*candidates, *scoring.failed], self.n_splits_, folds))


@dataclass(frozen=True)
class _Parameter:
    """One entry of `param_distributions`: what is searched for it, and how that gives the estimator's `value`."""

    spec: ParamSpec
    value: Callable[[Any], Any] = lambda searched: searched


class _Space:
    """The space for `param_distributions`. With several dicts, a parameter's name starts with its dict's place."""

    def __init__(self, grids: Sequence[Mapping[str, Any]]) -> None:
        has_choice = len(grids) > 1 or not grids[0]
        self._grids = [
            {
                name: _parameter(f"{place}." * has_choice + name, values)
                for name, values in sorted(grid.items())
            }
            for place, grid in enumerate(grids)
        ]
        self._has_choice = has_choice
        self.specs = [ParamSpec(GRID, "categorical", choices=range(len(grids)))] * has_choice + [
            each.spec.replace(when={GRID: [place]} if has_choice else {})
            for place, grid in enumerate(self._grids)
            for each in grid.values()
        ]

    def candidate(self, point: Params) -> Params:
        grid = self._grids[point[GRID] if self._has_choice else 0]
        return {name: each.value(point[each.spec.name]) for name, each in grid.items()}


def _parameter(name: str, values: Any) -> _Parameter:
    if hasattr(values, "ppf"):
        return _of_distribution(name, values)
    if hasattr(values, "rvs"):
        return _Parameter(
            ParamSpec(f"{name} (seed)", "int", 0, 2**31 - 1), lambda seed: values.rvs(random_state=seed)
        )
    listed, place = list(values), f"{name} (place in its list)"
    if all(isinstance(value, Real) for value in listed) and listed == sorted(listed):
        return _Parameter(ParamSpec(place, "int", 0, len(listed) - 1), listed.__getitem__)
    if is_literal(listed) and len(set(map(label_of, listed))) == len(listed):
        return _Parameter(ParamSpec(name, "categorical", choices=listed))
    return _Parameter(ParamSpec(place, "categorical", choices=range(len(listed))), listed.__getitem__)


def _of_distribution(name: str, distribution: Any) -> _Parameter:
    """The commonest kinds are ranges. Any other is searched by quantile, which keeps its shape."""
    kind, (low, high) = getattr(getattr(distribution, "dist", None), "name", ""), distribution.support()
    if kind == "randint":
        return _Parameter(ParamSpec(name, "int", low, high))
    if kind in ("loguniform", "reciprocal") and low > 0:
        return _Parameter(ParamSpec(name, "float", float(low), float(high), log=True))
    if kind == "uniform":
        # An end may be a value that the estimator refuses, such as 0.
        return _Parameter(ParamSpec(name, "float", *distribution.ppf([1e-9, 1 - 1e-9]).tolist()))

    def value(share: float) -> float:
        found = float(distribution.ppf(share))
        return int(found) if hasattr(distribution, "pmf") and found.is_integer() else found

    ends = (TAIL if np.isinf(low) else 1e-9, 1 - (TAIL if np.isinf(high) else 1e-9))
    return _Parameter(ParamSpec(f"{name} (quantile)", "float", *ends), value)


class _Scoring:
    def __init__(self, evaluate: Callable[..., Params], space: _Space, refit: Any, is_strict: bool) -> None:
        self.results: Params = {}
        self.failed: list[Params] = []
        self.was_interrupted = False
        self.errors: list[Exception] = []
        self._evaluate, self._space, self._refit, self._is_strict = evaluate, space, refit, is_strict

    def score(self, point: Params) -> Params:
        """The mean scores, and the values of the parameters that are not searched as they are."""
        candidate = self._space.candidate(point)
        try:
            self.results = self._evaluate([candidate])
        except KeyboardInterrupt:
            self.was_interrupted = True
            raise
        except Exception as error:
            self.errors.append(error)
            self.failed.append(candidate)
            raise
        # With several metrics, optimise the one named in `refit`, or else the first.
        followed = f"mean_test_{self._refit}"
        means = [name for name in self.results if name.startswith("mean_test_")]
        scores = {name: float(self.results[name][-1]) for name in means}
        indirect = {name: value for name, value in candidate.items() if name not in point}
        return {SCORE: scores[followed if followed in means else means[0]]} | scores | indirect

    def raise_if_fatal(self, _trial: Trial) -> None:
        if self.errors and (self._is_strict or "fits failed" not in str(self.errors[-1])):
            raise self.errors[-1]
