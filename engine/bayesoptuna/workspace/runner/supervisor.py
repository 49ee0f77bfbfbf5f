"""Keeps a workspace's runner alive.

A runner works for as long as its permit, an empty file, exists. It outlives a server that is killed, so that its
searches go on, and the next server relieves it by taking the permit away.
"""

import logging
import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import Field

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.validated import Frozen
from bayesoptuna.search.execution.forkserver import ONE_THREAD

RESTART_SECONDS = 0.5
RUNNER_LOCK = "runner.lock"
# Each search has a thread, and glibc would give each a heap of its own that keeps what the search has freed.
ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}
PROGRAM = """
import sys
from bayesoptuna.common.imports import quick_imports
with quick_imports():
    from bayesoptuna.workspace.runner.main import main
main(*sys.argv[1:])
"""

log = logging.getLogger(__name__)


class RunnerOptions(Frozen):
    max_running: int = Field(ge=1)
    memory_limit: float | None = Field(None, gt=0)
    scheduler: str | None = None


@contextmanager
def supervised_runner(workspace: Path, options: RunnerOptions) -> Iterator[None]:
    try:
        only_server = FileLock(workspace / "server.lock").acquire(timeout=1)
    except Timeout:
        raise InputError(f"Another dashboard is serving the workspace {workspace}.") from None
    with only_server:
        for earlier in workspace.glob("*.permit"):
            earlier.unlink()
        permit, leave = workspace / f"{secrets.token_hex(4)}.permit", threading.Event()
        permit.touch()
        supervisor = threading.Thread(target=_supervise, args=(permit, options, leave))
        supervisor.start()
        try:
            yield
        finally:
            permit.unlink(missing_ok=True)
            leave.set()
            supervisor.join()


def has_runner(workspace: Path) -> bool:
    with suppress(Timeout), FileLock(workspace / RUNNER_LOCK).acquire(timeout=0):
        return False
    return True


def _supervise(permit: Path, options: RunnerOptions, leave: threading.Event) -> None:
    # -P keeps the working folder, which may hold anyone's files, off the runner's import path.
    command = [sys.executable, "-P", "-c", PROGRAM, str(permit), options.model_dump_json(), str(os.getpid())]
    while not leave.is_set():
        # In a process group of its own, so that Ctrl-C reaches it only through this process.
        group = 0 if os.name == "posix" else None
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, env=os.environ | ONE_THREAD | ONE_HEAP, process_group=group
        ) as runner:
            while not leave.wait(RESTART_SECONDS) and runner.poll() is None:
                pass
            # Whatever it has recorded is safe, and the rest is done again.
            runner.kill()
        if not leave.is_set():
            log.warning("The runner ended with code %s, and is started again.", runner.returncode)
