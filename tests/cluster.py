"""A real Dask scheduler and real workers, on loopback."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from samples import wait_until

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder):
        self.processes, self._folder = [], folder
        announced = folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", announced)
        wait_until(lambda: announced.exists() and announced.read_text().rstrip().endswith("}"))
        self.address = json.loads(announced.read_text())["address"]

    def add_worker(self, threads):
        return self._start(
            "worker", self.address, "--nthreads", str(threads), "--local-directory", self._folder
        )

    def kill(self, process):
        """With its nanny, which would start it again."""
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            if process.poll() is None:
                self.kill(process)

    def _start(self, *arguments):
        with (self._folder / f"dask {len(self.processes)}.log").open("w") as log:
            self.processes.append(
                subprocess.Popen([DASK, *arguments, *LOOPBACK], stderr=log, process_group=0)
            )
        return self.processes[-1]
