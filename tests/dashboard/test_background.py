import subprocess
import sys
from functools import partial

import psutil
import pytest

from bayesoptuna_dashboard.background import JobManager, call_in_a_job
from samples import wait_until


def test_a_job_that_ends_in_the_middle_of_a_poll_keeps_its_result(tmp_path):
    manager = JobManager(tmp_path)
    job = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    assert manager.get_result("key", job.pid) is manager.UNDEFINED
    manager.handle.set("key", "the result")
    job.communicate(b"\n")
    assert manager.job_running(job.pid)
    assert manager.get_result("key", job.pid) == "the result"
    assert manager.get_result("key", job.pid) is manager.UNDEFINED and not manager.job_running(job.pid)


def test_a_job_that_takes_too_long_is_killed(tmp_path):
    # A job's process cannot import a test's functions.
    code = "import os, time; path.write_text(str(os.getpid())); time.sleep(600)"
    assert call_in_a_job(partial(int, "7")) == 7
    with pytest.raises(TimeoutError):
        call_in_a_job(partial(exec, code, {"path": tmp_path / "pid"}), 3)
    wait_until(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))
