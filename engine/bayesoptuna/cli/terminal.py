"""What the commands show in a terminal. Nothing is read as markup, so users' text stays text."""

import re

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from bayesoptuna.common.notice import Notice

INTERRUPTED = 130


def console(stderr: bool = False, quiet: bool = False) -> Console:
    return Console(stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress_bar(terminal: Console) -> Progress:
    text = TextColumn("{task.description}", markup=False)
    return Progress(BarColumn(), text, TimeRemainingColumn(), console=terminal, refresh_per_second=5)


def printable(text: str) -> str:
    """The text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def show_notice(terminal: Console, notice: Notice) -> None:
    label = ("Warning: ", "bold yellow") if notice.level == "warning" else ("Note: ", "cyan")
    terminal.print(Text.assemble(label, printable(notice.message), (f" {printable(notice.advice)}", "dim")))
