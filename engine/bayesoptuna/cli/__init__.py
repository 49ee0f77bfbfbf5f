"""The `bayesoptuna` command. Each subcommand imports the engine itself, so that `--help` is instant."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    help="Tune machine-learning models on tables.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, show_default=False)


File = Annotated[Path, typer.Argument(help="A CSV, TSV, text, Excel, ODS or Parquet file.")]
Target = Annotated[str | None, _option("The column to predict.")]
Task = Annotated[str | None, _option("classification or regression. Inferred from the target.", "--task")]
Metric = Annotated[str | None, _option("See `bayesoptuna list`. Chosen to suit the target.")]
Trials = Annotated[int | None, _option("How many trials. 50 unless there is another budget.", "--trials")]
TimeBudget = Annotated[float | None, _option("Seconds to search for.")]
Seed = Annotated[int | None, _option("The same seed gives the same trials. 0 by default.")]
Jobs = Annotated[int | None, _option("Worker processes. All cores by default.", "--jobs")]
ConfigFile = Annotated[
    Path | None, _option("A JSON or TOML file of settings; options override it.", "--config")
]
Out = Annotated[Path | None, _option("The folder for the results. A new one under results/ by default.")]
Workspace = Annotated[Path | None, _option("Also record there, to show live in its dashboard.")]
Json = Annotated[bool, _option("Print only a JSON object.", "--json")]


@app.command()
def run(
    file: File,
    target: Target = None,
    model_name: Annotated[
        str | None, _option("See `bayesoptuna list`. A random forest by default.", "--model")
    ] = None,
    engine: Annotated[str | None, _option("See `bayesoptuna list`.")] = None,
    metric: Metric = None,
    n_trials: Trials = None,
    time_budget: TimeBudget = None,
    seed: Seed = None,
    out: Out = None,
    as_json: Json = False,
    task_type: Task = None,
    positive_class: Annotated[
        str | None, _option("The class that f1 and average_precision are about.")
    ] = None,
    cv: Annotated[int | None, _option("Folds. 5 by default.")] = None,
    test_size: Annotated[float | None, _option("The share of rows held out. 0.2 by default.")] = None,
    trial_timeout: Annotated[
        float | None, _option("Seconds before a trial is ended. 300 by default.")
    ] = None,
    keep: Annotated[list[str] | None, _option("A column to use whatever the checks say. Repeatable.")] = None,
    drop: Annotated[list[str] | None, _option("A column to leave out. Repeatable.")] = None,
    group_column: Annotated[
        str | None, _option("Keep rows with the same value here on one side of each split.")
    ] = None,
    time_column: Annotated[str | None, _option("Always fit on earlier rows and score on later ones.")] = None,
    group_repeats: Annotated[
        bool | None, _option("Keep repeated rows on one side of each split.", "--group-repeats")
    ] = None,
    sheet: Annotated[str | None, _option("The sheet of a workbook.")] = None,
    header_row: Annotated[int | None, _option("The row with the names, from 1; 0 if there is none.")] = None,
    encoding: Annotated[str | None, _option("The text encoding, such as gbk.")] = None,
    separator: Annotated[str | None, _option("The character between cells.")] = None,
    decimal: Annotated[str | None, _option("The decimal mark: . or ,")] = None,
    day_first: Annotated[bool | None, _option("How to read 01/02/2024.", "--day-first/--month-first")] = None,
    missing: Annotated[
        list[str] | None, _option("A mark for a missing value, such as -200. Repeatable.")
    ] = None,
    column_types: Annotated[
        list[str] | None, _option("NAME=number, NAME=category or NAME=date. Repeatable.", "--column-type")
    ] = None,
    keep_all_rows: Annotated[
        bool | None, _option("Read rows of units, totals and notes as data.", "--keep-all-rows")
    ] = None,
    keep_sentinels: Annotated[
        bool | None, _option("Take numbers such as -999 at face value.", "--keep-sentinels")
    ] = None,
    max_bytes: Annotated[int | None, _option("The largest file to accept. 1 GB by default.")] = None,
    n_jobs: Jobs = None,
    config_file: ConfigFile = None,
    workspace: Workspace = None,
) -> None:
    """Search for a model's best parameters, and save a workbook, the model and a repro script."""
    options = dict(locals())
    _start_workers(n_jobs)
    from bayesoptuna.cli.run import run_search

    run_search(options)


@app.command("list")
def list_names() -> None:
    """Show the models, engines and metrics."""
    from bayesoptuna.cli.listing import catalogue_tables

    print(catalogue_tables())


def _start_workers(n_jobs: int | None) -> None:
    """They load their libraries while this process loads its own."""
    from bayesoptuna.evaluation.pool import shared_pool, worker_count

    shared_pool().grow(worker_count(n_jobs))


def main() -> None:
    try:
        app()
    except (ValueError, RuntimeError) as error:
        from bayesoptuna.errors import InputError, SearchFailedError

        if not isinstance(error, InputError | SearchFailedError):
            raise
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
