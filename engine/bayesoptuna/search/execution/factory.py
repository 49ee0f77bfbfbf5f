"""Opens the pool and the executor that a search's settings ask for: local workers or a Dask cluster."""

from contextlib import closing
from importlib.util import find_spec

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.config import SearchSettings
from bayesoptuna.search.execution.base import Executor
from bayesoptuna.search.execution.local import shared_pool, worker_count
from bayesoptuna.search.execution.pool import Pool


def require_dask() -> None:
    if find_spec("distributed") is None:
        raise InputError("A scheduler needs Dask; install BayesOptuna with its `dask` extra.", "scheduler")


def pool_at(scheduler: str | None, must_answer: bool = False) -> Pool:
    if not scheduler:
        return shared_pool()
    require_dask()
    from bayesoptuna.search.execution.dask_pool import cluster_pool

    return cluster_pool(scheduler, must_answer)


def start_workers(n_jobs: int | None, scheduler: str | None) -> None:
    """Start the workers. Call it early, so that they load their libraries while this process loads its own."""
    if scheduler:
        pool_at(scheduler, must_answer=True)
    else:
        shared_pool().grow(worker_count(n_jobs))


def open_executor[PayloadT](
    payload: PayloadT, settings: SearchSettings, share_group: str = ""
) -> closing[Executor[PayloadT]]:
    return closing(
        pool_at(settings.scheduler).open_executor(
            payload, settings.n_jobs, settings.memory_limit, share_group
        )
    )
