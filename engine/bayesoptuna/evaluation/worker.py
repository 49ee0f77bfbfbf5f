"""One worker process, which can be killed without disturbing the others."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection

import cloudpickle
from loky.backend.context import LokyContext

from bayesoptuna.evaluation.jobs import Call, JobResult, is_unwanted, run_timed

# The workers already fill the cores, and a thread count would change the order of floating-point sums.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
POLL_SECONDS = 0.005


class WorkerDiedError(Exception):
    pass


class Worker:
    """Holds each lane's subject, so that a table crosses to it only once."""

    def __init__(self) -> None:
        # loky's processes do not re-run the caller's script, which therefore needs no `__main__` guard.
        context = LokyContext()
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), env=ONE_THREAD, daemon=True)
        self._process.start()
        far_end.close()
        self.subjects: set[int] = set()

    def load(self, key: int, pickled_subject: bytes) -> JobResult:
        self._send(("load", key, pickled_subject))
        result = self._receive()
        if result.failure is None:
            self.subjects.add(key)
        return result

    def forget(self, key: int) -> None:
        self.subjects.discard(key)
        self._send(("forget", key, None))

    def run(self, key: int, call: Call, give_up: Callable[[], bool]) -> JobResult | None:
        """None if `give_up` came true first, in which case the worker is still busy and must be killed."""
        self._send(("run", key, cloudpickle.dumps(call)))
        while not self._pipe.poll(POLL_SECONDS):
            if give_up():
                return None
        return self._receive()

    def cancel(self) -> None:
        """Ask the running job to end early. It still answers."""
        self._send(("cancel", 0, None))

    def kill(self) -> None:
        if self._process.is_alive():
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()
        self._pipe.close()

    def _send(self, message: tuple[str, int, bytes | None]) -> None:
        try:
            self._pipe.send(message)
        except OSError as error:
            raise WorkerDiedError from error

    def _receive(self) -> JobResult:
        try:
            result: JobResult = pickle.loads(self._pipe.recv_bytes())
        except (EOFError, OSError) as error:
            raise WorkerDiedError from error
        return result


def _serve(pipe: Connection) -> None:
    # Ctrl-C reaches every process of the terminal; the parent decides what becomes of the work.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    import_module("bayesoptuna.evaluation.folds")
    is_unwanted.set(_now_and_then(pipe.poll))
    subjects: dict[int, object] = {}
    try:
        while True:
            action, key, pickled = pipe.recv()
            if action == "forget":
                subjects.pop(key, None)
            elif action != "cancel":
                pipe.send_bytes(cloudpickle.dumps(_answer(action, key, pickled, subjects)))
    except (EOFError, OSError):
        return


def _now_and_then(has_message: Callable[[], bool]) -> Callable[[], bool]:
    """Nothing but a cancellation arrives during a job. Looking for it takes as long as a small tree."""
    next_look = 0.0

    def look() -> bool:
        nonlocal next_look
        if time.monotonic() < next_look:
            return False
        next_look = time.monotonic() + POLL_SECONDS
        return has_message()

    return look


def _answer(action: str, key: int, pickled: bytes, subjects: dict[int, object]) -> JobResult:
    if action == "load":
        return run_timed(lambda held: held.update({key: pickle.loads(pickled)}), subjects)
    return run_timed(lambda subject: pickle.loads(pickled)(subject), subjects[key])


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
