"""The last lines of a command that saves a results folder."""

from pathlib import Path

from bayesoptuna.cli.terminal import console, printable
from bayesoptuna.results.export.xlsx import workbooks_in


def show_saved(workbook: Path, beside_it: str) -> None:
    console().print(printable(f"Saved {workbook}, with {beside_it} beside it."))
    for earlier in workbooks_in(workbook.parent):
        if earlier != workbook:
            console().print(
                f"The earlier {earlier.name} cannot be moved, and may be open elsewhere, so it stays."
            )
