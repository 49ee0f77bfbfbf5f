"""What runs inside a Dask worker. Its threads cannot be killed, so each hands its task to a child process."""

import multiprocessing
import threading
import weakref
from functools import cache
from typing import Any

import cloudpickle
from distributed import get_worker

from bayesoptuna.search.execution.base import JobResult
from bayesoptuna.search.execution.payload import Payload
from bayesoptuna.search.execution.worker import Worker, WorkerDiedError, WorkerRequest


class _DaskWorkerHost:
    def __init__(self) -> None:
        # Dask starts its workers as daemons, and Python does not let a daemon have child processes.
        multiprocessing.current_process().daemon = False
        self._lock = threading.RLock()
        self._idle: list[Worker] = []
        self._payloads: set[str] = set()

    def run(self, request: WorkerRequest) -> JobResult[Any] | None:
        with self._lock:
            if (key := request.payload.key) not in self._payloads:
                self._payloads.add(key)
                # Dask releases the payload when its executor closes, or when its client dies.
                weakref.finalize(request.payload, self._forget, key)
            worker = self._idle.pop() if self._idle else Worker()
        try:
            loaded = worker.load(request.payload)
            return loaded if loaded.failure else worker.run(request)
        except WorkerDiedError:
            return None
        finally:
            with self._lock:
                self._idle.append(worker)
                self._forget(None)

    def _forget(self, key: str | None) -> None:
        with self._lock:
            self._payloads -= {key}
            for worker in self._idle:
                for stale in worker.payloads - self._payloads:
                    worker.forget(stale)


_worker_host = cache(_DaskWorkerHost)


def open_worker_host() -> None:
    """Create this Dask worker's host. Call it from one thread before any task, so that only one is made."""
    _worker_host()


def run_in_child(payload: Payload, call: bytes, seconds: float, gigabytes: float | None) -> bytes:
    """Run a job in a child process. Returns its pickled result, or a pickled None if the child died."""
    host = get_worker()
    task = host.state.tasks[host.get_current_task()]
    # Dask sets a running task's state to "cancelled" when its client releases it, or dies.
    request = WorkerRequest(payload, call, lambda: seconds, lambda: task.state == "cancelled", gigabytes)
    return bytes(cloudpickle.dumps(_worker_host().run(request)))
