"""The steps that every search takes, whether it tunes a function or a pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing

from bayesoptuna.core.lifecycle import Ending
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.core.trial import Trial
from bayesoptuna.search.context import RunContext
from bayesoptuna.search.deadline import Deadline
from bayesoptuna.search.execution.base import Executor
from bayesoptuna.search.final_executor import FinalFitExecutor
from bayesoptuna.search.loop import SearchLoop
from bayesoptuna.search.objective import Objective
from bayesoptuna.search.reevaluation import confirm, unconfirmed


class SearchRun[ObjectiveT: Objective](ABC):
    """Starts a run, searches, finishes it and records how it ended. A subclass says what is searched."""

    def __init__(self, context: RunContext) -> None:
        self.context, self.journal = context, context.journal

    def run(self, replay: Sequence[Trial] = ()) -> None:
        """Carry the run out. `replay` has an earlier run's trials, whose time-outs and stop are repeated."""
        lifecycle = self.journal.lifecycle
        with lifecycle.running(), self.open_executor(objective := self.objective()) as executor:
            loop = self.loop(executor, objective.task_count, replay)
            # The workers have it now.
            del objective
            ending = self.search(executor, loop)
            if self.journal.history.best:
                self.finish(executor, ending, loop.deadline)
        lifecycle.end(ending)

    def loop(self, executor: Executor[ObjectiveT], task_count: int, replay: Sequence[Trial]) -> SearchLoop:
        hints = ObjectiveHints(objectives=len(self.journal.history.plan.objectives) or 1)
        return SearchLoop(self.context, executor, task_count, hints, replay)

    def search(self, executor: Executor[ObjectiveT], loop: SearchLoop) -> Ending:
        return loop.run()

    def confirm(self, count: int) -> None:
        """Score the `count` best trials again on the fresh objective, unless that has been done."""
        if trials := unconfirmed(self.journal.history, count):
            with self.open_executor(objective := self.fresh_objective()) as executor:
                confirm(self.journal, FinalFitExecutor(executor, self.context), objective.task_count, trials)

    @abstractmethod
    def objective(self) -> ObjectiveT: ...

    @abstractmethod
    def fresh_objective(self) -> ObjectiveT:
        """The objective on folds or seeds that the search has not used."""

    @abstractmethod
    def open_executor[PayloadT](self, payload: PayloadT) -> closing[Executor[PayloadT]]: ...

    @abstractmethod
    def finish(self, executor: Executor[ObjectiveT], ending: Ending, deadline: Deadline) -> None:
        """Do what follows the last trial. It is called only if some trial is complete."""
