"""`bayesoptuna explain`."""

from pathlib import Path

from rich.table import Column, Table

from bayesoptuna.cli.terminal import console, printable
from bayesoptuna.common.formatting import format_change
from bayesoptuna.results.explanation import explain


def show_explanation(results: Path, row: int) -> None:
    found = explain(results, row)
    table = Table("Column", "Value", Column("Effect", justify="right"), box=None, header_style="bold")
    for column, value, effect in found.main_effects:
        table.add_row(printable(column), printable(value), format_change(effect))
    console().print(printable(found.summary))
    console().print(table)
