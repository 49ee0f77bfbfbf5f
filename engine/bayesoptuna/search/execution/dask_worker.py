"""What runs inside a Dask worker. Its threads cannot be killed, so each hands its task to a child process."""

import multiprocessing
import threading
import weakref
from functools import cache

import cloudpickle
from distributed import get_worker

from bayesoptuna.search.execution.base import JobResult
from bayesoptuna.search.execution.worker import Errand, Subject, Worker, WorkerDiedError


class _Outpost:
    def __init__(self) -> None:
        # Dask starts its workers as daemons, to which Python denies children.
        multiprocessing.current_process().daemon = False
        self._lock = threading.RLock()
        self._idle: list[Worker] = []
        self._subjects: set[str] = set()

    def run(self, errand: Errand) -> JobResult | None:
        with self._lock:
            if (key := errand.subject.key) not in self._subjects:
                self._subjects.add(key)
                # Dask lets go of it when its lane closes, or when its client dies.
                weakref.finalize(errand.subject, self._forget, key)
            worker = self._idle.pop() if self._idle else Worker()
        try:
            loaded = worker.load(errand.subject)
            return loaded if loaded.failure else worker.run(errand)
        except WorkerDiedError:
            return None
        finally:
            with self._lock:
                self._idle.append(worker)
                self._forget(None)

    def _forget(self, key: str | None) -> None:
        with self._lock:
            self._subjects -= {key}
            for worker in self._idle:
                for stale in worker.subjects - self._subjects:
                    worker.forget(stale)


_outpost = cache(_Outpost)


def open_outpost() -> None:
    """Before any task, on one thread."""
    _outpost()


def run_in_child(subject: Subject, call: bytes, seconds: float, gigabytes: float | None) -> bytes:
    """The pickled result, or None if the child died."""
    host = get_worker()
    task = host.state.tasks[host.get_current_task()]
    # Dask marks a running task so when its client lets go of it, or dies.
    errand = Errand(subject, call, lambda: seconds, lambda: task.state == "cancelled", gigabytes)
    return bytes(cloudpickle.dumps(_outpost().run(errand)))
