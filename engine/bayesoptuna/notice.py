"""What the product says when it changes or leaves out something."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Notice:
    """`code` is stable and meant for programs; `advice` says how to mend or overrule it.

    A warning means that the score may mislead; anything else is information.
    """

    code: str
    message: str
    advice: str = ""
    level: Literal["info", "warning"] = "info"

    def __str__(self) -> str:
        return self.message
