"""A pool whose workers are the threads of a Dask cluster, as they come and go."""

import logging
import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.events import library_versions
from bayesoptuna.search.execution import dask_worker
from bayesoptuna.search.execution.base import JobResult
from bayesoptuna.search.execution.payload import Payload
from bayesoptuna.search.execution.pool import Pool
from bayesoptuna.search.execution.worker import WorkerDiedError, WorkerRequest

CONNECT_SECONDS = 5
FETCH_SECONDS = 120
REFRESH_SECONDS = 0.5
POLL_SECONDS = 0.1

log = logging.getLogger(__name__)


class _Machine:
    """One Dask worker, which the pool is given once for each of its threads."""

    def __init__(self, client: Any, address: str) -> None:
        self.is_gone = False
        self._client, self._address = client, address
        self._lock = threading.Lock()
        self._sent: dict[str, Any] = {}

    @property
    def payloads(self) -> set[str]:
        return set(self._sent)

    def load(self, payload: Payload) -> JobResult[Any]:
        with self._lock, self._leaving_on_error():
            if payload.key not in self._sent:
                (self._sent[payload.key],) = self._client.scatter(
                    [payload], workers=[self._address], hash=False, direct=False, timeout=CONNECT_SECONDS
                )
        return JobResult()

    def forget(self, key: str) -> None:
        self._sent.pop(key, None)

    def run(self, request: WorkerRequest) -> JobResult[Any]:
        done, unwanted = threading.Event(), JobResult[Any](failure="error", error="It was cancelled.")
        if (payload := self._sent.get(request.payload.key)) is None:
            return unwanted
        arguments = (payload, request.pickled_call, request.seconds_left(), request.gigabytes)
        with self._leaving_on_error():
            future = self._client.submit(
                dask_worker.run_in_child, *arguments, workers=[self._address], pure=False
            )
            future.add_done_callback(lambda _: done.set())
            try:
                while not done.wait(POLL_SECONDS):
                    if self.is_gone:
                        raise ConnectionError("It has left the cluster.")
                    if request.is_cancelled():
                        return unwanted
                result: JobResult[Any] | None = pickle.loads(future.result(FETCH_SECONDS))
            finally:
                future.release()
        if result is None:
            raise WorkerDiedError
        return result

    @contextmanager
    def _leaving_on_error(self) -> Iterator[None]:
        """Treat any error as the loss of this machine.

        A task's own errors are in its result instead. If the machine is still there, the next refresh adds it again.
        """
        try:
            yield
        except Exception as error:
            self.is_gone = True
            raise WorkerDiedError from error


class _Thread:
    """One thread of a Dask worker. Each is a separate object, because the pool tells workers apart by identity."""

    def __init__(self, machine: _Machine) -> None:
        self._machine = machine
        self.load, self.run, self.forget = machine.load, machine.run, machine.forget

    @property
    def payloads(self) -> set[str]:
        return self._machine.payloads

    @property
    def is_gone(self) -> bool:
        return self._machine.is_gone


class ClusterPool(Pool):
    """A pool that follows the workers of the Dask scheduler at `address`."""

    def __init__(self, address: str) -> None:
        super().__init__()
        # Why the cluster cannot be used. Unlike `blocked_reason`, it is empty if there are merely no workers yet.
        self.refusal = ""
        self._address = address
        self._client: Any = None
        self._machines: dict[str, _Machine] = {}
        self._incompatible: dict[str, str] = {}
        self._refresh_workers()

    def _refresh_workers(self) -> None:
        try:
            if self._client is None or self._client.status != "running":
                self._reconnect()
            self._follow(self._client.nthreads())
            refusal = next(iter(self._incompatible.values()), "")
        except Exception as error:
            self._follow({})
            refusal = f"The Dask scheduler at {self._address} cannot be reached ({error})."
        self.refusal = "" if self._machines else refusal
        self.blocked_reason = (
            "" if self._machines else refusal or f"The cluster at {self._address} has no workers."
        )

    def watch(self) -> None:
        while not self._is_closing:
            time.sleep(REFRESH_SECONDS)
            self._refresh_workers()

    def _reconnect(self) -> None:
        self._follow({})
        if self._client is not None:
            with suppress(Exception):
                self._client.close(timeout=1)
        self._client = Client(
            self._address, timeout=CONNECT_SECONDS, set_as_default=False, name="bayesoptuna"
        )

    def _follow(self, threads: dict[str, int]) -> None:
        self._incompatible = {
            address: why for address, why in self._incompatible.items() if address in threads
        }
        for address, machine in list(self._machines.items()):
            if address not in threads or machine.is_gone:
                self._machines.pop(address).is_gone = True
                with self._changed:
                    self._changed.notify_all()
        for address in threads.keys() - self._machines.keys() - self._incompatible.keys():
            # A worker that leaves during the check is skipped.
            with suppress(OSError, KeyError):
                if why := self._incompatibility(address):
                    log.warning("%s", why)
                    self._incompatible[address] = why
                    continue
                self._machines[address] = _Machine(self._client, address)
                for _ in range(threads[address]):
                    self.add(_Thread(self._machines[address]))

    def _incompatibility(self, address: str) -> str:
        """Why a Dask worker cannot be used, or "". Its library versions must match, or it could give other scores."""
        for function in (dask_worker.open_worker_host, library_versions):
            theirs = self._client.run(function, workers=[address], on_error="return")[address]
            if isinstance(theirs, OSError):
                raise theirs
            if isinstance(theirs, Exception):
                return f"The Dask worker {address} cannot load BayesOptuna ({theirs})."
        unlike = [
            f"{name} {theirs.get(name)}, not {ours}"
            for name, ours in library_versions().items()
            if name != "python" and theirs.get(name, ours) != ours
        ]
        return f"The Dask worker {address} has {'; '.join(unlike)}." if unlike else ""


_pools: dict[str, ClusterPool] = {}


def cluster_pool(address: str, must_answer: bool) -> ClusterPool:
    """The pool for a scheduler's address. With `must_answer`, an unusable cluster raises `InputError`.

    A server waits for its cluster, but someone who has just typed the address should be told at once.
    """
    pool = _pools.get(address) or ClusterPool(address)
    if must_answer and pool.refusal:
        raise InputError(pool.refusal, "scheduler")
    if address not in _pools:
        _pools[address] = pool
        threading.Thread(target=pool.watch, daemon=True, name="bayesoptuna-cluster").start()
    return pool
