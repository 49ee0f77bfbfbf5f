"""Starts processes by forking an idle process that has the libraries loaded, which takes milliseconds, not seconds."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import Any

import psutil
from loky.backend.context import LokyContext

from bayesoptuna.common.imports import quick_imports

# The workers already fill the cores, and a thread count would change the order of floating-point sums.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

# On Windows, each new process takes seconds to import the libraries.
CAN_FORK = hasattr(os, "fork")

Serve = Callable[[Connection], None]


class ForkServer:
    """Starts processes that run `serve`. It imports the modules in `preload` first, once for them all if it can fork."""

    def __init__(self, serve: Serve, preload: Sequence[str]) -> None:
        self._serve, self._preload = serve, preload
        self._lock = threading.Lock()
        self._parent: Any = None

    def fork_from_here(self) -> None:
        """Make the idle process a fork of this one, with which it then shares the libraries' memory.

        Call it before this process starts a thread or opens a file, a lock or a port, which the fork would inherit.
        """
        if CAN_FORK:
            self._requests, far = LokyContext().Pipe()
            self._parent = multiprocessing.get_context("fork").Process(
                target=self._be_forked, args=(far,), daemon=True
            )
            with far:
                self._parent.start()

    def _be_forked(self, requests: Connection) -> None:
        self._requests.close()
        _fork_on_request(requests, self._serve, self._preload)

    def start(self) -> Connection:
        """A pipe to a new process that runs `serve`. If that cannot start, the pipe is found closed."""
        if not CAN_FORK:
            return _spawn(_load_and_serve, self._serve, self._preload)[0]
        near, far = LokyContext().Pipe()
        with far, self._lock, suppress(OSError):
            if self._parent is None or not self._parent.is_alive():
                self._requests, self._parent = _spawn(_fork_on_request, self._serve, self._preload)
            reduction.send_handle(self._requests, far.fileno(), self._parent.pid)
        pipe: Connection = near
        return pipe


def _spawn(target: Callable[..., None], *arguments: Any) -> tuple[Connection, Any]:
    # loky's processes do not re-run the caller's script, which therefore needs no `__main__` guard.
    context = LokyContext()
    near, far = context.Pipe()
    process = context.Process(target=target, args=(far, *arguments), env=ONE_THREAD, daemon=True)
    process.start()
    far.close()
    return near, process


def _load(modules: Sequence[str]) -> None:
    # Ctrl-C reaches every process of the terminal; the owner decides what becomes of the work.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with quick_imports():
        for module in modules:
            with suppress(ImportError, OSError):
                import_module(module)


def _load_and_serve(pipe: Connection, serve: Serve, preload: Sequence[str]) -> None:
    _load(preload)
    serve(pipe)


def _fork_on_request(requests: Connection, serve: Serve, preload: Sequence[str]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    _load(preload)
    signal.signal(signal.SIGTERM, _end)
    with suppress(EOFError, OSError):
        while True:
            with Connection(reduction.recv_handle(requests)) as pipe:
                if os.fork() == 0:
                    requests.close()
                    _run_worker(serve, pipe)
    _end()


def _end(*_signal: object) -> None:
    """Kill the workers and exit. One in the middle of a fit might not notice for long that its owner has gone."""
    for worker in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            worker.kill()
    os._exit(0)


def _run_worker(serve: Serve, pipe: Connection) -> None:
    try:
        for kind in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(kind, signal.SIG_DFL)
        # Every fork would otherwise give a user's function the same random numbers.
        import_module("numpy.random").seed()
        serve(pipe)
    finally:
        os._exit(0)
