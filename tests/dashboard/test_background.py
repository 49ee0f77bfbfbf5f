import os
import sys
from functools import partial

import psutil
import pytest
from playwright.sync_api import expect

from bayesoptuna.common.errors import InputError
from bayesoptuna.common.machine import is_alive
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard import jobs
from bayesoptuna_dashboard.background import JobManager
from bayesoptuna_dashboard.jobs import call_in_a_job
from browser import Dashboard, download, fill, open_sample, start, wait_for_state
from samples import read_sheet, wait_until

# A job's process cannot import a test's functions.
NEVER_ENDS = "import os, time; path.write_text(str(os.getpid())); time.sleep(600)"
WAITS_FOR_THE_FILE = "import time\nwhile not path.exists(): time.sleep(0.01)"
WITHOUT_FORK = "import os; del os.fork; from bayesoptuna_dashboard.cli import main; main()"


@pytest.fixture(params=[True, False], ids=["fork", "no fork"])
def can_fork(request, monkeypatch):
    monkeypatch.setattr(jobs, "CAN_FORK", request.param)
    yield request.param
    while not jobs.job_processes._idle.empty():
        jobs.job_processes._idle.get().kill()


def start_job(manager, code, path):
    job = eval("lambda *_, **__: exec(code, {'path': path})", {"code": code, "path": path})
    return manager.call_job_fn("key", job, None, None)


def test_a_job_that_ends_in_the_middle_of_a_poll_keeps_its_result(tmp_path):
    manager = JobManager(tmp_path)
    job = start_job(manager, WAITS_FOR_THE_FILE, tmp_path / "go")
    assert manager.get_result("key", job) is manager.UNDEFINED
    manager.handle.set("key", "the result")
    (tmp_path / "go").touch()
    wait_until(lambda: job not in manager._jobs)
    assert manager.job_running(job)
    assert manager.get_result("key", job) == "the result"
    assert manager.get_result("key", job) is manager.UNDEFINED and not manager.job_running(job)


def test_a_job_that_is_replaced_or_takes_too_long_is_killed(tmp_path, can_fork):
    manager, replaced, slow = JobManager(tmp_path), tmp_path / "replaced", tmp_path / "slow"
    job = start_job(manager, NEVER_ENDS, replaced)
    wait_until(lambda: replaced.exists() and replaced.read_text())
    manager.terminate_job(job)
    with pytest.raises(TimeoutError):
        call_in_a_job(partial(exec, NEVER_ENDS, {"path": slow}), 3)
    wait_until(lambda: not any(psutil.pid_exists(int(path.read_text())) for path in (replaced, slow)))
    assert call_in_a_job(partial(int, "7")) == 7


def test_without_fork_a_process_goes_on_to_the_next_job_unless_it_crashed(can_fork):
    first = call_in_a_job(os.getpid)
    with pytest.raises(InputError, match="no such"):
        call_in_a_job(partial(exec, "raise error", {"error": InputError("no such table")}))
    assert (call_in_a_job(os.getpid) == first) != can_fork
    with pytest.raises(ChildProcessError):
        call_in_a_job(partial(os._exit, 1))
    assert call_in_a_job(os.getpid) != first


def test_the_main_job_works_without_fork(page, tmp_path):
    command = tmp_path / "dashboard"
    command.write_text(f"#!{sys.executable}\n{WITHOUT_FORK}")
    command.chmod(0o755)
    with Dashboard(tmp_path / "workspace", command=command) as dashboard:
        open_sample(page, dashboard, "Ridge")
        fill(page, "Trials", 3)
        expect(page.locator("#form-plan")).to_contain_text("3 trials")
        run_id = start(page)
        wait_for_state(page, "complete")
        assert len(read_sheet(download(page, "Workbook", tmp_path), "Trials")) == 3
        assert Workspace(dashboard.workspace).run(run_id).trial_count == 3
        children = psutil.Process(dashboard.process.pid).children(recursive=True)
    wait_until(lambda: not any(map(is_alive, children)))
