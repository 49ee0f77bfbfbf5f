"""The `bayesoptuna-dashboard` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def dashboard(
    host: Annotated[str, typer.Option(help="A loopback address.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free port.", min=0, max=65535)] = 8050,
    workspace: Annotated[
        Path, typer.Option(help="The folder that keeps tables and runs.", envvar="BAYESOPTUNA_WORKSPACE")
    ] = Path("~/.bayesoptuna"),
    open_browser: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
) -> None:
    """Serve the dashboard. Ctrl-C ends it, and the next start resumes unfinished searches."""
    from bayesoptuna.errors import InputError
    from bayesoptuna_dashboard.server import serve

    try:
        serve(host, port, workspace, open_browser)
    except InputError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(2) from None


def main() -> None:
    app()
