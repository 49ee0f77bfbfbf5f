"""Parameter values as people type them in a form or on a command line. Nothing is evaluated."""

from contextlib import suppress
from typing import Any

from bayesoptuna.common.errors import InputError

WORDS = {"none": None, "true": True, "false": False}


def parse_value(text: str) -> Any:
    """A number, None, True or False if the text spells one, and otherwise the text without quotes."""
    text = text.strip()
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return WORDS.get(text.lower(), text.strip("'\""))


def parse_values(text: str) -> list[Any]:
    """Parse a list such as "rbf, linear"."""
    return [parse_value(part) for part in text.split(",") if part.strip()]


def parse_settings(text: str, field: str | None = None) -> dict[str, Any]:
    """Parse names and values such as "C=10, kernel=rbf"."""
    pairs = [part.partition("=") for part in text.split(",") if part.strip()]
    for name, equals, value in pairs:
        if not (name.strip() and equals and value.strip()):
            raise InputError(f"'{(name + equals + value).strip()}' should be written as name=value.", field)
    return {name.strip(): parse_value(value) for name, _, value in pairs}


def is_address(workspace: object) -> bool:
    """Whether a `workspace` argument is a server's address, and not a folder."""
    return isinstance(workspace, str) and workspace.lower().startswith(("http://", "https://"))
