"""Keeps a workspace's runner alive."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesoptuna.evaluation.worker import ONE_THREAD

RESTART_SECONDS = 0.5
EXIT_SECONDS = 3.0


@contextmanager
def supervised_runner(workspace: Path) -> Iterator[None]:
    leave = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(workspace, leave))
    supervisor.start()
    try:
        yield
    finally:
        leave.set()
        supervisor.join()


def _supervise(workspace: Path, leave: threading.Event) -> None:
    # -P keeps the working folder, which may hold anyone's files, off the runner's import path.
    command = [sys.executable, "-P", "-m", "bayesoptuna.workspace.runner", str(workspace)]
    while not leave.is_set():
        # In a process group of its own, so that Ctrl-C reaches it only through this process.
        runner = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
            process_group=0 if os.name == "posix" else None,
        )
        while not leave.wait(RESTART_SECONDS) and runner.poll() is None:
            pass
        try:
            runner.communicate(timeout=EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            runner.kill()
            runner.wait()
