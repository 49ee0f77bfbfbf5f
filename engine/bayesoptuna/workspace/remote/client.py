"""A dashboard's server, as a program on another machine reaches it."""

import math
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import requests

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.events import Event
from bayesoptuna.workspace.remote.messages import Batch, ConflictError, Reply, SentEvent, ServerAwayError

TOKEN_VARIABLE = "BAYESOPTUNA_TOKEN"
CONNECT_SECONDS, ANSWER_SECONDS = 5, 30
RETRY_SECONDS = 0.5


def retried[ValueT](call: Callable[[], ValueT], seconds: float = math.inf) -> ValueT:
    """Call it again while the server is away, for up to so many seconds."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return call()
        except ServerAwayError:
            if time.monotonic() > deadline:
                raise
            time.sleep(RETRY_SECONDS)


class Server:
    """The `RunStore` at an address. Making one checks that the server is there, and that the token may write."""

    def __init__(self, address: str) -> None:
        self.place, self._token = address.rstrip("/"), os.environ.get(TOKEN_VARIABLE, "").strip()
        if not self._token.isascii() or not self._token.isprintable():
            raise InputError(f"{TOKEN_VARIABLE} does not hold a token; copy it again.", "workspace")
        self._session = requests.Session()
        self._session.auth = self._sign
        try:
            self.release = str(self.request("GET", "/v1/server").json()["release"])
        except KeyError, TypeError, requests.JSONDecodeError:
            raise InputError(
                f"{self.place} is not a BayesOptuna server of 0.2 or later.", "workspace"
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the address alone, so that the token goes into no file."""
        return Server, (self.place,)

    def exchange(self, run_id: str, batch: Batch) -> Reply:
        answer = self.request("POST", f"/v1/runs/{run_id}/events", json=batch.model_dump())
        return Reply.model_validate_json(answer.content)

    def events(self, run_id: str, after: int = 0) -> tuple[Sequence[Event], int]:
        found = self.request("GET", f"/v1/runs/{run_id}/events", params={"after": after}).json()
        return [SentEvent(**each).event() for each in found], found[-1]["id"] if found else after

    def request(
        self, method: str, path: str, seconds: float = ANSWER_SECONDS, **content: Any
    ) -> requests.Response:
        """Send a request to a path under /api. A refusal is raised as an `InputError`."""
        try:
            answer = self._session.request(
                method,
                f"{self.place}/api{path}",
                timeout=(CONNECT_SECONDS, seconds),
                allow_redirects=False,
                **content,
            )
        except requests.RequestException as error:
            raise ServerAwayError(
                f"{self.place} cannot be reached: {_root_cause(error)}", "workspace"
            ) from error
        if answer.status_code >= 300:
            raise self._refusal(answer)
        return answer

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _refusal(self, answer: requests.Response) -> InputError:
        status = answer.status_code
        if status == 401:
            cause = "The token is wrong or has been revoked" if self._token else "It needs a token"
            advice = (
                f"Make one at {self.place}/tokens, and put it in the environment variable {TOKEN_VARIABLE}."
            )
            return InputError(f"{self.place} refused. {cause}. {advice}", "workspace")
        said = answer.json() if answer.headers.get("Content-Type") == "application/json" else {}
        moved = f", and points to {answer.headers['Location']}" if answer.is_redirect else ""
        kind = (
            ServerAwayError
            if status >= 500 or status == 429
            else ConflictError
            if status == 409
            else InputError
        )
        message = said.get("error") or f"{self.place} answered {status} {answer.reason}{moved}."
        return kind(message, said.get("field", "workspace"))


def _root_cause(error: BaseException) -> BaseException:
    earlier = error.__cause__ or error.__context__
    return _root_cause(earlier) if earlier else error
