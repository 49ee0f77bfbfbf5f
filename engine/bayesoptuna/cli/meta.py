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
    folder: Annotated[Path, typer.Argument(help="Tables with the target last, and perhaps an index.csv.")],
    out: Annotated[Path, typer.Option(help="The folder to write to, or to carry on in.")] = Path("knowledge"),
    leave_out: Annotated[list[str] | None, option("A table or a family to skip. Repeatable.")] = None,
    rows: Annotated[int, typer.Option(help="Longer tables are sampled.", min=30)] = 900,
    seconds: Annotated[float, typer.Option(help="For one pair's three folds.", min=0.1)] = 6.0,
    share: Annotated[float, typer.Option(help="Of the pairs with a feature step.", min=0, max=1)] = 0.5,
) -> None:
    """Measure pairs of a feature step and a model on every table in a folder. It can be interrupted and resumed."""
    from bayesoptuna.automl.build_knowledge import Limits, build_knowledge_base
    from bayesoptuna.cli.terminal import printable

    build_knowledge_base(
        folder,
        out,
        leave_out or [],
        Limits(rows, seconds, share),
        lambda text: print(printable(text), flush=True),
    )
