"""One worker process, which can be killed without disturbing the others."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import psutil

from bayesoptuna.search.execution.base import JobResult, is_cancelled_check, run_timed
from bayesoptuna.search.execution.forkserver import ForkServer

POLL_SECONDS = 0.005
# A new worker begins with an empty cache, so a cancelled job may first try to end by itself.
CANCEL_GRACE_SECONDS = 0.25


class WorkerDiedError(Exception):
    pass


@dataclass(frozen=True)
class Payload:
    """What an executor's jobs are applied to. `key` is unique even among the users of a cluster."""

    key: str
    pickled: bytes


@dataclass(frozen=True)
class WorkerRequest:
    """A job as a worker sees it. `gigabytes` limits the memory that it may add; the default is half the machine's."""

    payload: Payload
    pickled_call: bytes
    seconds_left: Callable[[], float]
    is_cancelled: Callable[[], bool]
    gigabytes: float | None


class Worker:
    """A handle on a worker process, which it replaces if it ends.

    The process keeps each executor's payload, so that a table is sent to it only once.
    """

    is_gone = False

    def __init__(self) -> None:
        self._process: Any = None
        self._begin()

    def load(self, payload: Payload) -> JobResult[Any]:
        # An idle worker's pipe is readable only if it has died. That should not count against the next job.
        if self._pipe.poll():
            self._replace()
        if payload.key in self.payloads:
            return JobResult()
        self._send(("load", payload.key, payload.pickled))
        pid, result = self._receive()
        with suppress(psutil.NoSuchProcess):
            self._process = psutil.Process(pid)
        if result.failure is None:
            self.payloads.add(payload.key)
        return result

    def forget(self, key: str) -> None:
        self.payloads.discard(key)
        with suppress(WorkerDiedError):
            self._send(("forget", key, None))

    def run(self, request: WorkerRequest) -> JobResult[Any]:
        """Run a job whose payload is loaded. The process is killed if it exceeds the time or memory limit."""
        limit = 1e9 * request.gigabytes if request.gigabytes else _machine_bytes() / 2
        held, started = self._bytes(), time.monotonic()
        self._send(("run", request.payload.key, request.pickled_call))
        deadline = None
        while not self._pipe.poll(POLL_SECONDS):
            seconds = time.monotonic() - started
            if deadline is None and request.is_cancelled():
                self._send(("cancel", "", None))
                deadline = seconds + CANCEL_GRACE_SECONDS
            if seconds > (deadline or request.seconds_left()):
                self._replace()
                return JobResult(None, "timeout", None, seconds, seconds)
            if self._bytes() - held > limit:
                self._replace()
                error = f"Out of memory: it needed more than {limit / 1e9:.3g} GB."
                return JobResult(None, "memory", error, seconds, seconds)
        return self._receive()[1]

    def _begin(self) -> None:
        self._pipe = _fork_server.start()
        self._process = None
        self.payloads: set[str] = set()

    def _replace(self) -> None:
        self.close()
        self._begin()

    def close(self) -> None:
        with suppress(psutil.NoSuchProcess):
            if self._process:
                self._process.kill()
        self._pipe.close()

    def _bytes(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return int(self._process.memory_info().rss) if self._process else 0
        return 0

    def _send(self, message: tuple[str, str, bytes | None]) -> None:
        try:
            self._pipe.send(message)
        except OSError as error:
            self._replace()
            raise WorkerDiedError from error

    def _receive(self) -> tuple[int, JobResult[Any]]:
        """The process's next answer: its process id and the job's result."""
        try:
            answer: tuple[int, JobResult[Any]] = pickle.loads(self._pipe.recv_bytes())
        except (EOFError, OSError) as error:
            self._replace()
            raise WorkerDiedError from error
        return answer


@cache
def _machine_bytes() -> int:
    return int(psutil.virtual_memory().total)


def _serve(pipe: Connection) -> None:
    # Ctrl-C reaches every process of the terminal; the parent decides what becomes of the work.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    is_cancelled_check.set(_throttled(pipe.poll))
    payloads: dict[str, object] = {}
    with suppress(EOFError, OSError):
        while True:
            action, key, pickled = pipe.recv()
            if action == "forget":
                payloads.pop(key, None)
            elif action != "cancel":
                pipe.send_bytes(cloudpickle.dumps((os.getpid(), _answer(action, key, pickled, payloads))))


def _throttled(has_message: Callable[[], bool]) -> Callable[[], bool]:
    """A check for cancellation that polls the pipe at most every `POLL_SECONDS`.

    Any message during a job is a cancellation. Polling takes as long as growing a small tree.
    """
    next_look = 0.0

    def look() -> bool:
        nonlocal next_look
        if time.monotonic() < next_look:
            return False
        next_look = time.monotonic() + POLL_SECONDS
        return has_message()

    return look


def _answer(action: str, key: str, pickled: bytes, payloads: dict[str, object]) -> JobResult[Any]:
    if action == "load":
        return run_timed(lambda held: held.update({key: pickle.loads(pickled)}), payloads)
    return run_timed(lambda payload: pickle.loads(pickled)(payload), payloads[key])


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)


_fork_server = ForkServer(_serve)
