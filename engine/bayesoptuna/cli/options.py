"""The options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

DEFAULT_WORKSPACE = Path("~/.bayesoptuna")
WorkspaceOption = Annotated[
    Path, typer.Option(help="The folder that keeps tables and runs.", envvar="BAYESOPTUNA_WORKSPACE")
]
SCHEDULER_HELP = "The address of a Dask scheduler to run the trials on."
MEMORY_HELP = "The gigabytes that one fold may take. Half the machine's by default."


def option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, show_default=False)


def _shared(
    file: Annotated[Path, typer.Argument(help="A CSV, TSV, text, Excel, ODS or Parquet file.")],
    target: Annotated[str | None, option("The column to predict.")] = None,
    metric: Annotated[str | None, option("See `bayesoptuna list`. Chosen to suit the target.")] = None,
    feature_step: Annotated[
        str | None, option("A step to put before the model that you name. See `bayesoptuna list`.")
    ] = None,
    theta: Annotated[float | None, option("Without --model: the share of pipelines to leave out.")] = None,
    ensemble: Annotated[
        bool | None, option("Without --model: whether models may be combined.", "--ensemble/--no-ensemble")
    ] = None,
    n_trials: Annotated[
        int | None, option("How many trials. Up to 50, unless there is another budget.", "--trials")
    ] = None,
    time_budget: Annotated[float | None, option("Seconds to search for.")] = None,
    patience: Annotated[int | None, option("End after this many trials without improvement.")] = None,
    seed: Annotated[int | None, option("The same seed gives the same trials. 0 by default.")] = None,
    out: Annotated[
        Path | None, option("The folder for the results. A new one under results/ by default.")
    ] = None,
    as_json: Annotated[bool, option("Print only a JSON object.", "--json")] = False,
    config_file: Annotated[
        Path | None, option("A JSON or TOML file of settings; options override it.", "--config")
    ] = None,
    workspace: Annotated[
        str | None, option("A workspace folder to record in, or the address of a server to run the search.")
    ] = None,
    n_jobs: Annotated[int | None, option("Worker processes. All cores by default.", "--jobs")] = None,
    scheduler: Annotated[str | None, option(SCHEDULER_HELP)] = None,
    parallel_trials: Annotated[
        int | None, option("Trials under way at once. Raise it for a cluster.")
    ] = None,
    memory_limit: Annotated[float | None, option(MEMORY_HELP)] = None,
    with_rows: Annotated[
        bool, typer.Option("--rows/--no-rows", help="Whether the results may hold rows of the table.")
    ] = True,
    task_type: Annotated[
        str | None, option("classification or regression. Inferred from the target.", "--task")
    ] = None,
    positive_class: Annotated[
        str | None, option("The class that f1 and average_precision are about.")
    ] = None,
    costs: Annotated[
        str | None, option("What mistakes cost, such as 'false_negative=10, false_positive=1'.")
    ] = None,
    threshold: Annotated[
        float | None, option("The probability from which to predict the positive class. Tuned by default.")
    ] = None,
    calibrate: Annotated[
        bool | None, option("Whether probabilities may be calibrated.", "--calibrate/--no-calibrate")
    ] = None,
    weight_column: Annotated[str | None, option("The column with each row's weight.")] = None,
    nested_cv: Annotated[
        bool | None, option("Repeat the whole search inside each fold, for the estimate.", "--nested-cv")
    ] = None,
    cv: Annotated[
        int | None, option("Cross-validation folds. 5 by default, and fewer on a large table.")
    ] = None,
    test_size: Annotated[float | None, option("The share of rows held out. 0.2 by default.")] = None,
    trial_timeout: Annotated[float | None, option("Seconds before a trial is ended. 300 by default.")] = None,
    confirm_top: Annotated[
        int | None, option("Score this many of the best trials again on fresh folds.")
    ] = None,
    points: Annotated[
        list[str] | None, option("For the manual engine, such as 'C=10, kernel=rbf'. Repeatable.", "--point")
    ] = None,
    priors: Annotated[
        list[str] | None,
        option("Where you expect the best, such as 'C=10' or 'C=10; at_trial=20'. Repeatable.", "--prior"),
    ] = None,
    keep: Annotated[list[str] | None, option("A column to use whatever the checks say. Repeatable.")] = None,
    drop: Annotated[list[str] | None, option("A column to leave out. Repeatable.")] = None,
    split: Annotated[
        str | None,
        option("auto keeps related rows together and follows time where needed; shuffle never does."),
    ] = None,
    group_column: Annotated[
        str | None, option("Keep rows with the same value here on one side of each split.")
    ] = None,
    time_column: Annotated[str | None, option("Always fit on earlier rows and score on later ones.")] = None,
    group_repeats: Annotated[
        bool | None, option("Keep repeated rows on one side of each split.", "--group-repeats")
    ] = None,
) -> None:
    """Declare the options of `run` and `compare`. Only the signature is used."""


def _reading(
    sheet: Annotated[str | None, option("The sheet of a workbook.")] = None,
    header_row: Annotated[int | None, option("The row with the names, from 1; 0 if there is none.")] = None,
    encoding: Annotated[str | None, option("The text encoding, such as gbk.")] = None,
    separator: Annotated[str | None, option("The character between cells.")] = None,
    decimal: Annotated[str | None, option("The decimal mark: . or ,")] = None,
    day_first: Annotated[bool | None, option("How to read 01/02/2024.", "--day-first/--month-first")] = None,
    year_first: Annotated[bool | None, option("Read 21-08-28 as a day of 2021.", "--year-first")] = None,
    missing: Annotated[
        list[str] | None, option("A mark for a missing value, such as -200. Repeatable.")
    ] = None,
    column_types: Annotated[
        list[str] | None, option("NAME=number, NAME=category or NAME=date. Repeatable.", "--column-type")
    ] = None,
    keep_all_rows: Annotated[
        bool | None, option("Read rows of units, totals and notes as data.", "--keep-all-rows")
    ] = None,
    keep_sentinels: Annotated[
        bool | None, option("Take numbers such as -999 at face value.", "--keep-sentinels")
    ] = None,
    max_bytes: Annotated[int | None, option("The largest file to accept. 1 GB by default.")] = None,
) -> None:
    """Declare the options for reading a file. Only the signature is used."""


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to a command's signature, where Typer reads them. They arrive in `**options`."""
    file, target, *others = _parameters(_shared)
    return _with_signature(
        command, [file, target, *_parameters(command)[:-1], *others, *_parameters(_reading)]
    )


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    return _with_signature(command, [*_parameters(command)[:-1], *_parameters(_reading)])


def _parameters(function: Callable[..., None]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _with_signature(command: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command
