"""The one process of a workspace that carries out its queued runs, on one pool of warm workers."""

import logging
import os
import random
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil
from filelock import FileLock

from bayesoptuna.automl.pipeline_search import PipelineSearch
from bayesoptuna.common.errors import InputError, SearchFailedError
from bayesoptuna.common.machine import is_alive
from bayesoptuna.data.io import warm_up
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.search.execution.factory import pool_at, start_workers
from bayesoptuna.search.execution.local import shared_pool
from bayesoptuna.search.execution.worker import fork_server
from bayesoptuna.search.scheduler import POLL_SECONDS, RunTask, RunThreads, Scheduler
from bayesoptuna.workspace.disk_full import is_full_disk
from bayesoptuna.workspace.evaluation_cache import make_assessment
from bayesoptuna.workspace.logs import start_logging
from bayesoptuna.workspace.queued_problem import discard_problem, problem_of
from bayesoptuna.workspace.remote.receiver import Receiver
from bayesoptuna.workspace.run_queue import unfinished
from bayesoptuna.workspace.run_summary import Run
from bayesoptuna.workspace.runner.inbox import RequeueingInbox
from bayesoptuna.workspace.runner.linked_runs import continue_as_linked
from bayesoptuna.workspace.runner.supervisor import RUNNER_LOCK, RunnerOptions
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_context import StoredInbox, stored_context
from bayesoptuna.workspace.stored_journal import StoredJournal

ASSESSMENTS_AT_ONCE = 3
SILENT_SECONDS = 60
# After this many starts without progress, a run may be what crashes the runner. It then waits before each start, twice
# as long each time.
FRUITLESS_STARTS = 5
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 3, 3600
KEEPS_ENDING = "The process that runs searches keeps ending before this one makes progress. Its table may not fit in memory."

log = logging.getLogger(__name__)


