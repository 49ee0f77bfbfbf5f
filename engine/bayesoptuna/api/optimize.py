"""Tune any Python function."""

from collections.abc import Callable, Sequence
from typing import Any

from bayesoptuna.api.callers_run import Folder, callers_run
from bayesoptuna.automl.result import Result
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.events import Event, RunSpec
from bayesoptuna.core.goal import Directions, Goal
from bayesoptuna.core.trial import Trial
from bayesoptuna.optimizers.registry import check_takes_several_objectives, resolve_settings
from bayesoptuna.search.execution.factory import start_workers
from bayesoptuna.search.function_objective import further_arguments
from bayesoptuna.search.function_search import FunctionSearch, check_can_be_sent, worker_settings
from bayesoptuna.space import ParamSpec


def optimize(
    objective: Callable[..., Any],
    space: Sequence[ParamSpec],
    *,
    direction: Directions = "maximize",
    on_trial: Callable[[Trial], object] | None = None,
    on_notice: Callable[[Notice], object] | None = None,
    workspace: Folder | None = None,
    name: str | None = None,
    resume: str | Result | None = None,
    **settings: Any,
) -> Result:
    """Find the parameters that maximise or minimise a function.

    The function runs in this process, unless you set `n_jobs`, `trial_timeout`, `memory_limit` or
    `scheduler`. Ctrl-C ends the search early and returns the result so far.

    Parameters
    ----------
    objective : callable
        Takes a dict of parameters and returns a number, or a dict of values. If it raises an exception,
        that trial is recorded as failed. With a further argument called `seed`, it receives the search's
        seed. With one called `trial`, it can call `trial.report(value, step)` and `trial.should_prune()`.
    space : sequence of ParamSpec
        The parameters to search. One whose condition does not hold is absent from the dict.
    direction : {"maximize", "minimize"} or dict, default="maximize"
        Whether higher or lower values are better. Scores are never negated. A dict such as
        {"loss": "minimize"} names the returned values to optimise. With several, the search is for their
        Pareto front, which is `result.pareto_trials`.
    on_trial : callable, default=None
        Called with each finished `Trial`.
    on_notice : callable, default=None
        Called with each `Notice`.
    workspace : str or path-like, default=None
        A workspace folder, or a server's address. The run is recorded there and shown live in its dashboard.
    name : str, default=None
        The run's name in the workspace. By default, the function's name.
    resume : Result or str, default=None
        An earlier result, or the ID of a run in `workspace`, to continue. Give the same settings as
        before. The budget may be larger, and counts the earlier trials too.
    **settings
        Any of the keywords under Other Parameters.

    Returns
    -------
    Result
        The trials, the best score and the best parameters.

    Other Parameters
    ----------------
    n_trials : int or None, default=50
        The number of trials, counting pruned and failed ones. There is no default limit if you set
        `time_budget` or `patience`, or use the "grid" or "manual" engine.
    time_budget : float, default=None
        Seconds to search. The first trial is always allowed to finish.
    clock : {"wall", "compute"}, default="wall"
        With "compute", `time_budget` counts the search's CPU time.
    patience : int, default=None
        Stop after this many trials without improvement.
    seed : int, default=0
        The seed for the engine.
    engine : str, default="auto"
        The search algorithm: "auto" (cost-aware Bayesian optimisation), "optuna" (TPE), "bayes_gp",
        "cmaes", "genetic", "random", "grid" or "manual".
    priors : sequence of Prior, default=()
        Where you expect good values. Only "auto" and "bayes_gp" use them.
    acquisition : {"ei", "pi", "ucb", "thompson"}, default="ei"
        The acquisition function of "auto" and "bayes_gp".
    surrogate : {"gp", "forest"}, default="gp"
        The surrogate of "auto" and "bayes_gp": a Gaussian process or a forest of trees.
    kappa : float, default=2.0
        The weight of the standard deviation in "ucb".
    xi : float, default=0.01
        For "bayes_gp", the margin by which "ei" and "pi" require a score to beat the best.
    grid_points : int, default=None
        For "grid", the number of values in each numeric range. By default, the most that fit the budget.
    points : sequence of dict, default=()
        For "manual", the points to try, in order.
    parallel_trials : int, default=None
        How many trials may run at once, which changes the trials. By default 8 for "random", "grid" and
        "manual", and 2 for the other engines.
    confirm_top : int, default=0
        After the search, evaluate this many of the best trials again with five other seeds. The scores
        are in `result.confirmed`.
    early_stop : bool, default=None
        If False, `trial.should_prune()` is true only for a trial that a person has stopped.
    n_jobs : int, default=None
        The number of worker processes, or -1 for all cores.
    trial_timeout : float, default=None
        Seconds for one trial. A slower trial is killed and recorded as failed.
    memory_limit : float, default=None
        Gigabytes that one call may use before its trial fails.
    scheduler : str, default=None
        The address of a Dask cluster to run the trials on.

    Raises
    ------
    InputError
        If there is a mistake in the space or the settings.
    SearchFailedError
        If every trial fails.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec, optimize
    >>> def loss(params):
    ...     return (params["x"] - 2) ** 2
    >>> result = optimize(loss, [ParamSpec("x", "float", -5, 5)], direction="minimize", n_trials=20)
    >>> round(result.best_params["x"])
    2
    """
    if not callable(objective):
        raise InputError("The objective must be a function that takes a dict of parameters.", "objective")
    goal = Goal.of(direction)
    if settings.get("early_stop") is None and "trial" in further_arguments(objective):
        settings["early_stop"] = True
    config, notices = resolve_settings(SearchSettings(space=list(space), **settings))
    if goal.has_several:
        check_takes_several_objectives(config)
    opening: list[Event] = [RunSpec.of_function(config, goal), *notices]
    name = name or getattr(objective, "__name__", "objective")
    if workers := worker_settings(config):
        start_workers(workers.n_jobs, workers.scheduler)
        check_can_be_sent(objective)
    with callers_run(opening, workspace, name, resume) as context:
        context.journal.subscribe(on_trial, on_notice)
        FunctionSearch(objective, config, context).run()
    return Result(context.journal.history, run_id=context.run_id)
