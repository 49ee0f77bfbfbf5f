"""Calls that run in another process, where they can be killed and cannot hold up the web server."""

import gc
import math
import os
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import dill
import psutil

from bayesoptuna.common.errors import InputError
from bayesoptuna.search.execution.forkserver import CAN_FORK, ForkServer
from bayesoptuna.workspace.current_user import acting_person, current_person

POLL_SECONDS = 0.02
# Without fork, so many processes are kept for later jobs, and a cancelled job may first try to end by itself.
KEPT_PROCESSES = 3
CANCEL_GRACE_SECONDS = 0 if CAN_FORK else 3
# Most jobs end within this time, which is less than a new process takes.
PATIENCE_SECONDS = 2


class JobProcess(NamedTuple):
    """One that has loaded the libraries. If it could not, it has no `process` and its pipe is closed."""

    pipe: Connection
    process: psutil.Process | None

    def kill(self) -> None:
        with self.pipe, suppress(psutil.NoSuchProcess):
            if self.process:
                self.process.kill()


class JobProcesses:
    """Each job gets a fork of an idle process. A fork of the threaded server would inherit its locks and its port.

    Where there is no fork, a process does one job after another.
    """

    def __init__(self) -> None:
        self._server = ForkServer(_serve, ["bayesoptuna_dashboard.preload"])
        self._idle: queue.LifoQueue[JobProcess] = queue.LifoQueue()
        self._starting = threading.Lock()

    def fork_from_here(self) -> None:
        """Call it before this process starts a thread or opens a file, a lock or a port."""
        self._server.fork_from_here()

    def take(self) -> JobProcess:
        if CAN_FORK:
            return self._start()
        while True:
            with suppress(queue.Empty):
                return self._idle.get(timeout=PATIENCE_SECONDS)
            self.add_soon()

    def release(self, used: JobProcess, is_free: bool) -> None:
        if is_free and not CAN_FORK and self._idle.qsize() < KEPT_PROCESSES:
            self._idle.put(used)
            return
        used.kill()
        if self._idle.empty():
            self.add_soon()

    def _start(self) -> JobProcess:
        pipe = self._server.start()
        with suppress(EOFError, OSError, psutil.NoSuchProcess):
            return JobProcess(pipe, psutil.Process(pipe.recv()))
        return JobProcess(pipe, None)

    def add_soon(self) -> None:
        """Without fork, start an idle process. One at a time, since processes that start together slow each other."""
        if not CAN_FORK and self._starting.acquire(blocking=False):
            threading.Thread(target=self._add, daemon=True).start()

    def _add(self) -> None:
        try:
            self._idle.put(self._start())
        finally:
            self._starting.release()


class Job(threading.Thread):
    """Makes a call as the current person, and waits for it. The call gets so many `seconds` once it has a process.

    `answer` is then its value and any `InputError`. It stays None if the job was killed or crashed.
    """

    def __init__(self, call: Callable[[], Any], seconds: float = math.inf) -> None:
        super().__init__(daemon=True)
        # Dash's jobs are closures that only dill can pickle.
        self._pickled = dill.dumps((current_person(), call))
        self._seconds, self._cancelled_at = seconds, math.inf
        self.answer: tuple[Any, tuple[str, str | None] | None] | None = None
        self.is_late = False

    def cancel(self) -> None:
        self._cancelled_at = min(self._cancelled_at, time.monotonic())

    def run(self) -> None:
        taken = job_processes.take()
        if self._cancelled_at < math.inf:
            job_processes.release(taken, is_free=True)
            return
        with suppress(EOFError, OSError):
            taken.pipe.send_bytes(self._pickled)
            deadline = time.monotonic() + self._seconds
            while not (self.is_late or taken.pipe.poll(POLL_SECONDS)):
                self.is_late = time.monotonic() > min(deadline, self._cancelled_at + CANCEL_GRACE_SECONDS)
            self.answer = None if self.is_late else taken.pipe.recv()
        job_processes.release(taken, is_free=self.answer is not None)


def call_in_a_job[ValueT](call: Callable[[], ValueT], seconds: float = math.inf) -> ValueT:
    """Call it in a job's process and wait, raising any `InputError` here. After so many seconds, the job is killed."""
    job = Job(call, seconds)
    job.run()
    if job.answer is None:
        raise TimeoutError if job.is_late else ChildProcessError("A job's process ended without an answer.")
    value: ValueT
    value, mistake = job.answer
    if mistake:
        raise InputError(*mistake)
    return value


def _serve(pipe: Connection) -> None:
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):
        pipe.send(os.getpid())
        while True:
            pipe.send(_answer(pipe.recv_bytes()))
            # The job's open files go with its objects, and Windows cannot delete a file that is open.
            gc.collect()


def _answer(pickled: bytes) -> tuple[Any, tuple[str, str | None] | None]:
    person, call = dill.loads(pickled)
    acting_person.set(person)
    try:
        return call(), None
    except InputError as error:
        return None, (str(error), error.field)


job_processes = JobProcesses()
