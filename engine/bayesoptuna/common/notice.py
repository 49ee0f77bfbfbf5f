"""Messages that tell the user what was changed or left out, or is doubtful."""

from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True)
class Notice:
    """A message that something was changed or left out, or that a result is doubtful.

    Attributes
    ----------
    code : str
        A stable name for this kind of notice, for programs to check.
    message : str
        What happened. `str(notice)` gives this too.
    advice : str
        How to fix or override it. It may be empty.
    level : {"info", "warning"}
        A warning means that the score may mislead.
    discreet : str
        If `message` quotes cells of the table, the same message without them. Otherwise it is empty.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec, optimize
    >>> space = [ParamSpec("x", "float", 0, 1)]
    >>> result = optimize(lambda params: params["x"], space, engine="random", kappa=3, n_trials=2)
    >>> notice = result.warnings[0]
    >>> notice.code, notice.level
    ('setting_unused', 'info')
    >>> print(notice)
    The engine 'random' does not use 'kappa'.
    """

    code: str
    message: str
    advice: str = ""
    level: Literal["info", "warning"] = "info"
    discreet: str = field(default="", repr=False)

    def without_cells(self) -> Notice:
        return replace(self, message=self.discreet or self.message, discreet="")

    def __str__(self) -> str:
        return self.message
