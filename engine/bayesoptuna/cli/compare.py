"""`bayesoptuna compare`."""

import json
import math
from typing import Any

import typer
from rich.table import Table

from bayesoptuna.api.compare import run_race
from bayesoptuna.automl.comparison_plan import ComparisonRun, contestants_for, plan_comparison
from bayesoptuna.cli.request import Options, config_from, out_folder, race_from, table_from
from bayesoptuna.cli.saved import show_saved
from bayesoptuna.cli.terminal import INTERRUPTED, console, printable, progress_bar, show_notice
from bayesoptuna.core.config import share_of_budget
from bayesoptuna.core.trial import Trial
from bayesoptuna.results.analysis.comparison import COLUMNS, Comparison
from bayesoptuna.results.export.comparison import save_comparison
from bayesoptuna.space import storable


def run_comparison(options: Options) -> None:
    config, folder = config_from(options), out_folder(options)
    engines, models, repeats = race_from(options)
    runs = list(
        plan_comparison(table_from(options), config, contestants_for(config, engines, models), repeats)
    )
    terminal = console(stderr=True, quiet=options["as_json"])
    for notice in dict.fromkeys(notice for run in runs if run.repeat == 0 for notice in run.problem.notices):
        show_notice(terminal, notice)
    with progress_bar(terminal) as bar:
        tasks = {
            label: bar.add_task(label, total=repeats) for label in dict.fromkeys(run.label for run in runs)
        }
        shares = {label: [0.0] * repeats for label in tasks}

        def advance(run: ComparisonRun, trial: Trial) -> None:
            budget = run.problem.config
            shares[run.label][run.repeat] = share_of_budget(
                trial.number + 1, budget.n_trials, trial.elapsed, budget.time_budget
            )
            bar.update(tasks[run.label], completed=sum(shares[run.label]))

        comparison = run_race(runs, advance, options["workspace"])
    try:
        workbook = save_comparison(comparison, folder, rows=options["with_rows"])
    finally:
        if options["as_json"]:
            print(json.dumps(_as_json(comparison)))
        else:
            _show(comparison)
    if not options["as_json"]:
        show_saved(workbook, "the curves and a repro script")
    if any(entry.history.status.state == "stopped" for entry in comparison.entries):
        raise typer.Exit(INTERRUPTED)


def _as_json(comparison: Comparison) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else storable(value)

    return {
        "winner": comparison.verdict.winner,
        "verdict": comparison.verdict.sentence,
        "metric_used": comparison.plan.metric,
        "table": [
            {name: plain(value) for name, value in row.items()} for row in comparison.table.to_dict("records")
        ],
    }


def _show(comparison: Comparison) -> None:
    """Print the comparison, with a column per contestant, since there are fewer contestants than figures."""
    terminal, rows = console(), comparison.shown_rows()
    table = Table(comparison.plan.metric, box=None, header_style="bold")
    for label in comparison.contestants:
        table.add_column(label, justify="right", overflow="fold")
    for column in list(COLUMNS)[1:-1]:
        table.add_row(COLUMNS[column], *(row[column] for row in rows))
    terminal.print(table, soft_wrap=False)
    for row in rows:
        terminal.print(printable(f"{row['label']}: {row['best_params']}"), style="dim")
    terminal.print(printable(comparison.verdict.sentence), style="bold")
