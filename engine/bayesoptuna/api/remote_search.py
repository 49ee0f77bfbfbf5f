"""Hands a search on a table to a server, follows it, and fetches its result."""

import zipfile
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep

import pandas as pd

from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.errors import InputError, SearchFailedError
from bayesoptuna.common.notice import Notice
from bayesoptuna.common.signals import ctrl_c_deferred
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import Progress, library_versions
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.data.snapshot import save_snapshot
from bayesoptuna.results.loaded_result import result_in
from bayesoptuna.search.journal import Journal
from bayesoptuna.space import is_literal
from bayesoptuna.workspace.remote.client import Server, retried
from bayesoptuna.workspace.store import new_id

POLL_SECONDS = 0.1
# The server checks the table before it answers, and a model may be large.
SLOW_ANSWER_SECONDS = 600


def search_on_server(
    address: str,
    table: pd.DataFrame,
    config: AutoMLConfig,
    name: str | None,
    on_start: Callable[[AutoMLConfig], object] | None,
    on_trial: Callable[[Trial], object] | None,
    on_notice: Callable[[Notice], object] | None,
    on_progress: Callable[[Progress], object] | None,
) -> SearchResult:
    if callable(config.metric) or not is_literal([spec.choices for spec in config.space or []]):
        raise InputError("A server runs none of your code, so it takes no scorer and no objects as choices.")
    server, run_id = Server(address), new_id()
    if server.release != (own := library_versions()["bayesoptuna"]):
        raise InputError(
            f"The server has BayesOptuna {server.release} and this is {own}; use the same.", "workspace"
        )
    table = _queue(server, run_id, table, config, name)
    (plan, *later), cursor = retried(partial(server.events, run_id))
    journal = Journal([plan])
    if on_start and isinstance(journal.history.plan.config, AutoMLConfig):
        on_start(journal.history.plan.config)
    journal.subscribe(on_trial, on_notice, on_progress)
    if on_notice:
        on_notice(Notice("on_a_server", f"The search is at {server.place}/runs/{run_id}"))
    for event in later:
        journal.record(event)
    follower = _Follower(server, run_id, journal, cursor)
    try:
        follower.wait()
    except KeyboardInterrupt:
        server.request("POST", f"/v1/runs/{run_id}/stop")
        follower.wait()
    return _result(server, run_id, journal.history, table)


def _queue(
    server: Server, run_id: str, table: pd.DataFrame, config: AutoMLConfig, name: str | None
) -> pd.DataFrame:
    """Upload the table and queue its search. Returns the table as the server has it."""
    with TemporaryDirectory() as folder:
        snapshot = save_snapshot(table, Path(folder))
        with snapshot.path.open("rb") as file:
            stored = server.request(
                "PUT", "/tables", SLOW_ANSWER_SECONDS, params={"name": snapshot.path.name}, data=file
            )
        asked = {
            "table": stored.json()["id"],
            "config": config.model_dump(mode="json", exclude_unset=True) | {"scheduler": config.scheduler},
            "read_options": snapshot.options and snapshot.options.model_dump(mode="json", exclude_unset=True),
            "name": name or "",
        }
        server.request("PUT", f"/v1/searches/{run_id}", SLOW_ANSWER_SECONDS, json=asked)
        return table if snapshot.options else snapshot.load()


class _Follower:
    def __init__(self, server: Server, run_id: str, journal: Journal, cursor: int) -> None:
        self._server, self._run_id, self._journal, self._cursor = server, run_id, journal, cursor

    def wait(self) -> None:
        """Pass the run's events on until it ends, through any restart of the server."""
        while not self._journal.history.has_ended:
            sleep(POLL_SECONDS)
            events, cursor = retried(partial(self._server.events, self._run_id, self._cursor))
            with ctrl_c_deferred():
                for event in events:
                    self._journal.record(event)
                self._cursor = cursor


def _result(server: Server, run_id: str, history: History, table: pd.DataFrame) -> SearchResult:
    if history.status.state in ("failed", "interrupted") or history.best is None:
        raise SearchFailedError(
            history.status.reason or "The search was stopped before any trial was complete."
        )
    answer = retried(
        partial(server.request, "GET", f"/v1/runs/{run_id}/model", SLOW_ANSWER_SECONDS), SLOW_ANSWER_SECONDS
    )
    with TemporaryDirectory() as folder, zipfile.ZipFile(BytesIO(answer.content)) as archive:
        archive.extractall(folder)
        return result_in(Path(folder), history, table, run_id)
