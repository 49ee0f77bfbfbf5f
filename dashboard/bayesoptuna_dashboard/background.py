"""Background callbacks: checks, launches and exports run as jobs, never in the web server."""

import secrets
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import diskcache
from dash import DiskcacheManager

from bayesoptuna_dashboard.jobs import Job

POLL_MILLISECONDS = 60
RESULT_SECONDS = 600


def forget_results(workspace: Path) -> None:
    """Delete the cached job results, since unfetched ones may quote a table that has just been deleted."""
    with diskcache.Cache(workspace / "jobs") as results:
        for key in set(results) - {DiskcacheManager.SIGNING_SECRET_KEY}:
            results.delete(key, retry=True)
    with closing(sqlite3.connect(workspace / "jobs" / diskcache.core.DBNAME)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class JobManager(DiskcacheManager):
    """Dash's job manager, on our own jobs. They have random ids, since a process may go on to another job."""

    def __init__(self, folder: Path) -> None:
        DiskcacheManager.__init__(
            self, diskcache.Cache(folder, sqlite_secure_delete=1), expire=RESULT_SECONDS
        )
        # A job stays here for as long as its thread holds it.
        self._jobs: WeakValueDictionary[str, Job] = WeakValueDictionary()
        # Requests close their connections, and SQLite would rebuild its log whenever the last one did.
        self._keeper = diskcache.Cache(folder)
        len(self._keeper)
        self._poll = threading.local()

    def call_job_fn(self, key: str, function: Callable[..., None], arguments: Any, context: Any) -> str:
        progress_key, job_id = DiskcacheManager._make_progress_key(key), secrets.token_hex(8)
        job = self._jobs[job_id] = Job(
            partial(function, key, progress_key, arguments, context, expire=self.expire)
        )
        job.start()
        return job_id

    def terminate_job(self, job_id: str) -> None:
        if job := self._jobs.get(job_id):
            job.cancel()
            # The job that replaces it may write the same files.
            job.join()

    def get_result(self, key: str, job_id: str) -> Any:
        job = self._jobs.get(job_id)
        was_alive = job is not None and job.is_alive()
        result = DiskcacheManager.get_result(self, key, job_id)
        self._poll.is_pending = was_alive and result is self.UNDEFINED
        return result

    def job_running(self, _job_id: str) -> bool:
        """Whether the job was still running when this thread last looked for its result.

        Dash looks for the result first and asks this second, and drops a job that ends in between.
        """
        return bool(self._poll.is_pending)
