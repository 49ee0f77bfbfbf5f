"""What the product says when it changes or leaves out something."""

from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True)
class Notice:
    """`code` is stable and meant for programs; `advice` says how to mend or overrule it.

    A warning means that the score may mislead; anything else is information.
    If the message quotes cells of the table, `discreet` says the same without them.
    """

    code: str
    message: str
    advice: str = ""
    level: Literal["info", "warning"] = "info"
    discreet: str = field(default="", repr=False)

    def without_cells(self) -> "Notice":
        return replace(self, message=self.discreet or self.message, discreet="")

    def __str__(self) -> str:
        return self.message
