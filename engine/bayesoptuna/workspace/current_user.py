"""On whose behalf a workspace is being used."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from bayesoptuna.common.errors import InputError

Role = Literal["admin", "member", "viewer"]


@dataclass(frozen=True)
class Person:
    name: str
    role: Role

    @property
    def is_viewer(self) -> bool:
        return self.role == "viewer"


# A server with logins sets it for each request.
acting_person: ContextVar[Person | None] = ContextVar("acting_person", default=None)


def current_person() -> Person:
    """The logged-in person, or else the system account as an admin: whoever can open the files may do anything."""
    return acting_person.get() or Person(_account_name(), "admin")


@contextmanager
def acting_as(person: Person) -> Iterator[None]:
    token = acting_person.set(person)
    try:
        yield
    finally:
        acting_person.reset(token)


def user_name() -> str:
    return current_person().name


def check_may_delete(name: str, author: str) -> None:
    person = current_person()
    if person.role != "admin" and (person.is_viewer or person.name != author):
        raise InputError(f"Only {f'{author} or ' * bool(author)}an admin can delete '{name}'.")


def _account_name() -> str:
    # A container may run under an account that has no name.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "unknown"
