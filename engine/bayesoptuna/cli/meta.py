"""`bayesoptuna meta`."""

from pathlib import Path
from typing import Annotated

import typer

from bayesoptuna.cli.options import option

app = typer.Typer(
    help="The knowledge base from which a shortlist of pipelines is predicted.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def build(
    folder: Annotated[
        Path,
        typer.Argument(help="A folder of tables, each with its target last, and optionally an index.csv."),
    ],
    out: Annotated[Path, typer.Option(help="The folder to write to, or to resume in.")] = Path("knowledge"),
    leave_out: Annotated[
        list[str] | None, option("A table, or a family of tables, to skip. Repeatable.")
    ] = None,
    rows: Annotated[int, typer.Option(help="Sample longer tables down to this many rows.", min=30)] = 3000,
    seconds: Annotated[
        float, typer.Option(help="The time limit for all folds of one pipeline.", min=0.1)
    ] = 6.0,
    share: Annotated[
        float, typer.Option(help="The share of the pipelines with a feature step to measure.", min=0, max=1)
    ] = 0.5,
) -> None:
    """Build a knowledge base by scoring pipelines on every table in a folder. It can be interrupted and resumed."""
    from bayesoptuna.automl.build_knowledge import Limits, build_knowledge_base
    from bayesoptuna.cli.terminal import printable

    build_knowledge_base(
        folder,
        out,
        leave_out or [],
        Limits(rows, seconds, share),
        lambda text: print(printable(text), flush=True),
    )
