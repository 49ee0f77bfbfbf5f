"""The `bayesoptuna` command. Each subcommand imports the engine itself, so that `--help` is instant."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesoptuna.cli import meta
from bayesoptuna.cli.options import (
    DEFAULT_WORKSPACE,
    WorkspaceOption,
    option,
    with_reading_options,
    with_shared_options,
)
from bayesoptuna.common.imports import quick_imports
from bayesoptuna.common.parsing import is_address

app = typer.Typer(
    help="Tune machine-learning models on tables.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(meta.app, name="meta")


@app.command()
@with_shared_options
def run(
    model_name: Annotated[
        str | None,
        option("See `bayesoptuna list`. By default auto, which chooses among them.", "--model"),
    ] = None,
    engine: Annotated[
        str | None, option("See `bayesoptuna list`. Settings may follow: bayes_gp:acquisition=ucb")
    ] = None,
    extras: Annotated[
        list[str] | None, option("Also save a report, csv, study or refit. Repeatable.", "--export")
    ] = None,
    **options: Any,
) -> None:
    """Search for a model's best parameters, and save a workbook, the model and a repro script."""
    _start_workers(options)
    with quick_imports():
        from bayesoptuna.cli.run import run_search

    run_search({**options, "model_name": model_name, "engine": engine, "extras": extras or []})


@app.command()
@with_shared_options
def compare(
    engines: Annotated[
        list[str] | None,
        option(
            "With commas, or repeated. Settings may follow a name: bayes_gp:acquisition=ucb",
            "--engines",
            "--engine",
        ),
    ] = None,
    models: Annotated[list[str] | None, option("With commas, or repeated.", "--models", "--model")] = None,
    repeats: Annotated[int | None, option("Searches for each contestant. 5 by default.")] = None,
    **options: Any,
) -> None:
    """Race engines or models on the same folds and budget, and say whether one really wins."""
    _start_workers(options)
    from bayesoptuna.cli.compare import run_comparison

    run_comparison({**options, "engines": engines, "models": models, "repeats": repeats})


@app.command()
@with_reading_options
def predict(
    results: Annotated[Path, typer.Argument(help="The folder that a search saved its results in.")],
    file: Annotated[Path, typer.Argument(help="New rows, with the model's columns in any order.")],
    out: Annotated[Path, option("The file to write, ending in .csv or .xlsx.")],
    refit: Annotated[
        bool, option("First refit the model on all the searched table's rows.", "--refit")
    ] = False,
    interval: Annotated[
        float, typer.Option(help="The share of rows that a regression's intervals are to cover. 0 for none.")
    ] = 0.9,
    as_json: Annotated[bool, option("Print only a JSON object.", "--json")] = False,
    **options: Any,
) -> None:
    """Add a model's predictions to a file. If the file holds the target, report every metric too."""
    with quick_imports():
        from bayesoptuna.cli.predict import run_prediction

    run_prediction(results, file, out, {**options, "refit": refit, "interval": interval, "as_json": as_json})


@app.command()
def explain(
    results: Annotated[Path, typer.Argument(help="The folder that a search saved its results in.")],
    row: Annotated[int, option("The row's number in the searched table, counted from 1.")],
) -> None:
    """Show which columns moved the model's prediction for one row."""
    with quick_imports():
        from bayesoptuna.cli.explain import show_explanation

    show_explanation(results, row)


@app.command()
def backup(
    destination: Annotated[Path, typer.Argument(help="A folder that does not exist yet.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Copy a workspace, even while searches run. The copy is itself a workspace."""
    from bayesoptuna.workspace.backup import back_up

    back_up(workspace, destination)
    print(f"Backed up to {destination}.")


@app.command("import")
def import_optuna(
    storage: Annotated[str, typer.Argument(help="Optuna's SQLite or journal file, or its database's URL.")],
    studies: Annotated[
        list[str] | None, option("A study's name. Repeatable. All by default.", "--study")
    ] = None,
    workspace: Annotated[
        str, typer.Option(help="A workspace folder, or a server's address.", envvar="BAYESOPTUNA_WORKSPACE")
    ] = str(DEFAULT_WORKSPACE),
) -> None:
    """Bring stored Optuna studies into a workspace. A second import adds only the new trials."""
    from bayesoptuna.api.optuna_callback import import_studies
    from bayesoptuna.cli.terminal import printable
    from bayesoptuna.common.formatting import pluralize

    for name, run_id, count in import_studies(storage, studies or [], workspace):
        outcome = (
            f"{pluralize(count, 'trial')}, as run {run_id}" if run_id else "left out, as it has no trials"
        )
        print(printable(f"{name}: {outcome}."))


@app.command()
def send(address: Annotated[str, typer.Argument(help="The address that the search was given.")]) -> None:
    """Send the results that searches on this machine could not, because their server was away."""
    from bayesoptuna.workspace.remote.outbox import open_store, send_file, unsent_files

    store = open_store(address)
    # Opening has sent all that it could, so this raises the reason for anything that is left.
    for path in unsent_files(store):
        send_file(store, path)
    print("Nothing is left to send.")


@app.command("list")
def list_names() -> None:
    """Show the models, engines and metrics."""
    from bayesoptuna.cli.listing import catalogue_tables

    print(catalogue_tables())


def _start_workers(options: dict[str, Any]) -> None:
    from bayesoptuna.search.execution.factory import start_workers

    if not is_address(options["workspace"]):
        start_workers(options["n_jobs"], options["scheduler"])


def main() -> None:
    run_command(app)


def run_command(command: typer.Typer) -> None:
    """Run it, and turn the errors that are meant for users into a message and an exit code."""
    # On Windows, redirected output has an encoding that lacks most of the world's letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command()
    except (ValueError, RuntimeError) as error:
        from bayesoptuna.common.errors import ExportError, InputError, SearchFailedError

        if not isinstance(error, InputError | SearchFailedError):
            raise
        print(error, file=sys.stderr)
        sys.exit(3 if isinstance(error, ExportError) else 2 if isinstance(error, InputError) else 1)
