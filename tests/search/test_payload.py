"""What workers are given, and the threads that they may use."""

import pickle
import tempfile
from contextlib import closing

import numpy as np
import psutil
import pytest

from bayesoptuna.search.execution import base
from bayesoptuna.search.execution.local import shared_pool
from bayesoptuna.search.execution.payload import mapped, pack

ARRAYS = {"rows": np.asfortranarray(np.arange(10_000_000.0).reshape(-1, 8)), "odd": np.ones(100_001, np.int8)}


def answers(payload, calls, n_jobs=2):
    with closing(shared_pool().open_executor(payload, n_jobs)) as executor:
        return [result.value for result in base.run_all(executor, calls)]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux says which pages a process has written to")
def test_a_worker_reads_large_arrays_without_a_copy_and_its_writes_are_its_own():
    def read(arrays):
        total, held = arrays["rows"].sum() + arrays["odd"].sum(), psutil.Process().memory_maps()
        (shared,) = [each for each in held if 80_100_000 < each.size < 80_300_000]
        return total, shared.anonymous

    assert answers(ARRAYS, [read] * 2) == [(ARRAYS["rows"].sum() + 100_001, 0)] * 2
    payload = pack("key", ARRAYS)
    mapped(payload.file.fileno(), payload.spans)[1][0] = 7
    assert mapped(payload.file.fileno(), payload.spans)[1][0] == 1


def test_arrays_arrive_whole_on_another_machine_or_without_a_temporary_folder(monkeypatch):
    sent = pickle.loads(pickle.dumps(pack("key", ARRAYS)))
    found = pickle.loads(sent.pickled, buffers=mapped(sent.file.fileno(), sent.spans))
    np.testing.assert_equal(found, ARRAYS)
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    assert pack("key", ARRAYS).file is None
    assert answers(ARRAYS, [lambda arrays: arrays["rows"][-1, -1]]) == [9_999_999]


@pytest.mark.parametrize(("jobs", "n_jobs", "threads"), [(1, 2, 2), (2, 2, 1), (1, 1, 1)])
def test_jobs_share_out_the_cores_that_their_run_may_use(jobs, n_jobs, threads):
    assert answers(None, [lambda _: base.thread_count.get()] * jobs, n_jobs) == [threads] * jobs
