"""Nested cross-validation: the whole search is repeated inside each fold, and scored on the rows that it left out."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace

from bayesoptuna.automl.model_setup import set_up_models
from bayesoptuna.automl.problem import Problem
from bayesoptuna.common.errors import InputError, SearchFailedError
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import OuterFold
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.journal import Journal

SECONDS_BETWEEN_REPORTS = 0.5
STOPPED = "the search was stopped."

Search = Callable[[Problem, RunContext], None]


def inner_problems(problem: Problem) -> list[Problem]:
    """The problem inside each outer fold. Raises `InputError` if one has too few rows to be folded again."""
    table, config = problem.setup.table, problem.config
    inner = config.replace(
        nested_cv=False, confirm_top=0, final_rows=None, time_budget=config.seconds_per_search
    )
    found = []
    try:
        with warnings.catch_warnings(action="ignore"):
            for split in table.dataset.split.nested(config.full_folds):
                if len(split.folds) < split.cv:
                    raise ValueError("There are too few moments in time.")
                setup = set_up_models(replace(table, dataset=replace(table.dataset, split=split)), inner)
                found.append(Problem(setup, inner, [], problem.predicted))
    except ValueError as error:
        message = (
            f"The table is too small for nested cross-validation with {config.full_folds} folds. {error}"
        )
        raise InputError(message, "nested_cv") from None
    return found


def run_nested(problem: Problem, context: RunContext, search: Search, is_stopped: bool) -> None:
    """Run each inner search that has not ended yet, and record its score. If one cannot end, a notice says why."""
    try:
        reason = STOPPED if is_stopped else _run_searches(problem, context, search)
    except KeyboardInterrupt:
        reason = STOPPED
    except SearchFailedError as error:
        reason = f"one of its searches failed. {error}"
    if reason:
        message = f"The nested cross-validation was not completed, as {reason}"
        advice = "The score to report does not use it."
        context.journal.record(Notice("nested_cv_unfinished", message, advice, "warning"))


def _run_searches(problem: Problem, context: RunContext, search: Search) -> str:
    """Each gets the main search's number of trials and any chosen threshold. Returns why it gave up, if it did."""
    journal = context.journal
    threshold = journal.history.wanted_threshold or problem.config.threshold
    alike = {"n_trials": len(journal.history.trials), "threshold": threshold}
    for number, inner in enumerate(inner_problems(problem)):
        if (earlier := journal.history.outer_folds.get(number)) and earlier.score is not None:
            continue
        inner = replace(inner, config=inner.config.replace(**alike))
        own = Journal(inner.opening_events())
        own.subscribe(_reporter(journal, number), None)
        journal.record(OuterFold(number, 0))
        search(inner, RunContext(own, context.stop))
        history = own.history
        if history.status.state == "stopped":
            return STOPPED
        if not (history.best and history.held_out) or history.held_out.best is None:
            return f"the metric is undefined in fold {number + 1}."
        journal.record(OuterFold(number, len(history.trials), history.held_out.best, history.best.params))
    return ""


def _reporter(journal: Journal, number: int) -> Callable[[Trial], None]:
    last = time.monotonic()

    def report(trial: Trial) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_REPORTS:
            last = time.monotonic()
            journal.record(OuterFold(number, trial.number + 1))

    return report
