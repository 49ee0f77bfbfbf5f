"""Background callbacks: checks, launches and exports run in short-lived processes, never in the web server."""

import os
import signal
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import dill
import diskcache
import psutil
from dash import DiskcacheManager

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.machine import is_alive
from bayesoptuna.search.execution.forkserver import ForkServer
from bayesoptuna.workspace.current_user import acting_person, current_person

POLL_MILLISECONDS = 60
RESULT_SECONDS = 600


def forget_results(workspace: Path) -> None:
    """Delete the cached job results, since unfetched ones may quote a table that has just been deleted."""
    with diskcache.Cache(workspace / "jobs") as results:
        for key in set(results) - {DiskcacheManager.SIGNING_SECRET_KEY}:
            results.delete(key, retry=True)
    with closing(sqlite3.connect(workspace / "jobs" / diskcache.core.DBNAME)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _run_job(pipe: Connection) -> None:
    # Ctrl-C reaches every process of the terminal, and the server ends its jobs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pickled = pipe.recv_bytes()
    pipe.send(os.getpid())
    person, job = dill.loads(pickled)
    acting_person.set(person)
    answer = job()
    # Dash's jobs answer through its cache, and nothing listens here.
    with suppress(OSError):
        pipe.send(answer)


# Jobs are forked from an idle process. Forked from the threaded server, they would inherit its locks and its port.
job_server = ForkServer(_run_job, ["bayesoptuna_dashboard.preload"])


def call_in_a_job[ValueT](call: Callable[[], ValueT], seconds: float | None = None) -> ValueT:
    """Call it in a job's process and wait, raising any `InputError` here. After so many seconds, the job is killed."""
    with job_server.start() as pipe:
        pipe.send_bytes(dill.dumps((current_person(), partial(_value_or_mistake, call))))
        job = pipe.recv()
        if not pipe.poll(seconds):
            with suppress(psutil.NoSuchProcess):
                psutil.Process(job).kill()
            raise TimeoutError
        value: ValueT
        value, mistake = pipe.recv()
    if mistake:
        raise InputError(*mistake)
    return value


def _value_or_mistake(call: Callable[[], Any]) -> tuple[Any, tuple[str, str | None] | None]:
    try:
        return call(), None
    except InputError as error:
        return None, (str(error), error.field)


class JobManager(DiskcacheManager):
    """Dash's job manager with a lock, since the base class can start one job while it ends another."""

    def __init__(self, folder: Path) -> None:
        DiskcacheManager.__init__(
            self, diskcache.Cache(folder, sqlite_secure_delete=1), expire=RESULT_SECONDS
        )
        self._lock = threading.Lock()
        # Requests close their connections, and SQLite would rebuild its log whenever the last one did.
        self._keeper = diskcache.Cache(folder)
        len(self._keeper)
        self._poll = threading.local()

    def call_job_fn(self, key: str, job: Callable[..., None], arguments: Any, context: Any) -> int:
        call = partial(
            job, key, DiskcacheManager._make_progress_key(key), arguments, context, expire=self.expire
        )
        with self._lock, job_server.start() as pipe:
            # Dash's jobs are closures that only dill can pickle.
            pipe.send_bytes(dill.dumps((current_person(), call)))
            return int(pipe.recv())

    def terminate_job(self, job: Any) -> None:
        with self._lock, suppress(psutil.NoSuchProcess):
            DiskcacheManager.terminate_job(self, job)

    def get_result(self, key: str, job: Any) -> Any:
        was_alive = job is not None and _is_alive(job)
        result = DiskcacheManager.get_result(self, key, job)
        self._poll.is_pending = was_alive and result is self.UNDEFINED
        return result

    def job_running(self, job: Any) -> bool:
        """Whether the job was still running when this thread last looked for its result.

        Dash looks for the result first and asks this second, and drops a job that ends in between.
        """
        return bool(self._poll.is_pending)


def _is_alive(job: Any) -> bool:
    with suppress(psutil.NoSuchProcess):
        return is_alive(psutil.Process(int(job)))
    return False
