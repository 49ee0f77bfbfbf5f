"""`bayesoptuna run`."""

import json
from dataclasses import asdict
from functools import partial

import typer

from bayesoptuna.api.automl import run_automl_search
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.cli.request import Options, config_from, out_folder, table_from
from bayesoptuna.cli.saved import show_saved
from bayesoptuna.cli.terminal import INTERRUPTED, console, printable, progress_bar, show_notice
from bayesoptuna.common.formatting import format_number, format_settings, pluralize
from bayesoptuna.core.config import AutoMLConfig, share_of_budget
from bayesoptuna.core.events import Progress
from bayesoptuna.core.goal import Goal
from bayesoptuna.core.trial import MEMBERS, Trial
from bayesoptuna.models.pipeline_space import split_pipeline_name
from bayesoptuna.results.analysis.summary import headline_figures
from bayesoptuna.results.export.folder import save_results
from bayesoptuna.results.export.optional import find_extras
from bayesoptuna.space import PIPELINE, storable


def run_search(options: Options) -> None:
    config, folder = config_from(options), out_folder(options)
    find_extras(options["extras"], options["with_rows"])
    table = table_from(options)
    terminal = console(stderr=True, quiet=options["as_json"])
    bar = progress_bar(terminal)
    task = bar.add_task("", total=1)
    best: Trial | None = None
    count = 0

    def follow(resolved: AutoMLConfig) -> None:
        nonlocal config
        config = resolved

    def show(elapsed: float, fit: str = "") -> None:
        text = pluralize(count, "trial") + (f", best {format_number(best.score)}" if best else "")
        done = share_of_budget(count, config.n_trials, elapsed, config.time_budget)
        bar.update(task, completed=done, description=text + fit)
        bar.start()

    def advance(trial: Trial) -> None:
        nonlocal best, count
        best, count = Goal().better_of(best, trial), trial.number + 1
        show(trial.elapsed)

    def show_fit(progress: Progress) -> None:
        name = "the best model" if progress.trial is None else f"trial {progress.trial}"
        share = f" ({progress.share:.0%})" if progress.share else ""
        show(progress.elapsed, f", fitting {name}{share}" if progress.share < 1 else "")

    try:
        result = run_automl_search(
            table,
            config,
            advance,
            on_start=follow,
            on_progress=show_fit,
            on_notice=partial(show_notice, terminal),
            workspace=options["workspace"],
        )
    finally:
        if bar.live.is_started:
            bar.stop()
    # The scores come first, since a large workbook takes a while.
    try:
        if options["as_json"]:
            print(json.dumps(_as_json(result)), flush=True)
        else:
            _show_result(result)
    finally:
        workbook = save_results(result, folder, rows=options["with_rows"], extras=options["extras"])
    if not options["as_json"]:
        show_saved(workbook, f"{'the model, ' * options['with_rows']}the plots and a repro script")
    if result.history.status.state == "stopped":
        raise typer.Exit(INTERRUPTED)


def _as_json(result: SearchResult) -> dict[str, object]:
    return {
        "best_score": result.best_score,
        "best_params": storable(result.best_params),
        "test_score": result.test_score,
        "test_estimate": result.test_estimate and asdict(result.test_estimate),
        "estimate": result.estimate and asdict(result.estimate),
        "metric_used": result.metric_used,
        "warnings": [str(notice) for notice in result.warnings],
    }


def _show_result(result: SearchResult) -> None:
    terminal = console()
    terminal.print()
    for figure in headline_figures(result.history):
        terminal.print(f"{figure.label}: {figure.value}", style="bold", end="  ")
        terminal.print(f"({figure.detail})", style="dim")
    for trial in result.confirmed:
        terminal.print(
            f"Trial {trial.number} on fresh folds: {format_number(trial.mean)} ± {format_number(trial.spread)}"
        )
    if result.best_trial.members:
        terminal.print(printable(f"An ensemble of {result.best_params[MEMBERS]}"))
        return
    params = result.best_params
    pipeline = params.pop(PIPELINE, result.config.model_name)
    settings = {
        name.removeprefix(f"{split_pipeline_name(pipeline)[1]}."): value for name, value in params.items()
    }
    terminal.print(printable(f"{pipeline}({format_settings(settings)})"))