class Runner:
    """Carries out each queued run on its own thread, including those that an earlier runner left unfinished."""

    def __init__(self, workspace: Workspace, options: RunnerOptions) -> None:
        self._workspace, self._options = workspace, options
        # Runs interrupted by a full disk. Their next start does not count as one without progress.
        self._disk_full_runs: set[str] = set()
        self._started = time.time()
        self._pool = pool_at(options.scheduler)
        self._scheduler = Scheduler(options.max_running)
        self._assessors = RunThreads(ASSESSMENTS_AT_ONCE)

    def look_for_work(self) -> None:
        self._scheduler.threads.start(
            {run_id: partial(self._do, task) for run_id, task in self._tasks().items()}
        )
        waiting = self._workspace.commands.runs_waiting_for("assess")
        # The newest is the likeliest to be looked at.
        self._assessors.start(dict.fromkeys(waiting[-ASSESSMENTS_AT_ONCE:], partial(self._do, self._assess)))

    def is_needed(self) -> bool:
        """Whether any run would make progress without someone resuming it."""
        return any(run.state != "paused" for run in unfinished(self._workspace.database))

    def _tasks(self) -> dict[str, RunTask]:
        """The task that each run needs next, by run id."""
        database, waiting_for = self._workspace.database, self._workspace.commands.runs_waiting_for
        tasks: dict[str, RunTask] = dict.fromkeys(waiting_for("confirm"), self._confirm)
        tasks |= dict.fromkeys(self._workspace.commands.steered_here(), self._steer_after_the_end)
        tasks |= {run.id: self._detect_lost_caller for run in unfinished(database, "caller")}
        tasks |= {run.id: self._detect_silent_sender for run in unfinished(database, "sender")}
        runs, stopped = unfinished(database), set(waiting_for("stop"))
        tasks |= {run.id: self._stop_study for run in unfinished(database, "study") if run.id in stopped}
        for run in runs:
            tasks.pop(run.id, None)
            if run.id in stopped:
                tasks[run.id] = self._stop_in_the_queue
        is_blocked = bool(self._pool.blocked_reason or self._workspace.ballast.blocked_reason())
        return dict.fromkeys(self._scheduler.admit(runs, is_blocked), self._execute) | tasks

    def _do(self, task: RunTask, run_id: str) -> None:
        try:
            task(run_id)
        except Exception as error:
            if is_full_disk(error):
                self._workspace.ballast.give_up()
            else:
                log.exception("Run %s met an unexpected error.", run_id)
            # The task will be retried, so wait rather than repeat it at every poll.
            time.sleep(1)

    def _execute(self, run_id: str) -> None:
        workspace, run = self._workspace, self._workspace.run(run_id)
        # It may have ended since it was listed.
        if run.has_ended:
            return
        try:
            if not workspace.outline(run_id).plan.is_of_this_release:
                continue_as_linked(workspace, run)
                # A paused one comes back here until someone resumes it.
                time.sleep(0.25)
                return
            log.info("Run %s, %r by %r, goes from trial %s.", run.id, run.name, run.author, run.trial_count)
            if run_id in self._disk_full_runs:
                self._disk_full_runs.remove(run_id)
            else:
                self._back_off(run_id)
                workspace.count_start(run_id)
            self._pipeline_search(run).run()
        except Exception as error:
            if is_full_disk(error):
                self._disk_full_runs.add(run_id)
                raise
            if not isinstance(error, InputError | SearchFailedError):
                log.exception("Run %s failed.", run_id)
            workspace.lifecycle(run_id).fail(error)
        with suppress(InputError):
            run = workspace.run(run_id)
            log.info("Run %s is %s, with %s trials.", run.id, run.state, run.trial_count)
            if run.has_result and not run.race_id:
                workspace.commands.send(run_id, "assess")

    def _back_off(self, run_id: str) -> None:
        """Delay a run that keeps starting without progress, so that others that crashed along with it can make
        theirs.
        """
        excess = self._workspace.fruitless_starts(run_id) - FRUITLESS_STARTS
        if excess < 0:
            return
        seconds = min(LONGEST_WAIT_SECONDS, FIRST_WAIT_SECONDS * 2**excess) * random.uniform(1, 2)
        self._workspace.lifecycle(run_id).pause(f"{KEEPS_ENDING} It is tried again after {seconds:,.0f} s.")
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if self._workspace.commands.is_waiting(run_id, "stop"):
                raise SearchFailedError(KEEPS_ENDING)
            time.sleep(0.25)

    def _stop_in_the_queue(self, run_id: str) -> None:
        """Stop a run that is waiting in the queue.

        If it has earlier trials, it is started so that its model is fitted.
        """
        run = self._workspace.run(run_id)
        if run.trial_count:
            self._execute(run_id)
        else:
            self._workspace.lifecycle(run_id).end("stopped")
            discard_problem(self._workspace, run_id)

    def _detect_lost_caller(self, run_id: str) -> None:
        """Mark a caller's run as interrupted if no process holds its lock."""
        with suppress(InputError), self._workspace.owning(run_id, patience=0):
            advice = f" Call it again with resume='{run_id}' to continue."
            advice *= self._workspace.run(run_id).race_id is None
            self._workspace.lifecycle(run_id).interrupt(f"The program that ran this search has gone.{advice}")
            return
        time.sleep(0.25)

    def _detect_silent_sender(self, run_id: str) -> None:
        """Mark a run as interrupted if its program has sent nothing for long. It goes on if the program comes back."""
        with self._workspace.database.transaction():
            if (
                time.time() - max(self._started, Receiver(self._workspace).last_heard(run_id))
                > SILENT_SECONDS
            ):
                reason = "The program that runs this search has not been heard from for a minute."
                self._workspace.lifecycle(run_id).interrupt(reason)
        time.sleep(1)

    def _stop_study(self, run_id: str) -> None:
        self._workspace.lifecycle(run_id).end("stopped")

    def _steer_after_the_end(self, run_id: str) -> None:
        """Apply steering to an ended run.

        If that restarts it, the runner takes it over, unless it needs its caller's code.
        """
        with suppress(InputError), self._workspace.owning(run_id, patience=0):
            journal = StoredJournal(self._workspace, run_id)
            history = journal.history
            if history.has_ended and not history.plan.is_of_this_release:
                continue_as_linked(self._workspace, self._workspace.run(run_id))
            elif history.has_ended:
                with self._workspace.database.transaction():
                    StoredInbox(self._workspace.commands, journal).deliver(len(history.trials))
                    if history.status.state == "queued" and not history.plan.own_code:
                        self._workspace.hand_to_runner(run_id)

    def _assess(self, run_id: str) -> None:
        try:
            if (run := self._workspace.run(run_id)).has_result:
                make_assessment(self._workspace, run, self._options.scheduler)
        finally:
            self._workspace.commands.clear(run_id, "assess")

    def _confirm(self, run_id: str) -> None:
        try:
            run = self._workspace.run(run_id)
            if run.has_result and self._workspace.outline(run_id).needs_fresh_score:
                self._pipeline_search(run).confirm(1)
        finally:
            self._workspace.commands.clear(run_id, "confirm")

    def _pipeline_search(self, run: Run) -> PipelineSearch:
        context, options = stored_context(self._workspace, run.id), self._options
        context = replace(context, inbox=RequeueingInbox(context, self._scheduler))
        problem = problem_of(self._workspace, run, context.journal.history.plan)
        config = problem.config.replace(
            scheduler=options.scheduler, memory_limit=problem.config.memory_limit or options.memory_limit
        )
        return PipelineSearch(
            replace(problem, config=config), context, run.race_id is None, run.race_id or run.id
        )


def main(permit_path: str, options_json: str, server_id: str) -> None:
    server = psutil.Process(int(server_id))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The workers fill every core, and pages must not wait behind them.
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(5)
    permit, options = Path(permit_path), RunnerOptions.model_validate_json(options_json)
    if not options.scheduler:
        fork_server.fork_from_here()
    workspace = Workspace(permit.parent)
    start_logging(workspace.path, "runner")
    if not options.scheduler:
        start_workers(None, None)
        shared_pool().keep_a_spare()
    warm_up()
    for engine in ENGINES.values():
        engine.optimizer_class()
    runner = Runner(workspace, options)
    with FileLock(workspace.path / RUNNER_LOCK):
        try:
            while permit.exists() and (is_alive(server) or runner.is_needed()):
                runner.look_for_work()
                time.sleep(POLL_SECONDS)
        except Exception:
            log.exception("The runner cannot go on.")
        # Exit at once, with the lock held: a search's thread must not record anything more.
        os._exit(0)
