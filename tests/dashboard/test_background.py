import subprocess
import sys

from bayesoptuna_dashboard.background import JobManager


def test_a_job_that_ends_in_the_middle_of_a_poll_keeps_its_result(tmp_path):
    manager = JobManager(tmp_path)
    job = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    assert manager.get_result("key", job.pid) is manager.UNDEFINED
    manager.handle.set("key", "the result")
    job.communicate(b"\n")
    assert manager.job_running(job.pid)
    assert manager.get_result("key", job.pid) == "the result"
    assert manager.get_result("key", job.pid) is manager.UNDEFINED and not manager.job_running(job.pid)
