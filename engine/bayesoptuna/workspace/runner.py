"""The one process of a workspace that carries out its queued runs, on one pool of warm workers."""

import logging
import os
import signal
import sys
import threading
import time
from functools import partial

from filelock import FileLock

from bayesoptuna.config import AutoMLConfig
from bayesoptuna.errors import InputError, SearchFailedError
from bayesoptuna.evaluation.pool import shared_pool, worker_count
from bayesoptuna.events import StateChange
from bayesoptuna.optimizers.engines import ENGINES
from bayesoptuna.problem import prepare
from bayesoptuna.tables.reading import warm_up
from bayesoptuna.tuning import Tuning
from bayesoptuna.workspace.recording import HEARTBEAT_SECONDS, StoredJournal
from bayesoptuna.workspace.store import Run, Workspace

POLL_SECONDS = 0.025
SILENCE_SECONDS = 5 * HEARTBEAT_SECONDS

log = logging.getLogger(__name__)


def serve(workspace: Workspace, leave: threading.Event) -> None:
    """Runs that an earlier runner left unfinished are resumed like any queued run."""
    threads: dict[str, threading.Thread] = {}
    while not leave.wait(POLL_SECONDS):
        threads = {run_id: thread for run_id, thread in threads.items() if thread.is_alive()}
        for run in workspace.unfinished_runs():
            if run.owner == "caller":
                _notice_silence(workspace, run)
            elif run.id not in threads:
                threads[run.id] = threading.Thread(target=_carry_out, args=(workspace, run), daemon=True)
                threads[run.id].start()


def _notice_silence(workspace: Workspace, run: Run) -> None:
    if time.time() - run.heartbeat > SILENCE_SECONDS:
        workspace.record(run.id, StateChange("interrupted", "The program that ran this search has gone."))


def _carry_out(workspace: Workspace, run: Run) -> None:
    try:
        journal = StoredJournal(workspace, run.id)
        config = journal.history.plan.config
        assert isinstance(config, AutoMLConfig)
        with journal.heartbeat():
            problem = prepare(workspace.table_of(run), config)
            Tuning(problem, journal, watched=True).run(partial(journal.keep_model, problem))
    except Exception as error:
        if not isinstance(error, InputError | SearchFailedError):
            log.exception("Run %s failed", run.id)
        if not workspace.run(run.id).has_ended:
            workspace.record(run.id, StateChange("failed", str(error)))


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


if __name__ == "__main__":
    main(sys.argv[1])
