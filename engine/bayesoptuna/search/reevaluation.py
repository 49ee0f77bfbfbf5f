"""Score the best trials again on fresh folds or seeds. The best of many noisy scores is partly luck."""

from collections.abc import Iterator
from dataclasses import replace

from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import Confirmation
from bayesoptuna.core.history import History
from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.execution.base import JobQueue
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.objective import Objective
from bayesoptuna.search.running_trial import RunningTrial

FRESH_ROUNDS = 2
FRESH_SEEDS = 5


def unconfirmed(history: History, count: int) -> list[Trial]:
    """Those of the `count` best trials that have not been scored again yet. Empty if another release made the run."""
    if not history.plan.is_of_this_release:
        return []
    best = history.plan.goal.ranked(history.trials)[:count]
    return [trial for trial in best if trial.number not in history.confirmations]


def confirm[ObjectiveT: Objective](
    journal: Journal, executor: JobQueue[ObjectiveT], task_count: int, trials: list[Trial]
) -> None:
    """Score `trials` on the executor's fresh objective, and record the results."""
    timeout = journal.history.plan.config.trial_timeout
    running_trials = [
        RunningTrial(
            executor,
            trial.number,
            Suggestion(journal.history.runnable_params(trial)),
            task_count,
            timeout and timeout * task_count / len(trial.fold_scores),
        )
        for trial in trials
    ]
    for trial, running in zip(trials, running_trials, strict=True):
        again = running.wait().trial()
        if again.state == "pruned":
            again = replace(again, fold_scores=[], error="The objective pruned it.")
        journal.record(Confirmation(trial.number, trial.params, again.fold_scores, again.error))
    for notice in _notices(journal.history):
        journal.record(notice)


def _notices(history: History) -> Iterator[Notice]:
    for failed in history.confirmations.values():
        if failed.error:
            yield Notice(
                "confirmation_failed", f"Trial {failed.number} could not be scored again. {failed.error}"
            )
    ranked = history.confirmed()
    if ranked and history.best and ranked[0].number != history.best.number:
        message = (
            f"Scored again, trial {ranked[0].number} does best ({history.plan.in_words(ranked[0].mean)}), "
            f"not trial {history.best.number}, whose lead was at least partly luck."
        )
        yield Notice("confirmation_disagrees", message, "Compare their spreads before choosing between them.")
