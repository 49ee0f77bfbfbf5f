"""The model of any trial of a finished search, such as a quicker one on the Pareto front."""

import warnings
from numbers import Integral

from sklearn.pipeline import Pipeline

from bayesoptuna.automl.prepare import prepare
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.errors import InputError
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.decisions.steps import with_decision
from bayesoptuna.models.fitting import fit_weighted


def fit_trial(result: SearchResult, trial: Trial | int) -> Pipeline:
    """Fit the pipeline of one trial on the search's training rows.

    Parameters
    ----------
    result : SearchResult
        The result of a search on a table.
    trial : Trial or int
        A complete trial or its number, for example from `result.pareto_trials`.

    Returns
    -------
    sklearn.pipeline.Pipeline
        A model that is used like `result.best_estimator`. Its score is the trial's, and it has no test score.

    Raises
    ------
    InputError
        If there is no such complete trial, or an earlier release made the search.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from bayesoptuna import AutoMLConfig, fit_trial, run_automl_search
    >>> table = load_wine(as_frame=True).frame
    >>> result = run_automl_search(table, AutoMLConfig(target="target", model_name="SVC", n_trials=3))
    >>> quickest = fit_trial(result, result.pareto_trials[-1])
    >>> len(quickest.predict(table))
    178
    """
    history, number = result.history, trial.number if isinstance(trial, Trial) else trial
    is_known = isinstance(number, Integral) and 0 <= number < len(history.trials)
    if not is_known or history.trials[number].state != "complete":
        raise InputError(f"The search has no complete trial {number!r}.", "trial")
    if number == result.best_trial.number:
        return result.best_estimator
    if not history.plan.is_of_this_release:
        raise InputError("An earlier release made this search, so only its best model is at hand.", "trial")
    chosen, problem = history.trials[number], prepare(result.table, result.config, result.own_estimator)
    split, pipeline = (
        problem.dataset.split,
        problem.setup.pipeline_space.pipeline(history.runnable_params(chosen)),
    )
    train = problem.setup.rows(split.train)
    with warnings.catch_warnings(action="ignore"):
        fit_weighted(pipeline, train.features, train.target, split.target.weights_of(split.train))
    return with_decision(pipeline, chosen.decision, split.target.positive_class)
