"""Background callbacks: checks, launches and exports run in short-lived processes, never in the web server."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import diskcache
import multiprocess
import psutil
from dash import DiskcacheManager
from multiprocess import forkserver

POLL_MILLISECONDS = 60


def start_job_server() -> None:
    """Jobs are forked from a quiet process with the libraries loaded.

    Forked from the threaded server instead, they would inherit its locks and its port.
    """
    if "forkserver" in multiprocess.get_all_start_methods():
        multiprocess.set_start_method("forkserver", force=True)
        multiprocess.set_forkserver_preload(["bayesoptuna_dashboard.preload"])
        forkserver.ensure_running()


class JobManager(DiskcacheManager):
    """Starting one job while another is being ended is a race in the base class."""

    def __init__(self, folder: Path) -> None:
        DiskcacheManager.__init__(self, diskcache.Cache(folder))
        self._lock = threading.Lock()
        self._poll = threading.local()

    def call_job_fn(self, *arguments: Any) -> Any:
        with self._lock:
            return DiskcacheManager.call_job_fn(self, *arguments)

    def terminate_job(self, job: Any) -> None:
        with self._lock, suppress(psutil.NoSuchProcess):
            DiskcacheManager.terminate_job(self, job)

    def get_result(self, key: str, job: Any) -> Any:
        was_alive = job is not None and _is_alive(job)
        result = DiskcacheManager.get_result(self, key, job)
        self._poll.is_pending = was_alive and result is self.UNDEFINED
        return result

    def job_running(self, job: Any) -> bool:
        """As of this thread's last look for the result.

        Dash looks for the result first and asks this second, and drops a job that ends in between.
        """
        return bool(self._poll.is_pending)


def _is_alive(job: Any) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(psutil.Process(int(job)).status() != psutil.STATUS_ZOMBIE)
    return False
