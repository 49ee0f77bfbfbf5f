"""What a program and a workspace send each other, over HTTP or directly."""

import json
import re
from collections.abc import Sequence
from typing import Any, Protocol, Self

from pydantic import BaseModel, Field

from bayesoptuna.common.errors import InputError
from bayesoptuna.core.events import Event
from bayesoptuna.core.steering import Request
from bayesoptuna.data.source import ReadOptions
from bayesoptuna.workspace.event_log import decoded, encoded
from bayesoptuna.workspace.store import ID_PATTERN

MOST_EVENTS = 100
LONGEST_NAME = 200


class ConflictError(InputError):
    """Another program has added to the run what this one was about to."""


class ServerAwayError(InputError):
    """The server cannot be reached or cannot store anything, which may pass."""


def check_run_id(run_id: str) -> None:
    if not re.fullmatch(ID_PATTERN, run_id):
        raise InputError("A run's id has 10 of the characters 0-9 and a-f.")


class SentEvent(BaseModel):
    kind: str
    data: dict[str, Any]

    @classmethod
    def of(cls, event: Event) -> Self:
        kind, data = encoded(event)
        return cls(kind=kind, data=json.loads(data))

    def event(self) -> Event:
        return decoded(self.kind, json.dumps(self.data))


class Batch(BaseModel):
    """Events from one `writer`, which has sent `first` others before. So a batch can safely be sent twice.

    A plan creates the run, under this `name`. The steering commands up to the id `applied` have been dealt with.
    """

    writer: str = Field(pattern=ID_PATTERN)
    first: int = Field(0, ge=0)
    events: list[SentEvent] = Field(default_factory=list, max_length=MOST_EVENTS)
    name: str = ""
    applied: int = Field(0, ge=0, lt=2**63)


class Reply(BaseModel):
    """What people have asked of the run. Each steering command is its id, the request and its author."""

    steering: list[tuple[int, Request, str]] = Field(default_factory=list)
    stop: bool = False


class TableSearch(BaseModel):
    """A search to queue on an uploaded table. Without `read_options`, that is a DataFrame saved as Parquet."""

    table: str
    config: dict[str, Any]
    read_options: ReadOptions | None = Field(default_factory=ReadOptions)
    name: str = ""


class RunStore(Protocol):
    """A workspace's runs, in a folder or on a server. `place` is that folder or address."""

    place: str

    def exchange(self, run_id: str, batch: Batch) -> Reply:
        """Add a batch to a run, all of it or none."""

    def events(self, run_id: str, after: int = 0) -> tuple[Sequence[Event], int]:
        """A run's events after a cursor, and the cursor after those. There are none if there is no such run."""
