"""One worker process, which can be killed without disturbing the others."""

import os
import pickle
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import IO, Any

import cloudpickle
import psutil

from bayesoptuna.common.machine import is_alive, memory_bytes
from bayesoptuna.core.trial import Curve
from bayesoptuna.search.execution.base import (
    JobResult,
    curve_listener,
    is_cancelled_check,
    progress_listener,
    run_timed,
    thread_count,
)
from bayesoptuna.search.execution.forkserver import CAN_FORK, ForkServer
from bayesoptuna.search.execution.payload import Payload, Span, mapped

POLL_SECONDS = 0.005
PROGRESS_SECONDS = 0.25
# A new worker begins with an empty cache, or even without the libraries, so a cancelled job may first try to end by itself.
CANCEL_GRACE_SECONDS = 0.25 if CAN_FORK else 3


# A job's result, the share of it that is done, or new points of its learning curve.
Answer = JobResult[Any] | float | Curve


class WorkerDiedError(Exception):
    pass


@dataclass(frozen=True)
class WorkerRequest:
    """A job as a worker sees it. `gigabytes` limits the memory that it may add; the default is half the machine's."""

    payload: Payload
    pickled_call: bytes
    seconds_left: Callable[[], float]
    is_cancelled: Callable[[], bool]
    gigabytes: float | None
    threads: int = 1
    on_progress: Callable[[float], None] = lambda _share: None
    is_hurried: Callable[[], bool] = lambda: False
    on_curve: Callable[[Curve], None] = lambda _points: None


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
        spans = payload.spans if payload.file else []
        self._send(("load", payload.key, (payload.pickled, payload.buffers, spans)), payload.file)
        pid, result = self._receive()
        assert isinstance(result, JobResult)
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
        limit = 1e9 * request.gigabytes if request.gigabytes else memory_bytes() / 2
        held, started = self._bytes(), time.monotonic()
        self._send(("run", request.payload.key, (request.pickled_call, request.threads)))
        deadline, is_hurried = None, False
        while True:
            if self._pipe.poll(POLL_SECONDS):
                if isinstance(answer := self._receive()[1], JobResult):
                    return answer
                if isinstance(answer, list):
                    request.on_curve(answer)
                else:
                    request.on_progress(answer)
            seconds = time.monotonic() - started
            if not is_hurried and (is_hurried := request.is_hurried()):
                self._send(("cancel", "", None))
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

    def _begin(self) -> None:
        self._pipe = fork_server.start()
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

    def _send(self, message: tuple[str, str, object], file: IO[bytes] | None = None) -> None:
        try:
            self._pipe.send(message)
            if file:
                reduction.send_handle(self._pipe, file.fileno(), None)
        except OSError as error:
            self._replace()
            raise WorkerDiedError from error

    def _receive(self) -> tuple[int, Answer]:
        """The process's id and its next answer."""
        try:
            answer: tuple[int, Answer] = pickle.loads(self._pipe.recv_bytes())
        except (EOFError, OSError) as error:
            self._replace()
            raise WorkerDiedError from error
        return answer


def _serve(pipe: Connection) -> None:
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    # Any message during a job is a cancellation. Polling takes as long as growing a small tree.
    is_cancelled_check.set(_throttled(pipe.poll, POLL_SECONDS))

    def answer(content: Answer) -> None:
        pipe.send_bytes(cloudpickle.dumps((os.getpid(), content)))

    curve_listener.set(answer)
    payloads: dict[str, object] = {}
    with suppress(EOFError, OSError):
        while True:
            action, key, details = pipe.recv()
            if action == "forget":
                payloads.pop(key, None)
            elif action == "load":
                answer(run_timed(partial(_load, pipe, key, *details), payloads))
            elif action == "run":
                progress_listener.set(
                    _throttled(answer, PROGRESS_SECONDS, time.monotonic() + PROGRESS_SECONDS)
                )
                answer(run_timed(partial(_run, *details), payloads[key]))


def _throttled(call: Callable[..., Any], seconds: float, next_call: float = 0.0) -> Callable[..., Any]:
    """`call`, made at most every so many seconds. In between, the answer is False."""

    def throttled(*arguments: Any) -> Any:
        nonlocal next_call
        if time.monotonic() < next_call:
            return False
        next_call = time.monotonic() + seconds
        return call(*arguments)

    return throttled


def _load(
    pipe: Connection,
    key: str,
    pickled: bytes,
    buffers: list[Any],
    spans: list[Span],
    payloads: dict[str, object],
) -> None:
    if spans:
        with os.fdopen(reduction.recv_handle(pipe)) as file:
            buffers = mapped(file.fileno(), spans)
    payloads[key] = pickle.loads(pickled, buffers=buffers)


def _run(pickled_call: bytes, threads: int, payload: object) -> object:
    thread_count.set(threads)
    return pickle.loads(pickled_call)(payload)


def _exit_with_parent(parent: int) -> None:
    # On Windows, `os.getppid` stays the same after the parent has ended.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while is_alive(process):
            time.sleep(0.25)
    os._exit(1)


# Loading these once saves each worker the imports that a search on a table needs.
fork_server = ForkServer(_serve, ("bayesoptuna.automl.final_fit", "lightgbm"))
