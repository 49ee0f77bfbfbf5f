"""The one process of a workspace that carries out its queued runs, on one pool of warm workers."""

import logging
import os
import signal
import sys
import threading
from contextlib import suppress

from filelock import FileLock

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import InputError, SearchFailedError
from bayesoptuna.evaluation.pool import shared_pool, worker_count
from bayesoptuna.events import StateChange
from bayesoptuna.optimizers.engines import ENGINES
from bayesoptuna.problem import prepare
from bayesoptuna.tables.reading import warm_up
from bayesoptuna.tuning import Tuning
from bayesoptuna.workspace.recording import StoredJournal
from bayesoptuna.workspace.store import Run, Workspace

POLL_SECONDS = 0.025

log = logging.getLogger(__name__)


def serve(workspace: Workspace, leave: threading.Event) -> None:
    """Runs that an earlier runner left unfinished are resumed like any queued run."""
    threads: dict[str, threading.Thread] = {}
    while not leave.wait(POLL_SECONDS):
        threads = {run_id: thread for run_id, thread in threads.items() if thread.is_alive()}
        work = dict.fromkeys(workspace.commands.runs_waiting_for("confirm"), _confirm)
        work |= dict.fromkeys(workspace.commands.runs_waiting_for("steer"), _steer_after_the_end)
        for run in workspace.unfinished_runs():
            work.pop(run.id, None)
            if run.owner == "caller":
                _notice_absence(workspace, run)
            else:
                work[run.id] = _carry_out
        for run_id in work.keys() - threads.keys():
            threads[run_id] = threading.Thread(target=work[run_id], args=(workspace, run_id), daemon=True)
            threads[run_id].start()


def _notice_absence(workspace: Workspace, run: Run) -> None:
    with suppress(InputError), workspace.owning(run.id, patience=0):
        if not workspace.run(run.id).has_ended:
            advice = "" if run.race_id else f" Call it again with resume='{run.id}' to continue."
            workspace.record(
                run.id, StateChange("interrupted", f"The program that ran this search has gone.{advice}")
            )


def _tuning(workspace: Workspace, run: Run) -> Tuning:
    journal = StoredJournal(workspace, run.id)
    config = journal.history.plan.config
    assert isinstance(config, AutoMLConfig)
    return Tuning(prepare(workspace.table_of(run), config), journal, watched=run.race_id is None)


def _carry_out(workspace: Workspace, run_id: str) -> None:
    try:
        _tuning(workspace, workspace.run(run_id)).run()
    except Exception as error:
        if not isinstance(error, InputError | SearchFailedError):
            log.exception("Run %s failed", run_id)
        if not workspace.run(run_id).has_ended:
            workspace.record(run_id, StateChange("failed", str(error)))


def _steer_after_the_end(workspace: Workspace, run_id: str) -> None:
    """If that sets the search going again, it is the runner's from then on, unless it needs its caller's code."""
    with suppress(InputError), workspace.owning(run_id, patience=0):
        journal = StoredJournal(workspace, run_id)
        history = journal.history
        if history.has_ended:
            with workspace.database.transaction():
                journal.take_steering(len(history.trials))
                if history.status.state == "queued" and not history.plan.own_code:
                    workspace.hand_to_runner(run_id)


def _confirm(workspace: Workspace, run_id: str) -> None:
    try:
        run = workspace.run(run_id)
        if run.has_result and workspace.outline(run_id).needs_fresh_score:
            _tuning(workspace, run).confirm(1)
    finally:
        workspace.commands.clear(run_id, "confirm")


def main(path: str) -> None:
    """Serves until standard input closes, which is how the parent's end, or death, is seen."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        # The workers fill every core, and pages must not wait behind them.
        os.nice(5)
    workspace, leave = Workspace(path), threading.Event()

    def wait_for_parent() -> None:
        sys.stdin.read()
        leave.set()

    threading.Thread(target=wait_for_parent, daemon=True).start()
    with FileLock(workspace.path / "runner.lock"):
        shared_pool().grow(worker_count(None))
        warm_up()
        for engine in ENGINES.values():
            engine.optimizer_class()
        serve(workspace, leave)
    # At once: in an orderly shutdown, a search's thread could fail and record that, instead of being resumed.
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
